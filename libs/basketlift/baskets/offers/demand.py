"""Whether each item is still sold, and where its sales are heading.

These take purchases of single days, all before `day`.
"""

import numpy as np
from scipy.special import betaln

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.offers.purchases import Purchases, faded

YEAR = 364
"""Whole weeks, so that weekdays line up."""
_LOOK_BACK = 56
_SHORTEST_SILENCE, _IMPLAUSIBLE = 3, 0.01
_PRIOR_SALES = 2


def on_sale(past: Purchases, items: int, day: int, period: int) -> Array:
    """Whether each has sold lately, and has not been silent for longer than its pace explains."""
    window = max(period, _LOOK_BACK)
    ages = (day - 1 - past.last).astype(np.int64)
    recent = ages < 2 * window
    if not recent.any():
        return np.zeros(items, bool)
    volumes = np.bincount(ages[recent], minlength=2 * window)
    # A closed day is no silence, and a quiet one counts in part.
    openness = np.minimum(volumes / np.median(volumes[volumes > 0]), 1)
    days_open = np.concatenate([[0], np.cumsum(openness)])
    sales = np.unique(ages[recent] * items + past.item[recent])
    age, item = np.divmod(sales, items)
    silence = np.full(items, window)
    np.minimum.at(silence, item, age)
    days_sold = np.bincount(item, openness[age] * (age < silence[item] + window), items)
    silent_days = days_open[silence]
    days_unsold = days_open[silence + window] - silent_days - days_sold
    # The pace is itself an estimate, which makes the chance of such a silence beta-binomial.
    sold, unsold = np.maximum(days_sold, 1), days_unsold + 1
    chance = np.exp(betaln(sold, unsold + silent_days) - betaln(sold, unsold))
    has_stopped = (silent_days >= _SHORTEST_SILENCE) & (chance < _IMPLAUSIBLE)
    return (silence < window) & ~has_stopped


def trend(past: Purchases, items: int, day: int, period: int) -> Array:
    """The logarithm of each one's recent share of purchases over its share of all."""
    recent, expected = _counts(past, items, faded(day - past.last, period / 5), past.last < day)
    return np.log(recent / expected)


def season(past: Purchases, items: int, day: int, period: int) -> Array:
    """The logarithm of the change in each one's share, over the same turn a year earlier.

    Only what passes two standard errors counts.
    """
    before, after = _a_year_ago(past, day, period)
    if not before.any():
        return np.zeros(items)
    sold, expected = _counts(past, items, after, before)
    change, error = np.log(sold / expected), np.sqrt(1 / sold + 1 / expected)
    # An item that was launched then says nothing of the season.
    was_sold = np.bincount(past.item, past.last < day - YEAR - period / 2, items) > 0
    return was_sold * (change - change.clip(-2 * error, 2 * error))


def seasonal_swing(past: Purchases, day: int, period: int) -> float | None:
    """A year earlier, the purchases of the coming period over those of the one before."""
    before, after = _a_year_ago(past, day, period)
    is_covered = past.last.min() <= day - YEAR - period and period <= YEAR
    return float(after.sum() / before.sum()) if is_covered and before.any() else None


def _a_year_ago(past: Purchases, day: int, period: int) -> tuple[Array, Array]:
    since = past.last - (day - YEAR)
    return (-period <= since) & (since < 0), (since >= 0) & (since < period)


def _counts(past: Purchases, items: int, now: Array, then: Array) -> tuple[Array, Array]:
    """Each item's purchases by the weights `now`, and as its share by those of `then` would be."""
    expected = np.bincount(past.item, then, items) * now.sum() / then.sum()
    return np.bincount(past.item, now, items) + _PRIOR_SALES, expected + _PRIOR_SALES
