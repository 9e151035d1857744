"""One table's events by entity and day: their cycle, and how a question would have come out."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from basketlift.drafting.columns import MISSING, Codes, Column, Numbers, count_distinct
from basketlift.drafting.layout import DraftTable
from basketlift.features.clock import newest_real_day

EPOCH = date(1970, 1, 1)
_PLAUSIBLE = (date(1900, 1, 2) - EPOCH).days, (date(2200, 1, 1) - EPOCH).days
_STRAY_SHARE = 0.001
_CUTOFFS_TRIED = 3


def period(time: Column) -> tuple[int, int] | None:
    """The first and the last day, without open ends and stray rows."""
    days = np.floor(time.numbers)
    days = days[(days >= _PLAUSIBLE[0]) & (days < _PLAUSIBLE[1])].astype(np.int64)
    if not len(days):
        return None
    rows = {as_date(day): int(count) for day, count in pd.Series(days).value_counts().items()}
    last = (newest_real_day(rows, date.today()) - EPOCH).days
    first, most = int(days.min()), int(np.quantile(days, _STRAY_SHARE, method="higher"))
    return min(last, first if most - first <= 366 else most), last


def as_date(day: int) -> date:
    return EPOCH + timedelta(int(day))


@dataclass(frozen=True, eq=False)
class History:
    table: DraftTable
    entity: Column
    rows: Codes
    """The table's rows that are events of some entity."""
    entities: Codes
    days: Codes
    """Counted from the first."""

    @classmethod
    def of(cls, table: DraftTable, entity: str) -> "History":
        assert table.time is not None
        first, last = period(table.time) or (0, -1)
        days, entities = np.floor(table.time.numbers), table.columns[entity].codes
        is_event = (days >= first) & (days <= last) & (entities != MISSING)
        if table.returns:
            is_event &= table.columns[table.returns].numbers > 0
        rows = np.flatnonzero(is_event)
        return cls(
            table,
            table.columns[entity],
            rows,
            entities[rows],
            (days[rows] - first).astype(np.int64),
        )

    @cached_property
    def span(self) -> int:
        return int(self.days.max(initial=-1)) + 1

    @cached_property
    def visits(self) -> int:
        """The days on which an entity had events, over all entities."""
        return count_distinct(self.entities, self.days)

    @cached_property
    def cycle(self) -> float | None:
        """The days between visits, for the median entity among those that came back."""
        days = pd.Series(self.days).groupby(self.entities).agg(["min", "max", "nunique"])
        back = days[days["nunique"] > 1]
        gaps = (back["max"] - back["min"]) / (back["nunique"] - 1)
        return float(gaps.median()) if len(back) else None

    def share_of_visits(self, other: "History") -> float:
        """The share of another table's visits that are in this one too."""
        return float(other._visits.isin(self._visits).mean()) if other.visits else 0.0

    @cached_property
    def _visits(self) -> pd.Index:
        """Hashes of an id and a day, since each table has its own codes and first day."""
        assert self.table.time is not None
        ids = pd.util.hash_array(self.entity.ids.to_numpy(zero_copy_only=False))[self.entities]
        days = np.floor(self.table.time.numbers[self.rows]).astype(np.int64)
        return pd.Index(ids.view(np.int64) + days).unique()

    def trial(self, horizon: int, active: int | None) -> "Trial":
        """Examples at the latest cutoffs, a horizon apart. `active` is None for all history."""
        cutoffs = [self.span - back * horizon for back in range(1, _CUTOFFS_TRIED + 1)]
        width = int(self.entities.max(initial=0)) + 1
        example_of = np.full(len(self.rows), MISSING)
        examples = []
        for number, cutoff in enumerate(day for day in cutoffs if day > 0):
            is_before = (self.days < cutoff) & (self.days >= cutoff - (active or cutoff))
            is_active = np.bincount(self.entities[is_before], minlength=width) > 0
            follows = (self.days >= cutoff) & (self.days < cutoff + horizon)
            counts = follows & is_active[self.entities]
            example_of[counts] = number * width + self.entities[counts]
            examples.append(int(is_active.sum()))
        counted = example_of != MISSING
        return Trial(tuple(examples), self.rows[counted], example_of[counted])


@dataclass(frozen=True)
class Trial:
    examples: tuple[int, ...]
    """At each cutoff, the latest first."""
    rows: Codes
    """The table's rows that count towards a label."""
    example_of: Codes
    """The example that each of them counts for."""

    @property
    def total(self) -> int:
        return sum(self.examples)

    @property
    def returned(self) -> int:
        return count_distinct(self.example_of)

    @property
    def return_rate(self) -> float:
        return self.returned / max(1, self.total)

    @property
    def counts_vary(self) -> bool:
        """Whether a count says more than who comes. Readings and annual rows come at a set pace."""
        counts = np.unique(self.example_of, return_counts=True)[1]
        return bool(
            len(counts) and counts.std() > 0.2 * counts.mean() and np.mean(counts > 1) > 0.2
        )

    def rates(self, column: Column) -> Numbers:
        """For each level, the share of the examples that have an event with it."""
        pairs = pd.DataFrame({"example": self.example_of, "level": column.codes[self.rows] + 1})
        levels = pairs.drop_duplicates()["level"]
        return np.bincount(levels, minlength=len(column.levels) + 1)[1:] / max(1, self.total)

    def totals(self, column: Column, values: Numbers) -> Numbers:
        """For each level, the sum of the values of the events that count."""
        levels, weights = column.codes[self.rows] + 1, np.nan_to_num(values[self.rows])
        return np.bincount(levels, weights, len(column.levels) + 1)[1:].astype(float)

    def mean(self, values: Numbers) -> float:
        return float(np.nansum(values[self.rows])) / max(1, self.total)
