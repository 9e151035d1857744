"""What a sample of some entities' events shows of their table. Nothing here needs Spark."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from basketlift.features.sweeps import DAY, Integers, Numbers

_NEARLY_ALWAYS = 0.95
_FEWEST_TO_TELL, _SOME_COME_BACK, _SOME_HAVE_LINES = 20, 1.2, 1.2
_FEWEST_HOLDERS, _LEAST_HELD = 3, 0.01


@dataclass(frozen=True)
class Profile:
    """A row for each event. Dates are microseconds, text is hashed, and NaN is a missing value."""

    entities: Integers
    times: Integers
    columns: Mapping[str, Numbers]

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def cycle(self) -> float | None:
        """The typical entity's typical gap between days with events, if many have a second day."""
        days = pd.DataFrame({"entity": self.entities, "day": self.times // DAY}).drop_duplicates()
        gaps = days.sort_values("day").groupby("entity")["day"].diff()
        typical = gaps.groupby(days["entity"]).median().dropna()
        return float(typical.median()) if len(typical) >= _FEWEST_HOLDERS else None

    @cached_property
    def occasions(self) -> Integers:
        """Numbers the moments at which an entity had events."""
        return _codes(self.entities, self.times)

    @cached_property
    def events_an_entity(self) -> float:
        return len(self) / _count(self.entities)

    @cached_property
    def occasions_an_entity(self) -> float:
        return _count(self.occasions) / _count(self.entities)

    @cached_property
    def typical_occasions(self) -> float:
        """Those of the median entity."""
        return float(pd.Series(self.occasions).groupby(self.entities).nunique().median())

    @cached_property
    def codes(self) -> dict[str, Integers]:
        return {name: _codes(values) for name, values in self.columns.items()}

    def levels(self, column: str) -> int:
        return _count(self.codes[column])

    def filled(self, column: str) -> float:
        return float(np.mean(~np.isnan(self.columns[column])))

    def share_not_zero(self, column: str) -> float:
        return float(np.mean(np.nan_to_num(self.columns[column]) != 0))

    def is_fixed_within(self, column: str, units: Integers) -> bool:
        """Whether nearly all units that have several events have a single value."""
        values = np.bincount(units[np.unique(_codes(units, self.codes[column]), True)[1]])
        several = np.bincount(units) > 1
        return not several.any() or np.mean(values[several] == 1) >= _NEARLY_ALWAYS

    @cached_property
    def fixed(self) -> set[str]:
        """The columns that keep one value for an entity, where entities come back to show that."""
        have_history = self.occasions_an_entity > _SOME_COME_BACK
        steady = [
            c for c in self.columns if have_history and self.is_fixed_within(c, self.entities)
        ]
        return {column for column in steady if not self._is_sporadic(column)}

    def _is_sporadic(self, column: str) -> bool:
        """Whether those who have an unusual value mostly have it only at times, as with a fraud."""
        codes, events = self.codes[column], np.bincount(self.entities)
        unusual = np.bincount(self.entities, codes != np.bincount(codes).argmax())
        holders = (unusual > 0) & (events > 1)
        at_times = np.count_nonzero(holders & (unusual < events))
        return bool(at_times >= _FEWEST_HOLDERS and at_times >= _NEARLY_ALWAYS * holders.sum())

    def is_shared(self, column: str) -> bool:
        """Whether an occasion's rows repeat one value, which the entity's other occasions lack."""
        occasions = _count(self.occasions)
        has_lines = len(self) > _SOME_HAVE_LINES * occasions
        is_its_own = _count(_codes(self.entities, self.codes[column])) > occasions / 2
        return has_lines and is_its_own and self.is_fixed_within(column, self.occasions)

    def repeats(self, column: str) -> bool:
        """Whether an entity's different values are clearly fewer than its events."""
        return _count(_codes(self.entities, self.codes[column])) < _NEARLY_ALWAYS * len(self)

    def are_alike(self, column: str, other: str) -> bool:
        """Whether the two have the same levels under other names, as translations do."""
        pairs = _count(_codes(self.codes[column], self.codes[other]))
        return _NEARLY_ALWAYS * pairs <= min(self.levels(column), self.levels(other))

    def correlation(self, column: str, other: str | None = None) -> float:
        return abs(self.signed_correlation(column, other))

    def signed_correlation(self, column: str, other: str | None = None) -> float:
        """Of ranks: with another column, or else with the time."""
        theirs = self.ranks[other] if other else self._time_ranks
        both = self.ranks[column].notna() & theirs.notna()
        ours, theirs = self.ranks[column][both], theirs[both]
        if len(ours) < _FEWEST_TO_TELL or ours.std() == 0 or theirs.std() == 0:
            return 0.0
        return float(ours.corr(theirs))

    def common_levels(self, column: str, most: int) -> tuple[int, float]:
        """How many levels, up to `most`, enough entities have, and their share of the events."""
        codes = self.codes[column]
        holders = np.bincount(codes[np.unique(_codes(self.entities, codes), True)[1]])
        least = max(_FEWEST_HOLDERS, _LEAST_HELD * _count(self.entities))
        events = np.sort(np.bincount(codes)[holders >= least])[::-1][:most]
        return len(events), float(events.sum() / len(self))

    def persistence(self, column: str) -> float:
        """The share of the newest events whose level is old, or of old ones whose level goes on.

        A growing range has the second, a shrinking one the first, and campaigns have neither.
        """
        codes = self.codes[column]
        new = codes[self.times > np.quantile(self.times, 0.8)]
        old = codes[self.times <= np.median(self.times)]
        return float(max(np.isin(new, old).mean(), np.isin(old, new).mean())) if len(new) else 1.0

    def share_later(self, column: str) -> float:
        """Of the events with this date, those for which it is on a later day."""
        days = self.columns[column] // DAY
        known = ~np.isnan(days)
        return float(np.mean(days[known] > self.times[known] // DAY)) if known.any() else 0.0

    def tells_whether_filled(self, column: str, other: str) -> bool:
        """Whether a column's level says if the other is missing, as a status does of an end."""
        missing, codes = np.isnan(self.columns[other]), self.codes[column]
        if missing.var() == 0 or _FEWEST_TO_TELL * self.levels(column) > len(self):
            return False
        expected = (np.bincount(codes, missing) / np.bincount(codes))[codes]
        return bool(np.var(missing - expected) < missing.var() / 2)

    def overlap(self, other: "Profile") -> float:
        """The share of their occasions that the two have in common."""
        ours, theirs = (
            pd.MultiIndex.from_arrays([each.entities, each.times]).unique()
            for each in (self, other)
        )
        return len(ours.intersection(theirs)) / len(ours.union(theirs))

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns).rank()

    @cached_property
    def _time_ranks(self) -> pd.Series:
        return pd.Series(self.times).rank()


def _codes(first: Numbers | Integers, second: Integers | None = None) -> Integers:
    """Numbers the different values, or pairs of values, from 0."""
    codes: Integers = pd.factorize(first, use_na_sentinel=False)[0]
    if second is None:
        return codes
    others = _codes(second)
    return _codes(codes * (others.max(initial=0) + 1) + others)


def _count(codes: Integers) -> int:
    return len(pd.unique(codes))
