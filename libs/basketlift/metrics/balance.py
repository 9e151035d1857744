"""Whether the arms of an experiment are alike in an input, as chance would make them."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from basketlift.metrics.assignment import Assignment

_FEWEST_EXPECTED = 10
"""In the smallest arm. Rarer levels are pooled, since the test is unsound for them."""


def imbalance_p(levels: NDArray[np.intp], assignment: Assignment) -> float:
    """The chance of arms that differ this much in the levels, had they been drawn at random.

    Each arm is held against the rest, within blocks, by Cochran, Mantel and Haenszel's test.
    """
    sizes, block = assignment.totals(np.ones(len(levels))), assignment.block_numbers
    chances = sizes / sizes.sum(1, keepdims=True)
    fewest = _FEWEST_EXPECTED * len(levels) / max(sizes.sum(0).min(), 1)
    # A pool that is itself too small joins the commonest level.
    counts = np.bincount(levels)
    pool = len(counts) if counts[counts < fewest].sum() >= fewest else counts.argmax()
    levels = np.where(counts[levels] < fewest, pool, levels)
    levels = np.unique(levels, return_inverse=True)[1]
    by_block = sparse.coo_matrix((np.ones(len(levels)), (block, levels))).toarray()
    totals = by_block.sum(1)
    found = []
    for arm in range(int(assignment.arm_count == 2), assignment.arm_count):
        excess = np.bincount(levels, (assignment.arms == arm) - chances[block, arm])
        variances = chances[:, arm] * (1 - chances[:, arm]) * totals / np.maximum(totals - 1, 1)
        covariance = np.diag(variances @ by_block) - (by_block.T * variances / totals) @ by_block
        values, vectors = np.linalg.eigh(covariance)
        is_free = values > 1e-6
        chi_squared = ((excess @ vectors[:, is_free]) ** 2 / values[is_free]).sum()
        found.append(stats.chi2.sf(chi_squared, is_free.sum()) if is_free.any() else 1.0)
    return float(min(1.0, min(found) * len(found)))
