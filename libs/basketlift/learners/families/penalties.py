"""How a ridge penalty is dealt out among the columns of several feature groups.

An even penalty lets sixty overlapping rollups drown one telling attribute, since together they can
say the same thing at a sixtieth of the cost.
"""

import numpy as np
from scipy import sparse

from basketlift.learners.families.contract import Problem
from basketlift.models.rows import Array, Matrix

_WIDTH_POWER = 0.7
"""At 1, each group would have the same say, however much more a wide one knows."""


def spreads_of(x: Matrix) -> Array:
    squares = x.multiply(x) if sparse.issparse(x) else x**2
    return np.sqrt(np.maximum(np.asarray(squares.mean(0)) - np.asarray(x.mean(0)) ** 2, 0)).ravel()


def penalty_multiples(problem: Problem) -> Array:
    """For each column: more in a wide group, and less the more it alone tells of the outcome.

    The columns of a lone group all have 1.
    """
    names, group = np.unique([feature.group for feature in problem.features], return_inverse=True)
    if len(names) < 2:
        return np.ones(problem.x.shape[1])
    x = problem.x.astype(float)
    if not (variances := spreads_of(x) ** 2).any():
        return np.ones(x.shape[1])
    widths = np.maximum(np.bincount(group, variances)[group], 1.0)
    chance = len(problem.y) ** -0.5
    freedom = (_correlations(x, variances, problem) + chance) / widths**_WIDTH_POWER
    return np.asarray(np.average(freedom, weights=variances) / freedom)


def _correlations(x: Matrix, variances: Array, problem: Problem) -> Array:
    """Without their signs. Of many classes, that which a column tells best."""
    labels = problem.y[:, None]
    targets = labels == np.arange(problem.classes) if problem.objective == "classes" else labels
    covariances = np.asarray(x.T @ (targets - targets.mean(0))) / len(labels)
    scales = np.sqrt(np.outer(variances, targets.var(0)))
    return np.asarray(np.max(np.abs(covariances) / np.where(scales > 0, scales, np.inf), axis=1))
