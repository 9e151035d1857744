"""The periods that all series share, and how long their cycles are."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from basketlift.project.periods import Duration

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]
MONDAY = date(1970, 1, 5)
DAY = Duration.parse("1d")
_YEAR = 365.25
_GRAINS = [Duration.parse(each) for each in ("12mo", "6mo", "3mo", "2mo", "1mo", "4w", "2w", "1w")]


def period_start(number: int, every: Duration) -> date:
    """Periods are numbered from January 1970, or from its first Monday."""
    return every.after(date(1970, 1, 1) if every.months else MONDAY, number)


def period_of(day: date, every: Duration) -> int:
    if every.months:
        return (12 * (day.year - 1970) + day.month - 1) // every.months
    return (day - MONDAY).days // every.days


def grain_of(days: Sequence[date]) -> Duration:
    """The period for which a table with these dates, in order, has one date each."""
    gaps = [(later - day).days for day, later in pairwise(days)]
    usual = median_low(gaps or [1])
    if usual == 28 and all(gap % 28 == 0 for gap in gaps):
        return Duration.parse("4w")
    for grain in _GRAINS:
        periods = {period_of(day, grain) for day in days}
        if abs(usual / grain.length - 1) < 0.15 and len(periods) >= 0.9 * len(days):
            return grain
    return DAY


@dataclass(frozen=True)
class Calendar:
    first: int
    now: int
    """The first period to forecast."""
    stop: int
    every: Duration
    place: str | None

    @property
    def ahead(self) -> int:
        return self.stop - self.now

    @property
    def is_daily(self) -> bool:
        return self.every.days == 1

    @property
    def year(self) -> float:
        """In periods."""
        return _YEAR / self.every.length

    @property
    def season(self) -> int:
        """The length of the shortest cycle: a week of days, or a year of anything longer."""
        if self.every.months:
            return 1 if 12 % self.every.months else 12 // self.every.months
        return 7 if self.is_daily else max(1, round(self.year))

    def starts(self) -> list[date]:
        """The first day of each period, and the day after the last."""
        return [period_start(number, self.every) for number in range(self.first, self.stop + 1)]
