"""From shortlists to ranked offers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.offers.kernel import NO_ITEM
from basketlift.baskets.offers.shortlists import Shortlists

DEFAULT_WEIGHTS = {
    "similar": 1.0,
    "after": 0.05,
    "rules": 0.05,
    "segment": 0.2,
    "recent": 0.2,
    "best_sellers": 0.0,
    "falling": 0.6,
    "rising": 0.0,
    "season": 0.8,
}
# A period's purchases share its weather and promotions, so even many of them prove only so much.
_PULL, _PULL_IN_PURCHASES = 0.05, 10
# Rules speak of few items, and so would never move against the full pull.
_PULLS = {"rules": 0.005}
_FAR = 1e4


class Outcomes(NamedTuple):
    """Shortlists of a past day, and whether each of their items was bought in the period after."""

    shortlists: Shortlists
    bought: Array


class Method(NamedTuple):
    """Ranks by a weighted sum of signals, after the items that a `first` candidate proposes."""

    weights: Mapping[str, float]
    first: str | None = None

    @classmethod
    def alone(cls, candidate: str) -> "Method":
        return cls({"recent": 1.0}, candidate)

    def scores(self, shortlists: Shortlists) -> Array:
        signals = shortlists.signals
        terms = [weight * signals[name] for name, weight in self.weights.items() if name in signals]
        return np.asarray(np.sum(terms, axis=0))

    def offers(self, shortlists: Shortlists, count: int) -> "Offers":
        keys = self.scores(shortlists).astype(np.float64)
        if self.first:
            leading = shortlists.signals[self.first].astype(np.float64)
            keys = np.where(leading > 0, _FAR + leading, keys)
        keys[shortlists.items == NO_ITEM] = -np.inf
        places = np.argsort(-keys, kind="stable")[:, :count]
        rows, ranks = np.nonzero(np.take_along_axis(shortlists.items, places, 1) != NO_ITEM)
        return Offers(rows, places[rows, ranks], ranks + 1)


class Offers(NamedTuple):
    """Each is a place on a row of the shortlists."""

    rows: Array
    places: Array
    ranks: Array

    def pick(self, values: Array) -> Array:
        return values[self.rows, self.places]


def fit_blend(periods: Sequence[Outcomes]) -> Method:
    """A conditional logit of which shortlisted items were bought, pulled towards the defaults.

    No weight is negative, since the signals overlap and such contrasts do not last.
    """
    purchases = sum(int(period.bought.sum()) for period in periods)
    if not purchases:
        return Method(DEFAULT_WEIGHTS)
    names = list(periods[0].shortlists.signals)
    defaults = np.array([DEFAULT_WEIGHTS[name] for name in names])
    choices = [_choices(period, names) for period in periods]
    pull = np.array([_PULLS.get(name, _PULL) for name in names]) + _PULL_IN_PURCHASES / purchases

    def loss(weights: Array) -> tuple[float, Array]:
        value, slope = pull @ (weights - defaults) ** 2 / 2, pull * (weights - defaults)
        for signals, is_empty, bought in choices:
            logs = log_softmax(signals @ weights - _FAR * is_empty, axis=1)
            excess = np.exp(logs) * bought.sum(axis=1, keepdims=True) - bought
            value -= logs[bought].sum() / purchases
            slope += np.tensordot(excess, signals, 2) / purchases
        return value, slope

    fitted = minimize(loss, defaults, jac=True, bounds=[(0, None)] * len(names), tol=1e-5)
    return Method(dict(zip(names, fitted.x.tolist(), strict=True)))


def _choices(period: Outcomes, names: list[str]) -> tuple[Array, Array, Array]:
    """Only those who bought something made a choice."""
    shortlists, buyers = period.shortlists, period.bought.any(axis=1)
    signals = np.stack([shortlists.signals[name][buyers] for name in names], -1, dtype=np.float64)
    return signals, shortlists.items[buyers] == NO_ITEM, period.bought[buyers]
