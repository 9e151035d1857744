"""Further outcomes of an experiment, such as the purchase that follows a visit.

They need not predict well enough to pass for leaks. But one outcome lies within another.
"""

from collections.abc import Collection

import numpy as np
from scipy import sparse, stats

from basketlift.features.guard.merits import Training
from basketlift.models.rows import Array, Values

_NEARLY_ALL, _UNLIKELY, _FEWEST = 0.98, 1e-6, 10
_MOVES_WITH_THE_ARM = 2.33
"""Standard errors."""


def other_outcomes(training: Training, arms: Array, judged: Collection[str]) -> dict[str, str]:
    """Those of the `judged` inputs that look like outcomes, with the evidence."""
    labels, weights = training.labels, training.weights
    has_outcome = _is_filled(labels.astype(float), weights)
    if has_outcome.sum() < _FEWEST or np.average(has_outcome, weights=weights) > 0.75:
        return {}
    found = {}
    for column in (column for column in judged if not sparse.issparse(training.rows[column])):
        is_filled = _is_filled(training.rows[column], weights)
        if _lies_within(is_filled, has_outcome, weights):
            found[column] = "another outcome: it is filled only for those who responded"
        elif _lies_within(has_outcome, is_filled, weights) and _moves_with_the_arm(
            is_filled, has_outcome, arms, weights
        ):
            found[column] = (
                "another outcome: it is filled for all who responded, and the contact changed it"
            )
    return found


def _is_filled(values: Values, weights: Array) -> Array:
    """Where a number is not 0 or missing, and a category not its commonest level."""
    if isinstance(values, np.ndarray):
        return np.asarray(np.nan_to_num(values) != 0)
    codes = values.codes.astype(int) + 1
    return np.asarray(codes != np.bincount(codes, weights).argmax())


def _lies_within(inner: Array, outer: Array, weights: Array) -> bool:
    if inner.sum() < _FEWEST:
        return False
    chance = stats.binom.sf((inner & outer).sum() - 1, inner.sum(), outer.mean())
    return bool(chance < _UNLIKELY and np.average(outer[inner], 0, weights[inner]) >= _NEARLY_ALL)


def _moves_with_the_arm(is_filled: Array, has_outcome: Array, arms: Array, weights: Array) -> bool:
    """Whether arms with more responders have it more often even among those who did not respond.

    A condition for responding that held beforehand, such as having an account, goes the other way.
    """
    rates = np.bincount(arms, weights * has_outcome) / np.bincount(arms, weights).clip(1e-9)
    rate, filled = rates[arms[~has_outcome]], is_filled[~has_outcome]
    if not (rate.std() and filled.std()):
        return False
    return bool(np.corrcoef(rate, filled)[0, 1] * len(rate) ** 0.5 > _MOVES_WITH_THE_ARM)
