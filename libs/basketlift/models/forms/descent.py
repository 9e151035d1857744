"""The compiled loops that take rows down trees."""

import numpy as np

from basketlift.models.jit import compiled
from basketlift.models.rows import Array

LEAF = -1
_LANES = 16
"""So many rows go down a tree side by side, so that none waits for memory or a wrong guess."""


@compiled
def add_leaves(
    x: Array,
    roots: Array,
    slots: Array,
    columns: Array,
    thresholds: Array,
    missing_right: Array,
    children: Array,
    values: Array,
    totals: Array,
) -> None:
    """Adds the values of each row's leaf in each tree to its totals, from the tree's slot on."""
    at = np.zeros(_LANES, np.uint32)
    for tree in range(len(roots)):
        for first in range(0, len(x), _LANES):
            lanes = min(_LANES, len(x) - first)
            for lane in range(lanes):
                at[lane] = roots[tree]
            moved = True
            while moved:
                moved = False
                for lane in range(lanes):
                    node = at[lane]
                    value = x[np.uint32(first + lane), np.uint32(max(columns[node], 0))]
                    right = (value > thresholds[node]) | (np.isnan(value) & missing_right[node])
                    child = children[node, np.uint32(right)]
                    at[lane] = child
                    moved |= child != node
            for lane in range(lanes):
                for output in range(values.shape[1]):
                    totals[first + lane, slots[tree] + output] += values[at[lane], output]


@compiled
def add_pushes(
    x: Array,
    roots: Array,
    slots: Array,
    columns: Array,
    thresholds: Array,
    missing_right: Array,
    children: Array,
    values: Array,
    typical: Array,
    causes: Array,
    rates: Array,
    pushes: Array,
) -> None:
    """Adds how far each row's leaf lies above the one that it would reach were a cause typical.

    Only a cause that turns the row another way somewhere on its path can make a difference.
    """
    last_tried = np.full(pushes.shape[1], -1)
    forks = np.zeros(pushes.shape[1], np.uint32)
    for tree in range(len(roots)):
        for row in range(len(x)):
            node, count, visit = roots[tree], 0, tree * len(x) + row
            while columns[node] != LEAF:
                column = columns[node]
                value, usual, cause = x[row, column], typical[column], causes[column]
                right = (value > thresholds[node]) | (np.isnan(value) & missing_right[node])
                other = (usual > thresholds[node]) | (np.isnan(usual) & missing_right[node])
                if right != other and cause >= 0 and last_tried[cause] != visit:
                    last_tried[cause], forks[count] = visit, node
                    count += 1
                node = children[node, np.uint32(right)]
            leaf = node
            for fork in range(count):
                node = forks[fork]
                cause = causes[columns[node]]
                while columns[node] != LEAF:
                    column = columns[node]
                    value = typical[column] if causes[column] == cause else x[row, column]
                    right = (value > thresholds[node]) | (np.isnan(value) & missing_right[node])
                    node = children[node, np.uint32(right)]
                for output in range(values.shape[1]):
                    change = values[leaf, output] - values[node, output]
                    pushes[row, cause] += rates[row, slots[tree] + output] * change
