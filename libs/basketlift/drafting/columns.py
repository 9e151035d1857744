"""Columns as numbered values, which makes counting and joining them cheap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Codes = NDArray[np.int64]
Numbers = NDArray[np.float64]

MISSING = -1
_DAY_SECONDS = 86_400


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    table: str
    """The table that holds it. Others see it through their lookups."""
    levels: pa.Array
    """Its different values."""
    stored: NDArray[np.int32]
    """For each row of its table, the place of its value among the levels."""
    rows: Codes | None = None
    """For each row of a table that sees it, the row of its own table."""

    @classmethod
    def of(cls, name: str, table: str, values: pa.ChunkedArray) -> "Column":
        levels = pc.unique(values).drop_null()
        places = pc.index_in(values, levels).fill_null(MISSING)
        return cls(name, table, levels, places.to_numpy())

    def seen_from(self, rows: Codes, name: str) -> "Column":
        """The column as it stands in a table whose rows match these."""
        return replace(self, name=name, rows=rows if self.rows is None else pick(self.rows, rows))

    @property
    def codes(self) -> Codes:
        return self.stored.astype(np.int64) if self.rows is None else pick(self.stored, self.rows)

    @cached_property
    def counts(self) -> Codes:
        """The rows that have each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(self.counts))

    @cached_property
    def filled(self) -> int:
        return int(self.counts.sum())

    @property
    def filled_share(self) -> float:
        return self.filled / max(1, len(self.stored if self.rows is None else self.rows))

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.levels.type))

    @property
    def is_integer(self) -> bool:
        return bool(pa.types.is_integer(self.levels.type))

    @property
    def is_number(self) -> bool:
        kind = self.levels.type
        return self.is_integer or pa.types.is_floating(kind) or pa.types.is_decimal(kind)

    @property
    def is_date(self) -> bool:
        return bool(pa.types.is_temporal(self.levels.type))

    @cached_property
    def ids(self) -> pa.Array:
        """The levels as text that is the same for equal ids of any type, as in a lookup."""
        text = self.levels.cast(pa.string())
        if self.is_date:
            return pc.replace_substring_regex(text, r" 00:00:00(\.0+)?Z?$", "")
        return pc.replace_substring_regex(text, r"\.0*$", "") if self.is_number else text

    @cached_property
    def level_numbers(self) -> Numbers:
        """Of numbers, or of dates as days since 1970."""
        if not self.is_date:
            numbers = np.asarray(self.levels.cast(pa.float64(), safe=False))
            return np.where(np.isfinite(numbers), numbers, np.nan)
        seconds = self.levels.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
        return np.asarray(seconds) / _DAY_SECONDS

    @property
    def numbers(self) -> Numbers:
        """For each row; NaN where it is missing."""
        return np.append(self.level_numbers, np.nan)[self.codes]

    @property
    def days(self) -> Codes:
        """For each row, a code for the day of its date."""
        return pick(pd.factorize(np.floor(self.level_numbers))[0], self.codes)


def pick(values: NDArray[np.integer], places: Codes) -> Codes:
    """The values at these places, and MISSING at a place that is MISSING."""
    return np.append(values, MISSING).astype(np.int64, copy=False)[places]


def combined(columns: Sequence[Codes]) -> Codes:
    """One code for each combination of codes, or MISSING if any of them is."""
    codes, *others = columns
    for other in others:
        pairs = (codes + 1) * (other.max(initial=0) + 2) + other
        codes = np.where((codes == MISSING) | (other == MISSING), MISSING, pd.factorize(pairs)[0])
    return codes


def count_distinct(*columns: Codes) -> int:
    codes = combined(columns)
    return int(np.count_nonzero(np.bincount(codes + 1)[1:]))


def share_varying(values: Codes, groups: Codes) -> float:
    """Among the groups of several rows, the share whose rows have different values."""
    known = (values != MISSING) & (groups != MISSING)
    values, groups = values[known], groups[known]
    sizes = np.bincount(groups)
    one_value = np.zeros(len(sizes), np.int64)
    one_value[groups] = values
    varying = count_distinct(groups[values != one_value[groups]])
    return varying / max(1, int((sizes > 1).sum()))
