"""The patterns of the week and the year, as factors, each trusted as far as it has repeated."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import lfilter

from basketlift.forecasting.calendar import Calendar, Numbers

_WEEKLY_FADINGS = (0.99, 0.95, 0.85, 0.7)
_FADING, _MOST_YEARS = 0.8, 10
_BLURS = (3.0, 15.0)
"""In days. They part the year's pattern into days, weeks and seasons."""


def weekday_factors(values: Numbers, length: int) -> Numbers:
    """For `length` days from the first: the weekday's share of the weeks around, or of the last."""
    count, odd = divmod(len(values), 7)
    weeks = values[odd:].reshape(count, 7)
    sizes = weeks.mean(1, keepdims=True)
    if np.count_nonzero(sizes) < 2:
        return np.ones(length)
    # Growth within the week is no part of its shape.
    growth = np.clip(np.gradient(sizes, axis=0) / 7, -0.05 * sizes, 0.05 * sizes)
    shares = weeks / np.where(sizes > 0, sizes + growth * np.arange(-3, 4), 1)
    if np.mean(weeks == 0) < 0.3 and count >= 4:
        typical = median_filter(shares, (7, 1), mode="mirror")
        reach = 4 * np.median(np.abs(shares - typical), 0) + 0.2 * typical.std()
        shares = np.clip(shares, typical - reach, typical + reach)
    fading = min(_WEEKLY_FADINGS, key=lambda each: _surprise(shares, sizes, each))
    totals = _faded(shares * sizes, fading) + _faded((shares * sizes)[::-1], fading)[::-1]
    totals += 1e-9 * sizes.mean() - shares * sizes
    factors = totals / totals.mean(1, keepdims=True)
    weights = sizes[:, 0] * fading ** np.arange(count)[::-1] + 1e-12 * sizes[:, 0]
    weights /= weights.sum()
    squares = weights @ weights
    chance = (weights @ (shares - factors[-1]) ** 2).mean() * squares / max(1 - squares, 1e-9)
    trust = max(0.0, 1 - chance / max(factors[-1].var(), 1e-18)) if squares < 0.9 else 0.0
    ahead = np.resize(factors[-1], length - len(values))
    return 1 + trust * (np.concatenate([factors[0, 7 - odd :], factors.ravel(), ahead]) - 1)


def _faded(weeks: Numbers, fading: float) -> Numbers:
    """Running totals, in which a week counts `fading` times as much as the next."""
    return np.asarray(lfilter([1], [1, -fading], weeks, axis=0))


def _surprise(shares: Numbers, sizes: Numbers, fading: float) -> float:
    """How far the last two years' weeks were from the shape of those before them."""
    expected = _faded(shares * sizes, fading) / (_faded(sizes, fading) + 1e-300)
    return float((sizes[1:] * (shares[1:] - expected[:-1]) ** 2)[-104:].sum())


def yearly_factors(values: Numbers, length: int, calendar: Calendar, shuts: bool) -> Numbers:
    """For `length` periods from the first. Each period's factor comes from the other years.

    A series that `shuts` for part of the year need not prove that it has seasons.
    """
    year, past = calendar.year, len(values)
    if not shuts and (year < 2 or past < year + max(2, year / 6)):
        return np.ones(length)
    trend = _level_by_year(values, year) if shuts else _trend(values, year)
    if trend.max() <= 0:
        return np.ones(length)
    deviations = values / np.maximum(trend, 0.05 * trend.max()) - 1
    weights = _FADING ** (np.arange(past)[::-1] / year) * np.maximum(trend, 0)
    factors = np.ones(length)
    for band, blur in _bands(deviations, calendar.every.length):
        others = _other_years(band, length, year)
        is_known = ~np.isnan(others[:past])
        trust = _trust(band[is_known], others[:past][is_known], weights[is_known], blur)
        if shuts and (blur > 1 or not calendar.is_daily):
            trust = 1.0
        others[:past][~is_known] = band[~is_known]
        factors += trust * np.nan_to_num(others)
    return np.maximum(factors, 0)


def _trend(values: Numbers, year: float) -> Numbers:
    """The mean of the year around each period, carried to both ends at the growth of that end."""
    reach = int(np.ceil((year - 1) / 2))
    window = np.clip((year + 1) / 2 - np.abs(np.arange(-reach, reach + 1)), 0, 1) / year
    middle = np.convolve(values, window, "valid")
    steps, span = np.arange(1, reach + 1), min(len(middle) - 1, round(year))
    early, late = (middle[span] - middle[0]) / span, (middle[-1] - middle[-1 - span]) / span
    return np.concatenate([middle[0] - early * steps[::-1], middle, middle[-1] + late * steps])


def _level_by_year(values: Numbers, year: float) -> Numbers:
    """The mean of the year around each period, and level at both ends."""
    means = np.convolve(values, np.ones(round(year)) / round(year), "valid")
    return np.interp(np.arange(len(values)), np.arange(len(means)) + (year - 1) / 2, means)


def _bands(deviations: Numbers, days: float) -> list[tuple[Numbers, float]]:
    """Quick to slow swings that add up to the whole, each with the periods that move together."""
    blurs = [blur / days for blur in _BLURS if blur / days > 0.6]
    smooth = [deviations, *(gaussian_filter1d(deviations, blur) for blur in blurs)]
    slower = [*smooth[1:], np.zeros(len(deviations))]
    spans = [1.0, *(3 * blur for blur in blurs)]
    return [(own - rest, span) for own, rest, span in zip(smooth, slower, spans, strict=True)]


def _other_years(band: Numbers, length: int, year: float) -> Numbers:
    """The mean at the same time of other years, with near ones heavier. NaN where there is none."""
    reach = min(int(length / year), max(_MOST_YEARS, int((length - len(band)) / year) + 3))
    lags = np.array([lag for lag in range(-reach, reach + 1) if lag])
    times = np.arange(length) - year * lags[:, None]
    weights = _FADING ** np.abs(lags)[:, None] * ((times > -0.5) & (times < len(band) - 0.5))
    total = (weights * np.interp(times, np.arange(len(band)), band)).sum(0)
    return np.asarray(total / np.where(weights.any(0), weights.sum(0), np.nan))


def _trust(own: Numbers, others: Numbers, weights: Numbers, span: float) -> float:
    """The slope of a year on the others, shrunk by how easily chance would give it."""
    shared = float(weights @ (own * others))
    theirs, ours = float(weights @ others**2), float(weights @ own**2)
    if shared <= 1e-20 * weights.sum():
        return 0.0
    explained = min(shared**2 / (theirs * ours), 1 - 1e-12)
    # Each pair of years is met twice.
    independent = max(weights.sum() ** 2 / (weights @ weights) / span / 2, 0.5)
    evidence = independent * explained / (1 - explained)
    return float(min(shared / theirs, 1) * max(0, 1 - 1 / evidence))
