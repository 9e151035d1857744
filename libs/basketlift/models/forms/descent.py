"""The compiled loops that take rows down trees.

Indices are unsigned, which spares a test for negative ones at every step.
"""

import numpy as np

from basketlift.models.jit import compiled
from basketlift.models.rows import Array

LEAF = -1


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
    for tree in range(len(roots)):
        for row in range(np.uint64(len(x))):
            node = roots[tree]
            while columns[node] != LEAF:
                value = x[row, np.uint32(columns[node])]
                if value <= thresholds[node] or (np.isnan(value) and not missing_right[node]):
                    node = children[node, 0]
                else:
                    node = children[node, 1]
            for output in range(np.uint64(values.shape[1])):
                totals[row, slots[tree] + output] += values[node, output]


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
    typical_right: Array,
    causes: Array,
    rates: Array,
    pushes: Array,
) -> None:
    """Adds how far each row's leaf lies above the one that it would reach were a cause typical.

    Only a cause that turns the row another way somewhere on its path can make a difference.
    """
    is_tried, forks = np.zeros(pushes.shape[1], np.bool_), np.zeros(pushes.shape[1], np.uint32)
    for tree in range(len(roots)):
        for row in range(np.uint64(len(x))):
            node, count = roots[tree], 0
            while columns[node] != LEAF:
                column = np.uint32(columns[node])
                value, cause = x[row, column], causes[column]
                if value <= thresholds[node] or (np.isnan(value) and not missing_right[node]):
                    differs, child = typical_right[node], children[node, 0]
                else:
                    differs, child = not typical_right[node], children[node, 1]
                if differs and cause >= 0 and not is_tried[cause]:
                    is_tried[cause], forks[count] = True, node
                    count += 1
                node = child
            leaf = node
            for fork in range(count):
                node = forks[fork]
                cause = causes[columns[node]]
                is_tried[cause] = False
                while columns[node] != LEAF:
                    column = np.uint32(columns[node])
                    value = x[row, column]
                    if causes[column] == cause:
                        node = children[node, np.uint32(typical_right[node])]
                    elif value <= thresholds[node] or (np.isnan(value) and not missing_right[node]):
                        node = children[node, 0]
                    else:
                        node = children[node, 1]
                for output in range(values.shape[1]):
                    change = values[leaf, output] - values[node, output]
                    pushes[row, cause] += rates[row, slots[tree] + output] * change
