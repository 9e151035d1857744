"""All that the calendar and the predictors say about a series, as one factor for each period."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from basketlift.forecasting.calendar import Calendar, Numbers
from basketlift.forecasting.occasions import Occasions
from basketlift.forecasting.seasons import weekday_factors, yearly_factors
from basketlift.forecasting.special_days import special_factors
from basketlift.forecasting.zeros import off_season

_LEAST_FACTOR = 0.25


class Pattern(NamedTuple):
    """Factors for the past and the periods ahead."""

    whole: Numbers
    irregular: Numbers
    """The part that is due to occasions and predictors, which fall differently every year."""


def pattern_of(
    values: Numbers, predictors: Numbers, occasions: Occasions, calendar: Calendar
) -> Pattern:
    """`values` are not negative. `predictors` have a row for each, and for each period ahead."""
    length, span = len(predictors), 29 if calendar.is_daily else 7
    weekdays = weekday_factors(values, length) if calendar.is_daily else np.ones(length)
    is_shut = off_season(values, calendar)
    # Else the days on which it shuts and opens would pass for occasions.
    always_open = adjusted(values, np.where(is_shut, 0.0, 1.0))
    special = special_factors(always_open, weekdays, occasions, span)
    days = weekdays * special
    if not len(occasions.kinds):
        predictors = np.column_stack([predictors, _moving_holidays(occasions, calendar)])
    yearly = driven = np.ones(length)
    # A predictor may follow the seasons, so each is fitted again without the other.
    for _ in range(3 if predictors.any() else 1):
        if predictors.any():
            driven = _driven(adjusted(values, days * yearly), predictors, span)
        ordinary = adjusted(values, days * driven)
        if calendar.is_daily:
            ordinary = _without_outliers(ordinary, span)
        yearly = yearly_factors(ordinary, length, calendar, bool(is_shut.any()))
    return Pattern(days * driven * yearly, special * driven)


def adjusted(values: Numbers, factors: Numbers) -> Numbers:
    """Without the pattern. Periods in which next to nothing is expected follow their neighbours."""
    telling = np.flatnonzero(factors[: len(values)] >= _LEAST_FACTOR)
    if not len(telling):
        return values
    return np.asarray(
        np.interp(np.arange(len(values)), telling, values[telling] / factors[telling])
    )


def _without_outliers(values: Numbers, span: int) -> Numbers:
    if np.mean(values == 0) > 0.2:
        return values
    level = median_filter(values, span, mode="mirror")
    reach = 6 * median_filter(np.abs(values - level), 3 * span, mode="mirror")
    return np.asarray(np.clip(values, level - reach, level + reach))


def _moving_holidays(occasions: Occasions, calendar: Calendar) -> Numbers:
    """How many more a period has than in other years, as March has with an early Easter."""
    place = np.arange(len(occasions.holidays)) % calendar.season
    usual = np.bincount(place, occasions.holidays) / np.bincount(place)
    return np.asarray(occasions.holidays - usual[place])


def _driven(values: Numbers, predictors: Numbers, span: int) -> Numbers:
    """A ridge regression of swings on swings, so that two trends are not taken for a cause."""
    past = len(values)
    spread = predictors[:past].std(0)
    columns = (predictors - predictors[:past].mean(0)) / np.where(spread > 1e-12, spread, np.inf)
    level = gaussian_filter1d(values, span / 2)
    around = gaussian_filter1d(columns[:past], span / 2, axis=0)
    swings, moves = values - level, columns[:past] - around
    slopes = np.zeros(columns.shape[1])
    for _ in range(3):
        base = level / np.maximum(1 + around @ slopes, _LEAST_FACTOR)
        design = moves * base[:, None]
        noise = np.mean((swings - design @ slopes) ** 2)
        if not noise:
            break
        # Before the data is seen, one standard deviation is worth some 20% of the series' own.
        prior = (0.2 * max(values.std(), 1e-9) / max(values.mean(), 1e-9)) ** 2 + slopes**2
        slopes = np.linalg.solve(design.T @ design + np.diag(noise / prior), design.T @ swings)
    return np.asarray(np.maximum(1 + columns @ slopes, 0.05))
