"""Reading one split of a file, which for a small file is all of it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.text.layout import Cells, Layout
from basketlift.mart.text.records import SPACES
from basketlift.mart.values.cleaning import matches

EMPTY_ROW = "every cell is empty"
MAX_RECORD_CHARACTERS = 8_000_000
# So many records wait for the next block, so that the file's last rows are seen together.
_HELD_BACK = 8
_SPACE = r"[\s\x00\x1a\x{a0}]"


@dataclass(frozen=True)
class Split:
    """A stretch of a file's lines, and what came before it."""

    file: int
    start: int = 0
    is_last: bool = True
    carried: str = ""
    """The beginning of a record that the split before left unfinished."""
    records_before: int = 0
    rows_before: int = 0


@dataclass
class ScanState:
    """What a scan leaves besides rows."""

    records: int = 0
    unfinished: str = ""
    runaway: str | None = None
    """A record with a quote that is never closed, or closed by another field's."""


@dataclass
class Scan:
    """One pass over a split. Faults are noted, not raised: the split may begin inside a quote."""

    layout: Layout
    split: Split
    keeps_empty_rows: bool = False
    """Whether a record of empty cells is a row, with the fault `EMPTY_ROW`."""
    state: ScanState = field(default_factory=ScanState)

    def cells(self, blocks: Iterable[str]) -> Iterator[Cells]:
        """The rows in these blocks of whole lines."""
        self.state.unfinished = self.split.carried
        preamble = self.layout.preamble if self.split.start == 0 else 0
        waiting = pa.array([], pa.string())
        for block in blocks:
            if len(waiting) > _HELD_BACK:
                yield self._cells(waiting[:-_HELD_BACK], final=False)
                waiting = waiting[-_HELD_BACK:]
            records = self._records(block)
            if preamble:
                filled = np.flatnonzero(pc.invert(_are_empty(records, self.layout.separator)))
                start = filled[preamble - 1] + 1 if preamble <= len(filled) else len(records)
                records, preamble = records[start:], max(0, preamble - len(filled))
            waiting = pa.concat_arrays([waiting, records])
        yield self._cells(waiting, final=self.split.is_last)

    def _cells(self, records: pa.Array, *, final: bool) -> Cells:
        first = self.split.records_before + self.state.records
        self.state.records += len(records)
        cells = self.layout.cells(records, first=first, final=final)
        if not self.keeps_empty_rows:
            return cells
        is_empty = _are_empty(cells.text, self.layout.separator)
        return replace(cells, faults=pc.if_else(is_empty, EMPTY_ROW, cells.faults))

    def _records(self, text: str) -> pa.Array:
        state = self.state
        found = self.layout.records(state.unfinished + text.removeprefix("\ufeff"))
        state.unfinished, state.runaway = found.unfinished, state.runaway or found.runaway
        if len(found.unfinished) > MAX_RECORD_CHARACTERS:
            state.unfinished, state.runaway = "", found.unfinished[:200]
        without = _without_blank_lines if self.keeps_empty_rows else without_blanks
        return without(found.complete, self.layout.separator)


def without_blanks(records: pa.Array, separator: str) -> pa.Array:
    """The records that hold more than spaces, separators and empty quotes."""
    blank = _are_empty(records, separator)
    return records.filter(pc.invert(blank)) if pc.any(blank).as_py() else records


def footer_start(records: pa.Array, separator: str, is_footer: Callable[[int], bool]) -> int:
    """Where the closing totals and footnotes begin, between which there may be empty rows."""
    start = len(records)
    for at in np.flatnonzero(pc.invert(_are_empty(records, separator)))[::-1]:
        if not is_footer(int(at)):
            break
        start = int(at)
    return start


def _are_empty(records: pa.Array, separator: str) -> pa.Array:
    return matches(records, rf'(?:{_SPACE}|{re.escape(separator)}|"")*')


def _without_blank_lines(records: pa.Array, separator: str) -> pa.Array:
    has_cells = pc.and_(pc.match_substring(records, separator), separator != SPACES)
    return records.filter(pc.or_(has_cells, pc.invert(matches(records, f"{_SPACE}*"))))
