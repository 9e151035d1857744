"""The splits of binary trees, and a tree as nested conditions."""

from collections.abc import Callable, Sequence

import numpy as np
from sqlglot import exp

from basketlift.models.forms.descent import LEAF
from basketlift.models.forms.trees import Nodes
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import case, number
from basketlift.models.sql.prepared import Prepared, Value, value_of

_BEYOND_ALL = 1e38
"""Prepared values are capped well within it. A split on being missing has an infinite threshold."""


def for_doubles(thresholds: Array) -> Array:
    """For each threshold, the largest double that is at or below it once rounded to 32 bits.

    Trees see rounded values. So the query need round none, and agrees on a threshold too.
    """
    thresholds = np.clip(thresholds, -_BEYOND_ALL, _BEYOND_ALL)
    nearest = thresholds.astype(np.float32)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))


def thresholds_of(nodes: Nodes, x: Sequence[Prepared], splits: Array) -> Array:
    """Those of these nodes, for the values as the query has them."""
    given = np.clip(nodes.thresholds[splits], -_BEYOND_ALL, _BEYOND_ALL)
    read = [x[at] for at in nodes.columns[splits].tolist()]
    is_whole = [isinstance(each, Value) and each.is_whole for each in read]
    is_exact = [isinstance(each, Value) and each.is_exact for each in read]
    return np.where(is_whole, np.floor(given), np.where(is_exact, given, for_doubles(given)))


def splits_under(nodes: Nodes, root: int) -> list[Array]:
    """Those at each depth."""
    levels, level = [], np.array([root])
    while len(level := level[nodes.columns[level] != LEAF]):
        levels.append(level)
        level = nodes.children[level].ravel()
    return levels


def as_case(
    nodes: Nodes, root: int, x: Sequence[Prepared], leaf: Callable[[Array], exp.Expr]
) -> exp.Expr:
    """`leaf` says what becomes of a leaf's values."""
    splits = np.concatenate([np.empty(0, int), *splits_under(nodes, root)])
    thresholds = dict(zip(splits.tolist(), thresholds_of(nodes, x, splits).tolist(), strict=True))

    def below(node: int) -> exp.Expr:
        """A second branch that splits again goes on in the same CASE, which so stays shallow."""
        branches = []
        while node in thresholds:
            left, right = nodes.children[node].tolist()
            read, threshold = value_of(x[nodes.columns[node]]), thresholds[node]
            if read.condition and threshold == 0:
                condition, taken, node = read.condition, right, left
            elif nodes.missing_right[node] or not read.may_be_missing:
                condition, taken, node = read.value <= number(threshold), left, right
            else:
                condition, taken, node = read.value > number(threshold), right, left
            branches.append((condition, below(taken)))
        return case(branches, leaf(nodes.values[node]))

    return below(int(root))
