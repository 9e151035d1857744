"""The days that come back every year or month, and the periods that hold them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple, Self

import holidays
import numpy as np
from dateutil.easter import easter
from numpy.typing import NDArray
from scipy.sparse import csr_array

from basketlift.forecasting.calendar import Calendar, Flags, Numbers

# Of occasions that the past cannot tell apart, that of the earliest kind is taken.
HOLIDAY, BESIDE_HOLIDAY, DATE, WEEKDAY_RULE = range(4)
_LONGEST_PERIOD = 14
_AROUND_EASTER = (-47, -3, -2, -1, 0, 1, 39, 49, 50, 60)


class Occasions(NamedTuple):
    periods: csr_array
    """A row for each occasion, with a 1 for each period that holds it."""
    kinds: NDArray[np.int64]
    holidays: Numbers
    """How many public holidays each period has."""

    def between(self, start: int, stop: int) -> Self:
        return self._replace(
            periods=self.periods[:, start:stop], holidays=self.holidays[start:stop]
        )

    def of(self, occasion: int) -> NDArray[np.int32]:
        first, last = self.periods.indptr[occasion : occasion + 2]
        return np.asarray(self.periods.indices[first:last])

    @property
    def are_expected(self) -> Flags:
        """Holidays and their neighbours need less evidence than any day of the year."""
        return self.kinds <= BESIDE_HOLIDAY


@lru_cache(maxsize=2)
def occasions_of(calendar: Calendar) -> Occasions:
    """Long periods have none: their place in the year says as much."""
    starts, count = calendar.starts(), calendar.stop - calendar.first
    public = _public_holidays(calendar.place, range(starts[0].year, starts[-1].year + 1))
    holding: dict[tuple[int, object], set[int]] = defaultdict(set)
    length = calendar.every.days if calendar.every.days <= _LONGEST_PERIOD else 0
    for period, start in enumerate(starts[:-1]):
        for day in (start + timedelta(later) for later in range(length)):
            for name in filter(None, [public.get(day), _christmas(day)]):
                holding[HOLIDAY, name].add(period)
                holding[BESIDE_HOLIDAY, (name, "before")].add(period - 1)
                holding[BESIDE_HOLIDAY, (name, "after")].add(period + 1)
            for occasion in _rules(day, calendar.is_daily):
                holding[occasion].add(period)
    lists = [sorted(periods - {-1, count}) for periods in holding.values()]
    columns = np.array([period for periods in lists for period in periods], np.int32)
    bounds = np.cumsum([0, *map(len, lists)])
    return Occasions(
        csr_array((np.ones(len(columns)), columns, bounds), (len(lists), count)),
        np.array([kind for kind, _ in holding], np.int64),
        np.diff(np.searchsorted(_numbers(sorted(public)), _numbers(starts))).astype(float),
    )


def _public_holidays(place: str | None, years: range) -> dict[date, str]:
    if not place:
        return {}
    country, _, part = place.partition("-")
    return dict(holidays.country_holidays(country, part or None, years))


def _christmas(day: date) -> str | None:
    """It is expected wherever the data is from. Weeks could not tell it from the days before."""
    return "25 December" if (day.month, day.day) == (12, 25) else None


def _rules(day: date, is_daily: bool) -> Iterator[tuple[int, object]]:
    """Such as 4 July, the day after the fourth Thursday of November, or a month's last day."""
    yield DATE, (day.month, day.day)
    if (since_easter := (day - easter(day.year)).days) in _AROUND_EASTER:
        yield WEEKDAY_RULE, ("Easter", since_easter)
    for lag in (-1, 0, 1) if is_daily else (0,):
        other = day - timedelta(lag)
        yield WEEKDAY_RULE, (other.month, other.weekday(), (other.day - 1) // 7, lag)
        if (other + timedelta(7)).month != other.month:
            yield WEEKDAY_RULE, (other.month, other.weekday(), "last", lag)
    yield DATE, ("monthly", day.day)
    if (day + timedelta(1)).day == 1:
        yield DATE, ("monthly", "last")


def _numbers(days: list[date]) -> list[int]:
    return [day.toordinal() for day in days]
