"""A forest's trees, grown on binned columns. A split costs one pass over its rows, and no sort.

Splits lessen the squared error, which for flags of the classes is Gini's impurity.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from basketlift.models.forms.trees import Nodes
from basketlift.models.jit import compiled
from basketlift.models.rows import Array

_BINS, _WORD = 256, 64


class Limits(NamedTuple):
    columns: int
    """How many are drawn for a split."""
    min_leaf: int
    depth: int
    leaves: int


class BinnedColumns(NamedTuple):
    """Each has a row for every column."""

    bins: Array
    lows: Array
    """The least value in each bin."""
    highs: Array

    @classmethod
    def of(cls, x: Array) -> "BinnedColumns":
        bins = np.empty(x.shape[::-1], np.uint8)
        lows, highs = np.zeros((2, x.shape[1], _BINS))
        for at, column in enumerate(x.T):
            ordered = np.sort(column)
            tops = _bin_tops(ordered)
            starts = np.searchsorted(ordered, tops[:-1], "right")
            bins[at] = np.searchsorted(tops, column)
            lows[at, : len(tops)], highs[at, : len(tops)] = ordered[np.append(0, starts)], tops
        return cls(bins, lows, highs)


def _bin_tops(ordered: Array) -> Array:
    """Half the borders divide the rows evenly, and half the values, of which one may be common."""
    values = ordered[np.append(ordered[1:] != ordered[:-1], True)]
    if len(values) <= _BINS:
        return values
    shares = np.linspace(0, 1, _BINS // 2 + 1)[1:]
    by_rows, by_values = (
        each[(shares * (len(each) - 1)).astype(int)] for each in (ordered, values)
    )
    return np.union1d(by_rows, by_values)


class _Rows(NamedTuple):
    """A tree's rows, each once. Those of a node lie side by side."""

    numbers: Array
    weights: Array
    outputs: Array
    """The one that the row adds to: its class, or 0."""
    targets: Array


class _Histogram(NamedTuple):
    counts: Array
    weights: Array
    sums: Array
    filled: Array
    """A bit for each bin, so that a small node visits only its own."""
    left: Array
    """The sums of the bins that have been passed."""


