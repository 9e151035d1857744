"""Rollups: a few numbers that summarise an entity's events in each window."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from basketlift.features.sweeps import DAY, Numbers, distinct_counts, summaries
from basketlift.features.windows import History, total_words, window_words
from basketlift.project.features import Rollup
from basketlift.project.periods import Duration

_SUMMARIES = {"sum": "total", "mean": "mean", "min": "least", "max": "greatest"}


class Statistic(NamedTuple):
    name: str
    title: str
    compute: Callable[[History], Numbers]


def statistics(settings: Rollup, dated: bool) -> Iterator[Statistic]:
    """The group's features. Those about time need dated examples."""
    wanted, events = settings.statistics, settings.rollup
    for window in settings.windows:
        during, in_total = window_words(window, dated), total_words(window, dated)
        if "count" in wanted:
            yield Statistic(
                f"count_{window}", f"number of {events}{in_total}", partial(_count, window)
            )
        for position, column in enumerate(settings.distinct):
            title = f"different {column}{in_total}"
            yield Statistic(
                f"{column}_distinct_{window}", title, partial(_distinct, window, position)
            )
        for position, column in enumerate(settings.values):
            for row, (name, word) in enumerate(_SUMMARIES.items()):
                if name in wanted:
                    title = f"{word} {column}{in_total if name == 'sum' else during}"
                    yield Statistic(
                        f"{column}_{name}_{window}", title, partial(_summary, window, position, row)
                    )
        if dated and "trend" in wanted:
            yield Statistic(
                f"trend_{window}", f"trend of {events}{during}", partial(_trend, window)
            )
    longest = longest_window(settings.windows)
    if dated and "recency" in wanted:
        yield Statistic("recency", f"days since last seen in {events}", partial(_recency, longest))
    if dated and "tenure" in wanted:
        title = f"tenure in {events}, as a share of {'the history' if longest.endless else longest}"
        yield Statistic("tenure", title, partial(_tenure, longest))


def longest_window(windows: tuple[Duration, ...]) -> Duration:
    return max(windows, key=lambda window: (window.endless, 30.5 * window.months + window.days))


def _count(window: Duration, history: History) -> Numbers:
    seen = history.windows[window]
    return (history.high - seen.low) * seen.scale


def _distinct(window: Duration, position: int, history: History) -> Numbers:
    seen, hashes = history.windows[window], history.events[f"_distinct{position}"].combine_chunks()
    codes = np.array(pc.dictionary_encode(hashes).indices.fill_null(-1), np.int64)
    return distinct_counts(codes, seen.low, history.high) * seen.scale


def _summary(window: Duration, position: int, row: int, history: History) -> Numbers:
    seen = history.windows[window]
    found: Numbers = summaries(history.values(position), seen.low, history.high)[row]
    return found * seen.scale if row == 0 else found


def _trend(window: Duration, history: History) -> Numbers:
    """From -1, if all events fall in the window's first half, to 1."""
    seen = history.windows[window]
    middle = np.clip(history.position_of((seen.start + history.at) // 2), seen.low, history.high)
    events = history.high - seen.low
    return np.where(
        events > 0, (history.high + seen.low - 2 * middle) / np.maximum(events, 1), np.nan
    )


def _recency(window: Duration, history: History) -> Numbers:
    last = np.append(history.times, 0)[history.high - 1]
    return np.where(history.high > history.windows[window].low, (history.at - last) / DAY, np.nan)


def _tenure(window: Duration, history: History) -> Numbers:
    """A share rather than days, which would grow with the calendar for every old customer."""
    seen = history.windows[window]
    first = np.append(history.times, 0)[seen.low]
    share = (history.at - first) / np.maximum(history.at - seen.start, 1)
    return np.where(history.high > seen.low, np.minimum(share, 1.0), 0.0)
