"""The cutoffs of an event target that names none."""

from collections.abc import Mapping
from datetime import date, timedelta
from itertools import pairwise
from statistics import median_low

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.errors import DataRefused
from basketlift.project.periods import DAYS_IN_A_MONTH, Day, Duration
from basketlift.project.target import Cutoffs, EventTarget

_FEWEST, _USUAL, _MOST = 8, 12, 60
"""Cutoffs. Eight leave a test, the purged ones before it, and forward folds."""
_ENOUGH_EXAMPLES = 50_000
_HORIZONS_NEEDED = 4.0
"""From the first cutoff to the last: a horizon is purged before the test, and one before a fold."""
_STRAY_SHARE = 0.001


def default_cutoffs(events: DataFrame, time: str, target: EventTarget, as_of: date) -> Cutoffs:
    day = named(time).cast("date")
    known = events.where(named(target.entity).isNotNull() & (F.year(day) >= 1) & (day < as_of))
    firsts = known.groupBy(named(target.entity)).agg(F.min(day).alias("_first"))
    arrivals = dict(map(tuple, firsts.groupBy("_first").count().collect()))
    return schedule(arrivals, target.horizon, as_of)


def schedule(arrivals: Mapping[date, int], horizon: Duration, as_of: date) -> Cutoffs:
    """Counts back from the last day whose outcome is known. `arrivals` are new entities by day.

    Only the first half of the history is counted, so what happens in the test moves no cutoff.
    """
    start = _first_real_day(arrivals, as_of)
    length, last = horizon.length, horizon.after(as_of, -1)
    room = (last - start).days
    # The first cutoff needs a past for its features, unless the folds need the room more.
    warm_up = max(min(3 * length, room / 4, room - _HORIZONS_NEEDED * length), room / 8, 1)
    span = room - warm_up
    if span < 1:
        raise DataRefused(
            f"The events run from {start} to {as_of}, which leaves no cutoff with a past behind it "
            f"and a horizon of {horizon} ahead.",
            "Shorten `target.horizon`, or load more history.",
        )
    middle = start + (as_of - start) / 2
    entities = sum(count for day, count in arrivals.items() if day <= middle)
    wanted = min(max(_ENOUGH_EXAMPLES // max(entities, 1), _USUAL), _MOST)
    every = _step(horizon, span, wanted)
    steps = min(int(span / every.length), wanted - 1)
    if horizon.months and every.months:
        first = Duration(horizon.months + steps * every.months, "mo")
        return _cutoffs(first, horizon, every)
    back = (as_of - last).days
    return _cutoffs(Duration(back + steps * every.days, "d"), Duration(back, "d"), every)


def _step(horizon: Duration, span: float, wanted: int) -> Duration:
    """The horizon, so that labels do not overlap, or less where that gives too few cutoffs.

    A horizon of days gets a week, if there is room, so that the cutoffs span more than a fortnight.
    """
    length = horizon.length
    days = min(max(length, min(7, span / wanted)), span / (_FEWEST - 1))
    if days == length:
        return horizon if horizon.months else Duration(horizon.days, "d")
    days = min(days, max(span / (_USUAL - 1), length / 4))
    if horizon.months and days >= DAYS_IN_A_MONTH:
        return Duration(int(days / DAYS_IN_A_MONTH), "mo")
    return Duration(int(days // 7 * 7 or max(days, 1)), "d")


def _first_real_day(arrivals: Mapping[date, int], as_of: date) -> date:
    """After any handful of entities whose dates, such as 1900-01-01, lie years before the rest."""
    days, total = sorted(arrivals), sum(arrivals.values())
    gaps = [(later - day).days for day, later in pairwise(days)]
    unusual = max(10 * median_low(gaps or [0]), 366)
    start, seen = min(days, default=as_of), 0
    for day, gap in zip(days, gaps, strict=False):
        seen += arrivals[day]
        if gap > unusual and (seen <= max(1, _STRAY_SHARE * total) or gap > 10 * 366):
            start = day + timedelta(gap)
    return start


def _cutoffs(first: Duration, last: Duration, every: Duration) -> Cutoffs:
    return Cutoffs.model_validate({"from": Day(first), "to": Day(last), "every": every})
