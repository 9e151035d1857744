"""One group's events, lined up with the examples that may see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.features import sweeps
from basketlift.features.kinds.events import EventGroup, Measure
from basketlift.features.sweeps import DAY, Integers, Numbers
from basketlift.features.wording import RATE_DAYS
from basketlift.project.periods import Duration

EARLIEST, LATEST = -(2**62), 2**62


def bound_column(group: str, window: Duration | None) -> str:
    """The examples' column with the start of a window or, for None, the end of all."""
    return f"_bound_{group}_{window or 'end'}"


@dataclass(frozen=True)
class Window:
    low: Integers
    start: Integers
    """Where the part of the window that the history covers begins."""
    scale: Numbers
    """What makes totals comparable between cutoffs with more and less history behind them."""


class History:
    """The events of some entities, and the stretch of them that each example's windows hold."""

    def __init__(
        self, group: EventGroup, events: pa.Table, examples: pa.Table, meanings: int
    ) -> None:
        self._has_a_start, self._meanings = group.history_start is not None, meanings
        entities = pc.unique(examples["_entity"])
        events = events.append_column("_owner", pc.index_in(events["_entity"], entities))
        # Sorting by the values too fixes the order in which they are added up.
        order = ["_owner", "_time", *(c for c in events.column_names if c.startswith("_value"))]
        known = events.drop_columns("_entity").filter(events["_owner"].is_valid())
        self.events = known.sort_by([(column, "ascending") for column in order])
        self.times = self.integers("_time")
        owners = np.asarray(pc.index_in(examples["_entity"], entities))
        self._first, self._stop = (
            np.searchsorted(self.integers("_owner"), owners, side) for side in ("left", "right")
        )
        self.at = np.array(examples[bound_column(group.name, None)], np.int64)
        self.high = self.position_of(self.at)
        self.windows = {}
        for window in group.settings.windows:
            start = np.array(examples[bound_column(group.name, window)], np.int64)
            self.windows[window] = self._window(window, start, group.history_start)

    def integers(self, column: str) -> Integers:
        return np.array(self.events[column], np.int64)

    def values(self, position: int) -> Numbers:
        return np.array(self.events[f"_value{position}"], np.float64)

    def position_of(self, moments: Integers) -> Integers:
        return sweeps.positions(self.times, self._first, self._stop, moments)

    def count(self, window: Duration) -> Numbers:
        seen = self.windows[window]
        return (self.high - seen.low) * seen.scale

    def distinct(self, window: Duration, position: int) -> Numbers:
        seen, hashes = self.windows[window], self.events[f"_distinct{position}"].combine_chunks()
        codes = np.array(pc.dictionary_encode(hashes).indices.fill_null(-1), np.int64)
        counts = sweeps.distinct_counts(codes, seen.low, self.high)
        if self._meanings == 1 or not self._has_a_start:
            return counts * seen.scale
        # Different values do not add up over time as events do: the same few may keep coming.
        stretch = codes, self.times, seen.low, self.high
        if (short := seen.scale > 1).any():
            counts += sweeps.values_yet_unseen(*stretch, self.at, np.where(short, seen.scale, 1.0))
        if window.endless:
            rates = sweeps.distinct_per_period(*stretch, seen.start, self.at, RATE_DAYS * DAY)
            counts = np.where(short, counts, rates)
        return np.where(np.isnan(seen.scale), np.nan, counts)

    def summary(self, window: Duration, position: int, name: str) -> Numbers:
        seen = self.windows[window]
        summaries = sweeps.summaries(self.values(position), seen.low, self.high)
        found: Numbers = summaries[sweeps.SUMMARIES.index(name)]
        return found * seen.scale if name == "sum" else found

    def trend(self, window: Duration) -> Numbers:
        """From -1, if all events fall in the window's first half, to 1."""
        seen = self.windows[window]
        middle = np.clip(self.position_of((seen.start + self.at) // 2), seen.low, self.high)
        early, late = middle - seen.low, self.high - middle
        return np.where(early + late > 0, (late - early) / np.maximum(early + late, 1), np.nan)

    def recency(self, window: Duration) -> Numbers:
        last = np.append(self.times, 0)[self.high - 1]
        return np.where(self.high > self.windows[window].low, (self.at - last) / DAY, np.nan)

    def tenure(self, window: Duration) -> Numbers:
        """A share rather than days, which would grow with the calendar for every old customer."""
        seen = self.windows[window]
        first = np.append(self.times, 0)[seen.low]
        share = (self.at - first) / np.maximum(self.at - seen.start, 1)
        return np.where(self.high > seen.low, np.minimum(share, 1.0), 0.0)

    def transposed(
        self, measures: Sequence[Measure], value_columns: int = 0, variables: int = 1
    ) -> pa.StructArray:
        """The measures of each `_level`. Each event appears once for each of `variables`."""
        values = [self.values(position) for position in range(value_columns)]
        windows = self.windows.values()
        wanted = [(sweeps.MEASURES.index(m.kind), m.window, m.column) for m in measures]
        offsets, indices, numbers = sweeps.transposed(
            self.integers("_level"),
            self.times,
            np.array(values).reshape(len(values), len(self.times)),
            np.array([*(window.low for window in windows), self.high]),
            self.at,
            np.nan_to_num(np.array([window.scale for window in windows]), nan=1.0),
            np.array(wanted, np.int64),
            variables,
        )
        lists = [pa.ListArray.from_arrays(offsets, content) for content in (indices, numbers)]
        return pa.StructArray.from_arrays(lists, ["indices", "values"])

    def _window(self, window: Duration, start: Integers, history_start: int | None) -> Window:
        low = self.position_of(start)
        if history_start is None:
            return Window(low, start, np.ones(len(low)))
        covered_from = np.maximum(start, history_start)
        wanted = RATE_DAYS * DAY if window.endless else self.at - start
        covered = self.at - covered_from
        scale = np.where(covered > 0, wanted / np.maximum(covered, DAY), np.nan)
        return Window(low, covered_from, scale if window.endless else np.maximum(scale, 1.0))
