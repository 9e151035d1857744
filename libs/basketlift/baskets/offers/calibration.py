"""The chance that an offered item is bought within the period."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.offers.blending import Method, Offers, Outcomes
from basketlift.baskets.offers.shortlists import Shortlists

_RIDGE = 5.0


@dataclass(frozen=True)
class TakeUp:
    """A logistic regression on an offer's score and rank, and its recipient's activity."""

    method: Method
    bounds: Array
    """Inputs are held within those that it was fitted on."""
    centres: Array
    slopes: Array
    intercept: float

    @classmethod
    def fit(cls, method: Method, periods: Sequence[Outcomes], count: int) -> "TakeUp":
        """The latest period comes first, and counts most."""
        parts = []
        for age, (shortlists, bought) in enumerate(periods):
            offers = method.offers(shortlists, count)
            weight = np.full(len(offers.rows), 0.25**age)
            parts.append((_inputs(method, shortlists, offers), offers.pick(bought), weight))
        inputs, taken, weights = map(np.concatenate, zip(*parts, strict=True))
        bounds = np.quantile(inputs, [0.001, 0.999], axis=0)
        inputs = inputs.clip(*bounds)
        centres = inputs.mean(axis=0)
        intercept, slopes = _logistic(inputs - centres, taken, weights)
        return cls(method, bounds, centres, slopes, intercept)

    def of(self, shortlists: Shortlists, offers: Offers) -> Array:
        inputs = _inputs(self.method, shortlists, offers).clip(*self.bounds)
        return np.asarray(expit(self.intercept + (inputs - self.centres) @ self.slopes))


def _inputs(method: Method, shortlists: Shortlists, offers: Offers) -> Array:
    scores = shortlists.signals[method.first] if method.first else method.scores(shortlists)
    activity = shortlists.activity[offers.rows]
    return np.column_stack([offers.pick(scores), -np.log(offers.ranks), activity])


def _logistic(inputs: Array, taken: Array, weights: Array) -> tuple[float, Array]:
    """The first two slopes are not negative, so that take-up falls down each recipient's list."""
    # One more offer, half taken, keeps the estimate above 0 where nobody bought.
    design = np.column_stack([np.ones(len(inputs) + 1), np.pad(inputs, [(0, 1), (0, 0)])])
    taken, weights = np.append(taken, 0.5), np.append(weights, 1)
    ridge = np.append(0, np.full(inputs.shape[1], _RIDGE))

    def loss(terms: Array) -> tuple[float, Array]:
        odds = design @ terms
        value = weights @ (np.logaddexp(0, odds) - taken * odds) + ridge @ terms**2 / 2
        return value, (weights * (expit(odds) - taken)) @ design + ridge * terms

    start = np.append(logit(np.average(taken, weights=weights)), np.zeros(inputs.shape[1]))
    bounds = [(0 if at in (1, 2) else None, None) for at in range(len(start))]
    fitted = minimize(loss, start, jac=True, bounds=bounds).x
    return float(fitted[0]), fitted[1:]
