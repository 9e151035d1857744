"""Basket files: one basket a line, its items between separators."""

import re
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.text.header import REMARK
from basketlift.mart.text.layout import Cells, Layout
from basketlift.mart.text.records import SPACES, Records, fields_of, split_records
from basketlift.mart.values.cleaning import trim
from basketlift.project.tables import Table


@dataclass(frozen=True, kw_only=True)
class BasketLines(Layout):
    """A file whose every line becomes one row for each of its items."""

    def records(self, text: str) -> Records:
        return split_records(text, self.separator)

    def cells(self, records: pa.Array, *, first: int, final: bool) -> Cells:
        if pc.any(pc.match_substring(records, '"')).as_py():
            lines = [fields_of(record, self.separator) for record in records.to_pylist()]
            baskets = pa.array(lines, pa.list_(pa.string()))
        elif self.separator == SPACES:
            baskets = pc.utf8_split_whitespace(records)
        else:
            baskets = pc.split_pattern(records, self.separator)
        items = trim(baskets.flatten())
        is_item = pc.not_equal(items, "")
        items, line = items.filter(is_item), pc.list_parent_indices(baskets).filter(is_item)
        basket = pa.array(np.asarray(line) + first + 1).cast(pa.string())
        return Cells({"basket": basket, "item": items}, items, pa.nulls(len(items), pa.string()))


def sniff_baskets(text: str, table: Table, name: str) -> BasketLines:
    """The layout of a basket file that opens with this text."""
    remarks = [] if table.skip is not None else list(takewhile(REMARK.match, text.splitlines()))
    unquoted = re.sub(r'"[^"\n]*"', "", text)
    commonest = max(",;\t|", key=unquoted.count)
    # With no separator in sight, a line of a CSV file is one item, such as "whole milk".
    is_spaced = commonest not in unquoted and ".csv" not in name.lower()
    return BasketLines(
        separator=table.separator or (SPACES if is_spaced else commonest),
        preamble=(table.skip or len(remarks)) + (table.header is True),
        notes=tuple(f"skipped the title line '{line[:60]}'" for line in remarks),
    )
