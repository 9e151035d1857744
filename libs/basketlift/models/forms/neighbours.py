"""The mean outcome of the nearest training rows.

Which of several equally near rows count follows from the order in which they are met, and from
the heap that holds them. Both are part of the stored form's meaning.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from basketlift.models.arrays import Stored
from basketlift.models.forms.contract import Predictor
from basketlift.models.jit import compiled
from basketlift.models.rows import Array, Matrix

_ROWS_AT_A_TIME = 512


@dataclass(frozen=True)
class KdTree:
    """Boxes within boxes. Those in box n are 2n + 1 and 2n + 2."""

    order: Stored
    spans: Stored
    """For each box, the start and the end in `order` of its points."""
    lows: Stored
    highs: Stored


@dataclass(frozen=True)
class Neighbours(Predictor):
    points: Stored
    outcomes: Stored
    """For each point: its number, 0 or 1, or a flag for each class."""
    count: int
    tree: KdTree | None = None
    form: Literal["neighbours"] = field(default="neighbours", kw_only=True)

    def predict(self, x: Matrix) -> Array:
        blocks = range(0, max(len(x), 1), 16 * _ROWS_AT_A_TIME)
        nearest = (self._nearest(x[at : at + blocks.step].astype(float)) for at in blocks)
        return np.concatenate([self.outcomes[found].mean(1) for found in nearest])

    def _nearest(self, x: Array) -> Array:
        distances = np.full((len(x), self.count), np.inf)
        found = np.zeros(distances.shape, np.int64)
        if tree := self.tree:
            boxes = tree.order, tree.spans, tree.lows, tree.highs
            _search_boxes(x, self.points, *boxes, distances, found)
            return found
        lengths = np.einsum("ij,ij->i", x, x)
        for first in range(0, len(self.points), _ROWS_AT_A_TIME):
            points = self.points[first : first + _ROWS_AT_A_TIME].astype(float)
            theirs = np.einsum("ij,ij->i", points, points)
            for at in range(0, len(x), _ROWS_AT_A_TIME):
                rows = slice(at, at + _ROWS_AT_A_TIME)
                products = x[rows] @ points.T
                _search_all(products, lengths[rows], theirs, first, distances[rows], found[rows])
        return found


@compiled
def _replace_farthest(distances: Array, found: Array, distance: float, point: int) -> None:
    """In a heap whose first entry is the farthest."""
    at = 0
    while 2 * at + 1 < len(distances):
        child = 2 * at + 1
        if child + 1 < len(distances) and distances[child + 1] > distances[child]:
            child += 1
        if distances[child] <= distance:
            break
        distances[at], found[at] = distances[child], found[child]
        at = child
    distances[at], found[at] = distance, point


@compiled
def _search_all(
    products: Array, lengths: Array, theirs: Array, first: int, distances: Array, found: Array
) -> None:
    for row in range(len(products)):
        for point in range(len(theirs)):
            distance = max(lengths[row] - 2 * products[row, point] + theirs[point], 0.0)
            if distance < distances[row, 0]:
                _replace_farthest(distances[row], found[row], distance, first + point)


@compiled
def _search_boxes(
    x: Array,
    points: Array,
    order: Array,
    spans: Array,
    lows: Array,
    highs: Array,
    distances: Array,
    found: Array,
) -> None:
    """Depth first, the nearer box first, and past any box that is too far to matter."""
    boxes, gaps = np.zeros(128, np.int64), np.zeros(128)
    for row in range(len(x)):
        boxes[0], gaps[0], waiting = 0, 0.0, 1
        while waiting:
            waiting -= 1
            box = boxes[waiting]
            if gaps[waiting] > distances[row, 0]:
                continue
            if 2 * box + 1 >= len(spans):
                for place in range(spans[box, 0], spans[box, 1]):
                    point, distance = order[place], 0.0
                    for column in range(x.shape[1]):
                        distance += (x[row, column] - points[point, column]) ** 2
                    if distance < distances[row, 0]:
                        _replace_farthest(distances[row], found[row], distance, point)
                continue
            for child in (2 * box + 2, 2 * box + 1):
                gap = 0.0
                for column in range(x.shape[1]):
                    value = x[row, column]
                    gap += max(lows[child, column] - value, value - highs[child, column], 0.0) ** 2
                boxes[waiting], gaps[waiting] = child, gap
                waiting += 1
            last, before = waiting - 1, waiting - 2
            if gaps[last] > gaps[before]:
                boxes[last], boxes[before] = boxes[before], boxes[last]
                gaps[last], gaps[before] = gaps[before], gaps[last]
