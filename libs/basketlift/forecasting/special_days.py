"""What holidays and other occasions do to a series, as far as its past shows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d

from basketlift.forecasting.calendar import Numbers
from basketlift.forecasting.occasions import Occasions

# The F ratio that an effect needs. Some 2,000 days and rules are tried, but few holidays.
_EXPECTED, _UNEXPECTED = 5.0, 16.0
_UNUSUAL = 2.0


class _Past(NamedTuple):
    """In units of the noise around each period."""

    values: Numbers
    level: Numbers
    weekdays: Numbers


class _Effect(NamedTuple):
    periods: NDArray[np.int32]
    factors: Numbers
    gain: float
    """The fall in squared error."""
    evidence: float


def special_factors(values: Numbers, weekdays: Numbers, occasions: Occasions, span: int) -> Numbers:
    """For past and future periods: the value as a multiple of an ordinary such period's.

    Each is compared with the median of the `span` periods around it.
    """
    factors = np.ones(len(weekdays))
    if len(values) < span or not (len(occasions.kinds) and np.ptp(values)):
        return factors
    past = _in_noise(values, weekdays, span)
    candidates = [(np.flatnonzero(occasions.holidays).astype(np.int32), _EXPECTED)]
    candidates += _promising(past, occasions)
    for periods, needed in candidates:
        effect = _effect(past, periods, factors)
        if effect.evidence > needed:
            factors[periods] += (1 - 1 / effect.evidence) * (effect.factors - factors[periods])
    return factors


def _in_noise(values: Numbers, weekdays: Numbers, span: int) -> _Past:
    usual = weekdays[: len(values)]
    is_open = usual > 0.1
    times = np.arange(len(values))
    levels = median_filter(values[is_open] / usual[is_open], span, mode="mirror")
    level = np.interp(times, times[is_open], levels)
    deviations = np.abs(values - level * usual)
    ordinary = np.minimum(deviations, np.quantile(deviations, 0.9))
    noise = 1.4 * uniform_filter1d(ordinary, 3 * span, mode="mirror")
    # A median lags behind a trend at either end, which is no sign of an occasion.
    least = max(span / 4 * np.median(np.abs(np.diff(level))), 1e-3 * values.std())
    noise = np.maximum(noise, max(least, 0.3 * noise.mean()))
    return _Past(values / noise, level / noise, weekdays)


def _promising(past: _Past, occasions: Occasions) -> list[tuple[NDArray[np.int32], float]]:
    """The periods of each occasion that was unusual, and the evidence that it needs. Best first."""
    ordinary = np.ones(len(past.weekdays))
    is_unusual, is_past = np.zeros((2, len(ordinary)))
    known = len(past.values)
    is_unusual[:known] = np.abs(past.values - past.level * past.weekdays[:known]) > _UNUSUAL
    is_past[:known] = 1
    unusual, seen = occasions.periods @ is_unusual, occasions.periods @ is_past
    is_repeated = (unusual >= 2) & (unusual >= 0.4 * seen)
    tried = np.flatnonzero(is_repeated | occasions.are_expected)
    gains = np.array([_effect(past, occasions.of(int(each)), ordinary).gain for each in tried])
    ranked = tried[np.argsort(-gains * 0.97 ** occasions.kinds[tried], kind="stable")]
    needed = np.where(occasions.are_expected, _EXPECTED, _UNEXPECTED)
    return [(occasions.of(each), needed[each]) for each in ranked]


def _effect(past: _Past, periods: NDArray[np.int32], factors: Numbers) -> _Effect:
    """An occasion scales its weekday's value, or is a weekday of its own, like a second Sunday."""
    seen = periods[periods < len(past.values)]
    values, level = past.values[seen], past.level[seen]
    ordinary = level * past.weekdays[seen]
    if not ordinary.any():
        return _Effect(periods, factors[periods], 0.0, 0.0)
    scale, own = (max(float(basis @ values / (basis @ basis)), 0.0) for basis in (ordinary, level))
    before, scaled, replaced = (
        float(np.sum((values - fitted) ** 2))
        for fitted in (ordinary * factors[seen], scale * ordinary, own * level)
    )
    # A fall is more often to a level of its own, and a rise in proportion.
    if replaced < scaled + (2 if scale < 1 else -2):
        ratios = own / np.maximum(past.weekdays[periods], 1e-9)
        found, after = np.minimum(ratios, 1 if scale < 1 else 1e3), replaced
    else:
        found, after = np.full(len(periods), scale), scaled
    variance = max(1.0, after / max(len(seen) - 1, 1))
    return _Effect(periods, found, before - after, (before - after) / variance)
