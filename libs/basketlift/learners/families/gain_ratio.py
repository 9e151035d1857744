"""Trees in the line of C4.5 (Quinlan, 1993): splits by gain ratio, and pessimistic pruning."""

import numpy as np
from scipy import stats

from basketlift.learners.families.contract import Problem
from basketlift.learners.families.multiway import Branch, Split, grow, merged
from basketlift.learners.preparation.selection import information_gain
from basketlift.models.forms.multiway import MultiwayTree
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array
from basketlift.project.families import Settings


def fit_gain_ratio(problem: Problem, settings: Settings) -> MultiwayTree:
    tree = grow(problem, settings, _best_ratio)
    _prune(tree.root, settings["confidence"])
    return tree


def _best_ratio(
    tables: dict[int, Array], features: list[Feature], settings: Settings
) -> Split | None:
    """The best ratio among the splits with at least the mean gain."""
    tried = []
    for at, table in tables.items():
        by_threshold = features[at].kind == "ordered"
        groups = (
            _threshold(table, settings["min_leaf"])
            if by_threshold
            else [[int(v)] for v in np.flatnonzero(table.sum(1))]
        )
        if groups and ((counts := merged(table, groups)).sum(1) >= settings["min_leaf"]).sum() >= 2:
            # Release 8 charges a number for the choice among its thresholds.
            choice = (
                np.log2(max(1, int(np.count_nonzero(table.sum(1))) - 1)) / table.sum()
                if by_threshold
                else 0
            )
            if (gain := float(information_gain(counts)) - choice) > 1e-9:
                tried.append((gain, gain / stats.entropy(counts.sum(1), base=2), Split(at, groups)))
    enough = [each for each in tried if each[0] >= np.mean([gain for gain, *_ in tried]) - 1e-12]
    return max(enough, key=lambda each: each[1])[2] if enough else None


def _threshold(table: Array, least: int) -> list[list[int]]:
    """The ranges below and above the cut with the most gain. Missing values get a branch."""
    below = np.cumsum(table[:-1], 0)[:-1]
    sides = np.stack([below, table[:-1].sum(0) - below], 1)
    if not (allowed := np.flatnonzero(sides.sum(2).min(1, initial=2**62) >= least)).size:
        return []
    cut, missing = allowed[information_gain(sides[allowed]).argmax()] + 1, len(table) - 1
    return [
        list(range(cut)),
        list(range(cut, missing)),
        *([[missing]] if table[missing].any() else []),
    ]


def pessimistic_errors(examples: int, errors: float, confidence: float) -> float:
    """The upper confidence limit of a leaf's errors."""
    return float(examples * stats.beta.ppf(1 - confidence, errors + 1, examples - errors))


def _prune(branch: Branch, confidence: float) -> float:
    as_leaf = pessimistic_errors(
        branch.examples, branch.examples * (1 - max(branch.value)), confidence
    )
    if (
        branch.split
        and (as_tree := sum(_prune(child, confidence) for child in branch.children)) < as_leaf
    ):
        return as_tree
    branch.split, branch.children = None, []
    return as_leaf
