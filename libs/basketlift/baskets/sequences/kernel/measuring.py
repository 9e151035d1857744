"""The delay of a rule, and its record from each holder's first occurrence of the antecedent."""

from typing import Any, NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.sequences.kernel.baseline import Baseline, Cells, cell_of
from basketlift.baskets.sequences.kernel.bitmaps import step_of, too_late
from basketlift.baskets.sequences.kernel.steps import Bounds, Steps
from basketlift.models.jit import in_place


class Gauge(NamedTuple):
    """What measuring reads, and its scratch space."""

    times: Array
    cells: Cells
    row_of_item: Array
    rates: Array
    first_end: Array
    """For each holder of the antecedent, where its ends begin."""
    windows: Array
    """For each cell, the holders whose first window is in it."""
    seen: Array
    delays: Array


def gauge_of(steps: Steps, baseline: Baseline | None) -> Gauge:
    """Without a baseline it is empty, and of the same type, so that one search is compiled."""
    if baseline is None:
        steps = steps.take(np.zeros(0, np.int64))
        baseline = Baseline(np.zeros(0), np.zeros(0, np.int32), np.zeros((0, 0), np.float32))
    cells = baseline.rates.shape[1]
    return Gauge(
        steps.times.astype(np.float64),
        baseline.cells(steps),
        baseline.row_of_item,
        baseline.rates,
        first_end=np.zeros(steps.entities, np.int64),
        windows=np.zeros(cells, np.int64),
        seen=np.zeros(cells, np.int32),
        delays=np.zeros(steps.entities),
    )


@in_place
def open_windows(words: Array, ends: Array, offsets: Array, bounds: Bounds, gauge: Gauge) -> int:
    """Notes the first window of each holder of an antecedent. Returns how many cells they fill."""
    gauge.windows[:] = 0
    size, at, entity = 0, 0, -1
    for word in words:
        if word["entity"] == entity:
            continue
        entity = word["entity"]
        while ends[at]["step"] < offsets[entity]:
            at += 1
        gauge.first_end[entity], step = at, ends[at]["step"]
        cell = cell_of(step, bounds.first[step], too_late(ends[at], bounds), gauge.cells)
        if gauge.windows[cell] == 0:
            gauge.seen[size] = cell
            size += 1
        gauge.windows[cell] += 1
    return size


@in_place
def measure(
    node: Any, words: Array, ends: Array, cells: int, offsets: Array, bounds: Bounds, gauge: Gauge
) -> None:
    """`words` are the rule's own, and `ends` its antecedent's."""
    size, followed, entity = 0, 0, -1
    for word in words:
        if word["entity"] == entity:
            continue
        entity, step = word["entity"], step_of(word, word["bits"], offsets)
        at = gauge.first_end[entity]
        while too_late(ends[at], bounds) <= step:
            at += 1
        followed += at == gauge.first_end[entity]
        gauge.delays[size] = gauge.times[step] - gauge.times[ends[at]["step"]]
        size += 1
    row, expected = gauge.row_of_item[node["code"] >> 1], 0.0
    for cell in gauge.seen[:cells]:
        expected += gauge.windows[cell] * gauge.rates[row, cell]
    node["followed"], node["expected"] = followed, expected
    node["delay"] = _median(gauge.delays[:size])


@in_place
def _median(values: Array) -> float:
    """By Hoare's selection, which leaves the lower half first."""
    middle, low, high = len(values) // 2, 0, len(values) - 1
    while low < high:
        pivot, left, right = values[middle], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if left > middle else high
    below = values[middle] if len(values) % 2 else values[0]
    for value in values[:middle]:
        below = max(below, value)
    return float(below + values[middle]) / 2
