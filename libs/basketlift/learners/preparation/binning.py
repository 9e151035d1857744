"""Where a number's ranges begin. A range holds its lower edge, and the last one both."""

from itertools import pairwise

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from basketlift.models.inputs import Objective
from basketlift.models.rows import Array
from basketlift.words import figure

MAX_BINS = 200
_LEAST_SHARE = 0.02


def equal_width(values: Array, bins: int, width: float | None = None) -> Array:
    low, high = values.min(), values.max()
    edges = low + (width or (high - low) / bins) * np.arange(1, MAX_BINS if width else bins)
    return np.asarray(edges[(edges > low) & (edges < high)])


def equal_frequency(values: Array, bins: int) -> Array:
    """Edges lie between different values, as near to the even shares as ties allow."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= bins:
        return distinct[1:]
    below = np.cumsum(counts)[:-1]
    wanted = len(values) * np.arange(1, bins) / bins
    return distinct[1:][
        np.unique(np.rint(np.interp(wanted, below, np.arange(len(below)))).astype(int))
    ]


def by_entropy(values: Array, labels: Array, objective: Objective, bins: int) -> Array:
    """The cuts that tell most about the target, best first; for numbers, by squared error."""
    limits = {
        "max_leaf_nodes": bins,
        "min_samples_leaf": max(1, int(_LEAST_SHARE * len(values))),
        "random_state": 0,
    }
    tree = (
        DecisionTreeRegressor(**limits)
        if objective == "number"
        else DecisionTreeClassifier(criterion="entropy", **limits)
    )
    nodes = tree.fit(values[:, None], labels).tree_
    return np.sort(nodes.threshold[nodes.feature >= 0])


def bin_of(values: Array, edges: Array) -> Array:
    return np.searchsorted(edges, values, "right")


def range_names(edges: Array) -> list[str]:
    if not len(edges):
        return ["any value"]
    shown = [figure(edge, 6, grouped=False) for edge in edges]
    between = [f"{low} to under {high}" for low, high in pairwise(shown)]
    return [f"under {shown[0]}", *between, f"{shown[-1]} or more"]
