"""Whether a table's events go on as before up to a date: no late extract, and no sudden break."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.errors import DataRefused
from basketlift.features.clock import day_of
from basketlift.project.model import Project
from basketlift.project.periods import Duration

_WEEKS = 28
"""The history that the latest weeks are held against."""
RESUMED_WITHIN = timedelta(31)
"""Events so soon after a date show that the extract reaches it."""
_USUAL_GAPS = 200
_SPANS = {4: "4 weeks", 1: "week"}
_FEWEST_SPANS, _FEWEST_EVENTS = 3, 30
_FALL, _RISE = 0.5, 1.75
"""Of the lowest and the highest earlier span."""
_COMMON_SHARE, _LEVELS_NAMED = 0.02, 3

Counts = NDArray[np.int64]


def _events_by_day(events: DataFrame, time: str, through: date) -> dict[date, int]:
    day = day_of(events, time)
    wanted = events.where(day.between(date(1000, 1, 1), through + RESUMED_WITHIN))
    return dict(map(tuple, wanted.groupBy(day).count().collect()))


def current_days(project: Project, table: str, stored: DataFrame, through: date) -> dict[date, int]:
    """The table's events by day, unless its extract is late."""
    days = _events_by_day(stored, str(project.tables[table].time), through)
    require_current(table, days, through, project.max_lag)
    return days


def require_current(table: str, days: Mapping[date, int], through: date, max_lag: Duration) -> None:
    """Refuses a silence before `through` that is longer than allowed, and than is usual."""
    if max_lag.endless or not days or (newest := max(days)) >= through:
        return
    gaps = [(later - earlier).days for earlier, later in pairwise(sorted(days)[-_USUAL_GAPS:])]
    # One stray old date, or one closure, makes no habit.
    most_gaps = int(np.quantile(gaps or [0], 0.9, method="lower"))
    usual = timedelta(min(3 * max(gaps, default=0) // 2, 4 * most_gaps))
    if through > max(max_lag.after(newest), newest + usual):
        raise late_extract(table, newest, f"Features are needed up to {through}", max_lag)


def late_extract(table: str, newest: date, need: str, max_lag: Duration) -> DataRefused:
    return DataRefused(
        f"{need}, but the newest event in {table} is of {newest}. "
        "The days between would read as days on which nobody did anything.",
        "Load the late extract, or choose an earlier as_of. If those days were truly quiet, "
        f"raise max_lag, now {max_lag}.",
    )


def levels_by_week(
    events: DataFrame, time: str, through: date, levels: Mapping[str, Column], least: float
) -> dict[str, Counts]:
    """For each text that `levels` give at `least` so often, its events by week, latest first.

    Each text is returned after its key.
    """
    week = F.floor((F.datediff(F.lit(through), day_of(events, time)) - 1) / 7).cast("int")
    recent = events.where(week.between(0, _WEEKS - 1))
    numbered = [cell for at, text in enumerate(levels.values()) for cell in (F.lit(at), text)]
    cells = recent.select(week.alias("week"), F.stack(F.lit(len(levels)), *numbered))
    counts = cells.toDF("week", "key", "text").dropna().groupBy("key", "text", "week").count()
    found = counts.groupBy("key", "text").agg(
        F.map_from_entries(F.collect_list(F.struct("week", "count"))), F.sum("count").alias("all")
    )
    keys = list(levels)
    return {
        keys[key] + text: np.array([by_week.get(week, 0) for week in range(_WEEKS)])
        for key, text, by_week, _ in found.where(F.col("all") >= least).collect()
    }


def weekly(days: Mapping[date, int], through: date) -> Counts:
    """The events of the whole weeks before a date, the latest first."""
    weeks = min(_WEEKS, (through - min(days, default=through)).days // 7)
    daily = [days.get(through - timedelta(back + 1), 0) for back in range(7 * weeks)]
    return np.array(daily, np.int64).reshape(weeks, 7).sum(1)


def least_of_a_common_level(total: Counts) -> float:
    return max(_COMMON_SHARE * float(total.sum()), _FEWEST_EVENTS)


def breaks(table: str, total: Counts, levels: Mapping[str, Counts]) -> list[str]:
    """In words. A level breaks only if it does so against the table as a whole, too."""
    found = [f"{table} {words}" for words in _break_in(total)][:1]
    of_levels = []
    for level in sorted(levels, key=lambda level: (-levels[level].sum(), level)):
        counts = levels[level][: len(total)]
        words = _break_in(counts, total)
        of_levels += [f"{table} where {level} {each}" for each in words][:1]
    return found + of_levels[:_LEVELS_NAMED]


def _break_in(counts: Counts, total: Counts | None = None) -> Iterator[str]:
    for weeks, span in _SPANS.items():
        spans = _in_spans(counts, weeks)
        if len(spans) <= _FEWEST_SPANS or not _stands_out(spans):
            continue
        if _usual_range(spans)[0] < _FEWEST_EVENTS:
            continue
        if total is None or _stands_out(spans / np.maximum(_in_spans(total, weeks), 1)):
            move = "fell" if spans[0] < spans[1] else "rose"
            yield f"{move} to {spans[0]:,} in the last {span}, from {spans[1]:,}"


def _in_spans(counts: Counts, weeks: int) -> Counts:
    return counts[: len(counts) // weeks * weeks].reshape(-1, weeks).sum(1)


def _stands_out(spans: NDArray[np.generic]) -> bool:
    low, high = _usual_range(spans)
    return bool(spans[0] <= _FALL * low or spans[0] >= _RISE * high)


def _usual_range(spans: NDArray[np.generic]) -> tuple[float, float]:
    """Of the earlier spans, less a tenth at each end, such as a week of holidays."""
    earlier = np.sort(spans[1:].astype(float))
    odd = len(earlier) // 10
    return earlier[odd], earlier[-1 - odd]