def grow_tree(
    binned: BinnedColumns,
    labels: Array,
    classes: int | None,
    drawn: Array,
    limits: Limits,
    seed: int,
    gains: Array,
) -> Nodes:
    """From the rows numbered in `drawn`. What each column's splits gain is added to `gains`."""
    numbers, repeats = np.unique(drawn, return_counts=True)
    own, width = labels[numbers], classes or 1
    centre = 0.0 if classes else float(own.mean())
    outputs = own.astype(np.uint32) if classes else np.zeros(len(own), np.uint32)
    targets = np.ones(len(own)) if classes else own.astype(float) - centre
    rows = _Rows(numbers.astype(np.uint32), repeats.astype(float), outputs, targets)
    histogram = _Histogram(
        np.zeros(_BINS, np.int64),
        np.zeros(_BINS),
        np.zeros((_BINS, width)),
        np.zeros(_BINS // _WORD, np.uint64),
        np.zeros(width),
    )
    size = 2 * min(limits.leaves, len(own))
    splits, values = np.zeros((size, 3), np.int64), np.zeros((size, width))
    children, spans = np.full((size, 2), -1), np.zeros((size, 3), np.int64)
    pool = np.arange(len(binned.bins))
    count = _grow(
        binned.bins, rows, histogram, limits, seed, pool, spans, splits, children, values, gains
    )
    column, last_left, first_right = splits[:count].T
    thresholds = (binned.highs[column, last_left] + binned.lows[column, first_right]) / 2
    means = (values[:count] + centre).clip(*((0, 1) if classes else (own.min(), own.max())))
    column = np.where(children[:count, 0] < 0, -1, column)
    return Nodes.of(column, thresholds, np.ones(count), children[:count], means)


@compiled
def _grow(
    bins: Array,
    rows: _Rows,
    histogram: _Histogram,
    limits: Limits,
    seed: int,
    pool: Array,
    spans: Array,
    splits: Array,
    children: Array,
    values: Array,
    gains: Array,
) -> int:
    """Splits the most promising leaf until the limits are met. Returns the number of nodes.

    A node's span is its first row, its last plus one, and its depth.
    """
    np.random.seed(seed)
    spans[0, 1], count, examined = len(rows.numbers), 1, 0
    waiting = [(0.0, 0) for _ in range(0)]
    while True:
        for node in range(examined, count):
            gain = _examine(
                bins, rows, histogram, limits, pool, spans[node], splits[node], values[node]
            )
            if gain >= 0:
                heapq.heappush(waiting, (-gain, node))
        if not waiting or count + 2 > len(spans):
            return count
        loss, node = heapq.heappop(waiting)
        start, stop, column = spans[node, 0], spans[node, 1], splits[node, 0]
        middle = _partition(bins[column], splits[node, 1], rows, start, stop)
        gains[column] -= loss
        for side in range(2):
            children[node, side] = child = count + side
            spans[child, 0], spans[child, 1] = (middle, stop) if side else (start, middle)
            spans[child, 2] = spans[node, 2] + 1
        examined, count = count, count + 2


@compiled
def _examine(
    bins: Array,
    rows: _Rows,
    histogram: _Histogram,
    limits: Limits,
    pool: Array,
    span: Array,
    split: Array,
    value: Array,
) -> float:
    """Fills in a node's value and its best split. Returns that split's gain, or -1 for none."""
    start, stop, weight, is_pure = span[0], span[1], 0.0, True
    for at in range(start, stop):
        weight += rows.weights[at]
        value[rows.outputs[at]] += rows.weights[at] * rows.targets[at]
        is_pure &= (
            rows.targets[at] == rows.targets[start] and rows.outputs[at] == rows.outputs[start]
        )
    best = -1.0
    if not is_pure and stop - start >= 2 * limits.min_leaf and span[2] < limits.depth:
        for turn in range(len(pool)):
            if turn >= limits.columns and best >= 0:
                break
            other = np.random.randint(turn, len(pool))
            pool[turn], pool[other] = pool[other], pool[turn]
            merit, last_left, first_right = _best_border(
                bins[pool[turn]], rows, start, stop, histogram, value, weight, limits.min_leaf
            )
            if merit > best:
                best, split[0], split[1], split[2] = merit, pool[turn], last_left, first_right
    unsplit = 0.0
    for output in range(len(value)):
        unsplit += value[output] ** 2 / weight
        value[output] /= weight
    return max(best - unsplit, 0.0) if best >= 0 else -1.0


@compiled
def _best_border(
    column: Array,
    rows: _Rows,
    start: int,
    stop: int,
    histogram: _Histogram,
    totals: Array,
    weight: float,
    min_leaf: int,
) -> tuple[float, int, int]:
    """Its merit, or -1 for none, and the bins on either side. The histogram is left empty."""
    counts, weights, sums, filled, left = histogram
    for at in range(np.uint64(start), np.uint64(stop)):
        own = column[rows.numbers[at]]
        filled[own >> 6] |= np.uint64(1) << np.uint64(own & 63)
        counts[own] += 1
        weights[own] += rows.weights[at]
        sums[own, rows.outputs[at]] += rows.weights[at] * rows.targets[at]
    best, last_left, first_right = -1.0, 0, 0
    passed, left_weight, merit, previous = 0, 0.0, -1.0, 0
    for word in range(len(filled)):
        while filled[word]:
            here: Any = word * _WORD + np.int64(trailing_zeros(filled[word]))
            filled[word] &= filled[word] - np.uint64(1)
            if merit > best:
                best, last_left, first_right = merit, previous, here
            passed, left_weight, previous = passed + counts[here], left_weight + weights[here], here
            counts[here], weights[here], on_left, on_right = 0, 0.0, 0.0, 0.0
            for output in range(len(left)):
                left[output] += sums[here, output]
                sums[here, output] = 0.0
                on_left += left[output] ** 2
                on_right += (totals[output] - left[output]) ** 2
            is_allowed = min(passed, stop - start - passed) >= min_leaf
            merit = (
                on_left / left_weight + on_right / (weight - left_weight) if is_allowed else -1.0
            )
    for output in range(len(left)):
        left[output] = 0.0
    return best, last_left, first_right


@compiled
def _partition(column: Array, last_left: int, rows: _Rows, start: int, stop: int) -> int:
    """Moves the rows that go left to the front, and returns where the others begin."""
    numbers, weights, outputs, targets = rows
    middle = start
    for at in range(start, stop):
        if column[numbers[at]] <= last_left:
            numbers[at], numbers[middle] = numbers[middle], numbers[at]
            weights[at], weights[middle] = weights[middle], weights[at]
            outputs[at], outputs[middle] = outputs[middle], outputs[at]
            targets[at], targets[middle] = targets[middle], targets[at]
            middle += 1
    return middle
