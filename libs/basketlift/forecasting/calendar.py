"""The periods that all series share, and what the calendar says about each."""

from dataclasses import dataclass
from datetime import date

import holidays
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from basketlift.project.periods import Duration

Numbers = NDArray[np.float64]
MONDAY = date(1970, 1, 5)
_YEAR, _WAVES = 365.25, 3


def period_start(number: int, every: Duration) -> date:
    """Periods are numbered from January 1970, or from its first Monday."""
    return every.after(date(1970, 1, 1) if every.months else MONDAY, number)


def period_of(day: date, every: Duration) -> int:
    if every.months:
        return (12 * (day.year - 1970) + day.month - 1) // every.months
    return (day - MONDAY).days // every.days


@dataclass(frozen=True)
class Calendar:
    first: int
    now: int
    """The first period to forecast."""
    stop: int
    every: Duration
    place: str | None

    @property
    def season(self) -> int:
        """The length of the shortest cycle: a week of days, or a year of anything longer."""
        if self.every.months:
            return 1 if 12 % self.every.months else 12 // self.every.months
        return 7 if self.every.days == 1 else max(1, round(_YEAR / self.every.days))

    def columns(self) -> tuple[Numbers, Numbers]:
        """For each period: its place in the short cycle, with its holidays; and yearly waves."""
        numbers = np.arange(self.first, self.stop)
        starts = pd.DatetimeIndex(
            [period_start(int(n), self.every) for n in range(self.first, self.stop + 1)]
        )
        known = [
            numbers % self.season == at for at in range(self.season if self.season <= 12 else 0)
        ]
        if self.place:
            country, _, part = self.place.partition("-")
            days = holidays.country_holidays(
                country, part or None, range(starts[0].year, starts[-1].year + 1)
            )
            known.append(np.diff(pd.DatetimeIndex(sorted(days)).searchsorted(starts)))
        angles = np.outer(
            2 * np.pi * starts[:-1].dayofyear / _YEAR,
            np.arange(1, 1 + _WAVES * (not self.every.months)),
        )
        return np.column_stack([np.zeros(len(numbers)), *known]), np.hstack(
            [np.sin(angles), np.cos(angles)]
        )

    def covers_a_year(self, periods: int) -> bool:
        return periods * self.every.days >= 1.25 * _YEAR
