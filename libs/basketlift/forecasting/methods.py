"""The methods that compete. Each continues a series, or gives None where it cannot."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from basketlift.forecasting.calendar import Calendar, Flags, Numbers
from basketlift.forecasting.occasions import Occasions
from basketlift.forecasting.patterns import Pattern, adjusted, pattern_of
from basketlift.forecasting.smoothing import Smoothed, smooth
from basketlift.forecasting.zeros import in_season, share_of_zeros

_FEWEST_PERIODS, _LONGEST_CYCLE = 5, 12
_ALLOWANCE = 1.5
_OCCASIONAL = 0.3
"""With this share of zeros, a large value is demand like any other, and no outlier."""


@dataclass(frozen=True)
class Series:
    """What is known at one origin."""

    values: Numbers
    predictors: Numbers
    """A row for each value and each period ahead, like `occasions`."""
    occasions: Occasions
    calendar: Calendar

    @cached_property
    def offset(self) -> float:
        """Patterns are factors, so values below zero are lifted well above it."""
        return max(0.0, -3 * self.values.min())

    @cached_property
    def zeros(self) -> float:
        return share_of_zeros(self.values, self.calendar)

    @cached_property
    def telling(self) -> Flags:
        """The periods that show the level: all, or those of a season that is long enough."""
        is_open = in_season(self.values, self.calendar)
        return is_open | (is_open.sum() < min(_FEWEST_PERIODS, self.calendar.year / 6))

    @cached_property
    def pattern(self) -> Pattern:
        return pattern_of(self.values + self.offset, self.predictors, self.occasions, self.calendar)

    @cached_property
    def smoothed(self) -> Smoothed | None:
        past, season, telling = len(self.values), self.calendar.season, self.telling
        if past < _FEWEST_PERIODS or not np.ptp(self.values):
            return None
        cycle = season if season <= _LONGEST_CYCLE and telling.all() else 1
        patience = 0 if self.zeros > _OCCASIONAL else 3 if self.calendar.is_daily else 1
        lifted, factors = self.values + self.offset, self.pattern.whole[:past]
        return smooth(lifted[telling], factors[telling], cycle, self.calendar.ahead, patience)

    @property
    def recent(self) -> int:
        """How many periods show today's level."""
        return 28 if self.calendar.is_daily else 8

    def in_pattern(self, levels: Numbers | float) -> Numbers:
        return np.asarray(levels * self.pattern.whole[len(self.values) :] - self.offset)

    def spread(self) -> Numbers:
        """A first guess at each forecast's standard error, which the backtests then correct."""
        if self.smoothed is None:
            return np.full(self.calendar.ahead, self.values.std())
        factors = self.pattern.whole[len(self.values) :]
        share = self._share_left(self.smoothed.forecast()[0])
        return share * self.smoothed.spread() * np.maximum(factors, factors**0.5)

    def _share_left(self, expected: float) -> float:
        """After a drop, errors to come are as much smaller as the level, with some allowance."""
        levels = adjusted(self.values, self.pattern.whole)
        levels = median_filter(levels, 7 if self.calendar.is_daily else 3, mode="mirror")
        swings, heights = np.diff(levels) ** 2, np.maximum(levels[1:], levels[:-1])
        if self.offset or self.zeros > _OCCASIONAL or not swings @ heights:
            return 1.0
        today = max(expected, levels[-1])
        return float(np.clip(_ALLOWANCE * today / np.average(heights, weights=swings), 0.1, 1))


def seasonal_naive(series: Series) -> Numbers:
    season = series.calendar.season if len(series.values) >= series.calendar.season else 1
    return np.resize(series.values[-season:], series.calendar.ahead)


def recent_mean(series: Series) -> Numbers:
    if series.smoothed is None:
        return np.full(series.calendar.ahead, series.values[-series.recent :].mean())
    levels = adjusted(series.values + series.offset, series.pattern.whole)
    return series.in_pattern(levels[series.telling][-series.recent :].mean())


def last_year_rescaled(series: Series) -> Numbers | None:
    """The same periods a year before, times the growth since then, with this year's holidays."""
    values, recent = series.values, series.recent
    year = 364 if series.calendar.is_daily else series.calendar.season
    if len(values) < year + recent or series.zeros > _OCCASIONAL or series.offset:
        return None
    irregular = series.pattern.irregular
    values = adjusted(values, irregular)
    now, then = values[-recent:].sum(), values[-year - recent : -year].sum()
    if not 0 < then / 4 < now < 4 * then:
        return None
    repeated = np.resize(values[-year:], series.calendar.ahead)
    return np.asarray(repeated * now / then * irregular[len(values) :])


def smoothing(series: Series) -> Numbers | None:
    """The mean over all settings, each by its fit, in the pattern of the periods ahead."""
    # Against one other season, noise cannot be told from a trend.
    is_early = not series.telling.all() and len(series.values) < 2 * series.calendar.year
    if series.smoothed is None or is_early:
        return None
    return series.in_pattern(series.smoothed.forecast())


METHODS: dict[str, Callable[[Series], Numbers | None]] = {
    "exponential smoothing": smoothing,
    "recent mean": recent_mean,
    "last year, rescaled": last_year_rescaled,
}
"""In order of preference."""
