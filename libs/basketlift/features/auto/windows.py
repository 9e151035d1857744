"""Windows that suit the horizon, the entities' cycle and the history, and seasons that it holds."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from math import log
from typing import NamedTuple

_ROUND_DAYS = (1, 3, 7, 14, 28, 56, 91, 182, 364, 728, 1820)
"""Whole weeks, so that each window holds every weekday equally often."""
_STEP = 3.3
_USUAL_HORIZON, _MOST_OF_THE_HISTORY = 28, 0.75


class Windows(NamedTuple):
    """In days, the shortest first. There is always `all` besides."""

    days: tuple[int, ...]
    main: int | None
    """The one that holds a few of an entity's occasions."""

    def written(self) -> list[str]:
        return [*(f"{days}d" for days in self.days), "all"]

    def main_and_all(self) -> list[str]:
        return [f"{self.main}d", "all"] if self.main else ["all"]


def windows_for(horizon: float | None, cycle: float | None, history: float) -> Windows:
    """`history` is the days of events behind the last training cutoff."""
    horizon = horizon or cycle or _USUAL_HORIZON
    # What looks one horizon ahead is best told by one horizon back, if that tends to hold events.
    short = min(max(horizon, (cycle or horizon) / 2), history / _STEP)
    lengths = [short, short * _STEP, short * _STEP**2]
    is_alone = _rounded(short * _STEP) > _MOST_OF_THE_HISTORY * history
    if is_alone or (cycle and cycle * _STEP <= short):
        lengths.append(short / _STEP)
    days = sorted(d for d in set(map(_rounded, lengths)) if d <= _MOST_OF_THE_HISTORY * history)
    main = min(days, key=lambda each: abs(log(each / (short * _STEP))), default=None)
    return Windows(tuple(days), main)


def _rounded(days: float) -> int:
    return min(_ROUND_DAYS, key=lambda each: abs(log(each / max(days, 1))))


def seasons_for(cutoffs: Sequence[date]) -> list[str]:
    """Those that training has seen come round again. Else a month would merely name a cutoff."""
    years, weeks = defaultdict(set), defaultdict(set)
    for day in cutoffs:
        years[day.month].add(day.year)
        weeks[day.weekday()].add(day.isocalendar()[:2])
    months = sum(len(seen) >= 2 for seen in years.values())
    weekdays = sum(len(seen) >= 8 for seen in weeks.values())
    has_months = months >= 4 and months == len(years) and (max(cutoffs) - min(cutoffs)).days > 600
    return ["month"] * has_months + ["weekday"] * (weekdays >= 5)
