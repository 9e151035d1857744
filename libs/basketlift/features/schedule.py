"""The cutoffs of an event target that names none."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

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
_QUIET_SHARE, _FEWEST_MISSED = 0.05, 20


class Tally(NamedTuple):
    """Of one cutoff."""

    examples: int
    with_events: int
    """Those followed by an event that the label counts."""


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


def once_responses_began(training: DataFrame, target: EventTarget, as_of: date) -> Cutoffs:
    """The target's `schedule`, less any first cutoffs at which the outcome did not yet occur.

    Before a product's launch nobody buys it. A model would put that down to what those customers
    were like, and rank their like last.
    """
    assert target.cutoffs
    had_events = F.col("_label") == 0 if target.none else F.col("_label") != 0
    counted = training.groupBy("_cutoff").agg(F.count("*"), F.count_if(had_events)).collect()
    found = {day: Tally(*counts) for day, *counts in counted}
    days = [day for day in target.cutoffs.days(as_of) if found and day <= max(found)]
    quiet = quiet_start([found.get(day, Tally(0, 0)) for day in days])
    first, every = target.cutoffs.first.value, target.cutoffs.every
    assert isinstance(first, Duration)
    later = Duration(first.count - quiet * every.count, first.unit)
    return target.cutoffs.model_copy(update={"first": Day(later)})


def quiet_start(tallies: Sequence[Tally]) -> int:
    """How many of the first cutoffs have a small part of the later rate, and not by chance."""
    for count in range(len(tallies) - 1, 0, -1):
        early, later = tallies[:count], tallies[count:]
        rate = sum(each.with_events for each in later) / sum(each.examples for each in later)
        are_quiet = all(each.with_events <= _QUIET_SHARE * rate * each.examples for each in early)
        if are_quiet and rate * sum(each.examples for each in early) >= _FEWEST_MISSED:
            return count
    return 0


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
