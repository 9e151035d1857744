"""One group's events, lined up with the examples that may see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.features import paces, sweeps
from basketlift.features.kinds.events import EventGroup, Measure
from basketlift.features.sweeps import DAY, Integers, Numbers
from basketlift.features.wording import RATE_DAYS
from basketlift.project.periods import Duration

EARLIEST, LATEST = -(2**62), 2**62


def bound_column(group: str, window: Duration | None) -> str:
    """The examples' column with the start of a window or, for None, the end of all."""
    return f"_bound_{group}_{window or 'end'}"


def lined_up(events: pa.Table, examples: pa.Table) -> pa.Table:
    """The events of the examples' entities, which `_owner` numbers, in the order of time."""
    owners = pc.index_in(events["_entity"], pc.unique(examples["_entity"]))
    known = events.drop_columns("_entity").append_column("_owner", owners).filter(owners.is_valid())
    # Sorting by the values too fixes the order in which they are added up.
    order = ["_owner", "_time", *(c for c in events.column_names if c.startswith("_value"))]
    return known.sort_by([(column, "ascending") for column in order])


@dataclass(frozen=True)
class Window:
    low: Integers
    start: Integers
    """Where the part of the window that the history covers begins."""
    scale: Numbers
    """What makes totals comparable between cutoffs with more and less history behind them."""


class History:
    """Events that are `lined_up`, and the stretch of them that each example's windows hold."""

    def __init__(
        self, group: EventGroup, events: pa.Table, examples: pa.Table, meanings: int
    ) -> None:
        self._is_scaled, self._meanings = group.is_scaled, meanings
        self.events = events
        self.times = self.integers("_time")
        owners = np.asarray(pc.index_in(examples["_entity"], pc.unique(examples["_entity"])))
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
        if self._meanings == 1 or not self._is_scaled:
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

    def ratio(self, window: Duration, position: int, per: int) -> Numbers:
        """Of the means, so that a number which some events lack is not understated."""
        below = self.summary(window, per, "mean")
        return self.summary(window, position, "mean") / np.where(below > 0, below, np.nan)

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

    def gap(self, window: Duration, name: str) -> Numbers:
        gaps = paces.gaps(self.integers("_day"), self.windows[window].low, self.high)
        found: Numbers = gaps[paces.GAPS.index(name)]
        return found

    def days(self, window: Duration) -> Numbers:
        return self.gap(window, "days") * self.windows[window].scale

    def overdue(self, window: Duration) -> Numbers:
        return self.recency(window) / self.gap(window, "mean")

    def decayed(self, window: Duration, position: int | None, half_life: Duration) -> Numbers:
        """Of a value or, for None, of days with events: a rate, in which older days weigh less."""
        seen, halving = self.windows[window], half_life.length * DAY
        values = np.zeros(len(self.times)) if position is None else self.values(position)
        stretch = self.times, seen.low, self.high, self.at
        days, sums = paces.decayed(values, self.integers("_day"), *stretch, halving)
        weight_of_all_days = (
            half_life.length / np.log(2) * (1 - 0.5 ** (self._span(window) / halving))
        )
        found: Numbers = (days if position is None else sums) / weight_of_all_days * RATE_DAYS
        return found

    def change(self, recent: Duration, long: Duration, position: int | None) -> Numbers:
        """The pace of a value, or of days with events, in one window over that in the other.

        `all` counts from the entity's first event. From the table's, every newcomer would seem
        to have sped up, by a factor that tells the date.
        """

        def total(window: Duration) -> Numbers:
            if position is None:
                return self.gap(window, "days")
            totals = sweeps.summaries(self.values(position), self.windows[window].low, self.high)
            return np.asarray(totals[0])

        lately, span = self._span(recent), self._span(long)
        if long.endless:
            span = np.maximum(span * self.tenure(long), lately)
        usual = total(long) / span
        return total(recent) / lately / np.where(usual > 0, usual, np.nan)

    def latest(self, window: Duration, position: int) -> Numbers:
        return self._newest(window, self.values(position), "total")

    def last(self, window: Duration, position: int) -> Numbers:
        return self._newest(window, self.values(position), "mean")

    def latest_level(self, window: Duration, position: int) -> pa.Array:
        names = self.events[f"_name{position}"]
        levels = pc.unique(names).drop_null().sort()
        places = self._newest(window, np.array(pc.index_in(names, levels), float), "greatest")
        return levels.take(pa.array(places, from_pandas=True).cast(pa.int64()))

    def recency_of(self, window: Duration, position: int) -> Numbers:
        """Of the last event whose value is not 0."""
        events = self._newest(window, np.where(self.values(position), 1.0, np.nan), "event")
        last = np.append(self.times, 0)[np.nan_to_num(events, nan=-1).astype(int)]
        return np.where(np.isnan(events), np.nan, (self.at - last) / DAY)

    def spans_with(self, window: Duration, position: int, span: Duration) -> Numbers:
        stretch = self.times, self.windows[window].low, self.high, self.at
        return paces.spans_with(self.values(position), *stretch, int(span.length * DAY))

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

    def _newest(self, window: Duration, values: Numbers, name: str) -> Numbers:
        figures = paces.newest(values, self.times, self.windows[window].low, self.high)
        found: Numbers = figures[paces.NEWEST.index(name)]
        return found

    def _span(self, window: Duration) -> Numbers:
        """The part of the window that the history covers, in microseconds."""
        return np.maximum(self.at - self.windows[window].start, DAY).astype(float)

    def _window(self, window: Duration, start: Integers, history_start: int | None) -> Window:
        low = self.position_of(start)
        covered_from = start if history_start is None else np.maximum(start, history_start)
        if not self._is_scaled:
            return Window(low, covered_from, np.ones(len(low)))
        wanted = RATE_DAYS * DAY if window.endless else self.at - start
        covered = self.at - covered_from
        scale = np.where(covered > 0, wanted / np.maximum(covered, DAY), np.nan)
        return Window(low, covered_from, scale if window.endless else np.maximum(scale, 1.0))
