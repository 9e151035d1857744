"""One score for a sparse group: how much the levels that an example has go with the outcome.

Thousands of levels each tell too little for a tree to split on, and beside strong inputs a
regression shrinks them to nothing. Together they tell who owns a dog.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse, stats
from scipy.sparse.linalg import LinearOperator, cg

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.cross_fitting import PARTS, part_of
from basketlift.models.preparation.reduction import Reduced
from basketlift.models.rows import Array, Matrix

_PENALTY = 5
"""Times the columns' total variance, which expects them to explain a sixth of the outcome's."""
_FEWEST_HOLDERS = 5


@dataclass(frozen=True)
class Affinity(Reduced):
    without_part: Array = field(kw_only=True)
    offsets: Array = field(kw_only=True)
    """They give each part's scores the mean of those that new rows get."""

    def training_columns(self, data: Labelled) -> Array:
        flags, part = replace(self, factors=None).transform(data.rows), part_of(data.units)
        scores = self.offsets[part]
        for each, weights in enumerate(self.without_part):
            scores[part == each] += flags[part == each] @ weights
        return np.asarray(scores)


def fit_affinity(step: Reduced, flags: Matrix, data: Labelled) -> Affinity:
    """A ridge regression with a row for each entity, so that its cutoffs do not count as many."""
    units, entity, examples = np.unique(data.units, return_inverse=True, return_counts=True)
    together = sparse.csr_matrix((np.ones(len(data)), (entity, np.arange(len(data)))))
    held, outcomes = (together @ flags).sign(), together @ data.targets / examples[:, None]
    weights, part = _weights(held, outcomes), part_of(units)
    without_part = np.array([_weights(held[part != p], outcomes[part != p]) for p in range(PARTS)])
    spreads = (flags @ weights).std(0)
    weights, without_part = (w / np.where(spreads > 0, spreads, 1) for w in (weights, without_part))
    offsets = np.ravel(flags.mean(0)) @ (weights - without_part)
    return Affinity(
        step.column, step.homes, step.scale, weights, without_part=without_part, offsets=offsets
    )


def _weights(held: Matrix, outcomes: Array) -> Array:
    """By level and outcome. Outcomes are ranked, so that no few entities decide."""
    entities, holders = held.shape[0], held.getnnz(0)
    telling = np.flatnonzero((holders >= _FEWEST_HOLDERS) & (holders < entities))
    weights = np.zeros((held.shape[1], outcomes.shape[1]))
    if not len(telling):
        return weights
    shares = holders[telling] / entities
    variances = shares * (1 - shares)
    scales = variances**-0.25  # Halfway to z-scores, which would trust rare levels too much.
    x, means = held[:, telling] @ sparse.diags(scales), shares * scales
    penalty = _PENALTY * variances @ scales**2
    normal_equations = LinearOperator(
        (len(telling), len(telling)),
        lambda w: x.T @ (x @ w) - entities * means * (means @ w) + penalty * w,
    )
    for at, ranks in enumerate(stats.rankdata(outcomes, axis=0).T / entities):
        weights[telling, at] = scales * cg(normal_equations, x.T @ (ranks - ranks.mean()))[0]
    return weights
