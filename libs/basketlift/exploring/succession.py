"""Segments that carry on from those of the run before, under the same numbers."""

from collections.abc import Sequence
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from basketlift.learners.segmenting import fit_segmenter, settled, silhouette_of
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows
from basketlift.models.segmenter import Axis, Segmenter, points_of

_CLEARLY_BETTER = 0.05
"""In silhouette. Where the structure is weak, very different splits score nearly the same."""


class Numbered(NamedTuple):
    segmenter: Segmenter
    numbers: list[int]
    """For each of its centres, rising."""


def fit_numbered(
    rows: InputRows,
    inputs: Sequence[Input],
    wanted: int | Literal["auto"],
    seed: int,
    earlier: Numbered | None,
) -> tuple[Numbered, set[int]]:
    """The segments, and the numbers that they carry on. A first run numbers them by size."""
    fresh = fit_segmenter(rows, inputs, wanted, seed)
    points, silhouettes = points_of(fresh.axes, rows), dict(fresh.silhouettes)
    before = _as_before(earlier, rows, inputs) if earlier else None
    centres, labels = settled(points, fresh.assign(rows))
    silhouettes[len(centres)] = silhouette_of(points, labels)
    if before is not None and len(set(before)) in fresh.silhouettes:
        moved, members = settled(points, before)
        silhouette = silhouette_of(points, members)
        if silhouette > silhouettes[len(centres)] - _CLEARLY_BETTER:
            centres, labels = moved, members
            silhouettes[len(centres)] = silhouette
    inherited = {} if before is None else _inherited(labels, before)
    used = set(earlier.numbers) if earlier and inherited else set()
    unused = (number for number in count(1) if number not in used)
    by_size = np.argsort(-np.bincount(labels), kind="stable").tolist()
    numbers = {label: inherited.get(label) or next(unused) for label in by_size}
    order = sorted(numbers, key=numbers.__getitem__)
    segmenter = Segmenter(
        axes=fresh.axes,
        centres=centres[order].tolist(),
        silhouettes=dict(sorted(silhouettes.items())),
    )
    return Numbered(segmenter, sorted(numbers.values())), set(inherited.values())


def _as_before(earlier: Numbered, rows: InputRows, inputs: Sequence[Input]) -> Array | None:
    """The number that the earlier segments give each row as it is today.

    So a number stays with a kind of customer, and not with the customers who were once of it.
    None if most of their inputs are gone.
    """
    sources, before = {each.column: each for each in inputs}, earlier.segmenter
    found = (_as_today(axis, sources.get(axis.column)) for axis in before.axes)
    axes = {at: axis for at, axis in enumerate(found) if axis}
    if 2 * len({axis.column for axis in axes.values()}) < len({a.column for a in before.axes}):
        return None
    centres = np.array(before.centres)[:, list(axes)].tolist()
    narrowed = Segmenter(axes=list(axes.values()), centres=centres, silhouettes={})
    return np.asarray(np.array(earlier.numbers)[narrowed.assign(rows) - 1])


def _as_today(axis: Axis, source: Input | None) -> Axis | None:
    """A sparse input may have moved its levels to other cells."""
    kind = "sparse" if axis.cells else "number" if axis.level is None else "category"
    if source is None or source.kind != kind:
        return None
    if kind != "sparse":
        return axis
    if axis.level not in source.levels:
        return None
    first = source.levels.index(axis.level) * len(source.measures)
    return axis.model_copy(update={"cells": (first, first + len(source.measures))})


def _inherited(labels: Array, before: Array) -> dict[int, int]:
    """Pairs so that the most rows keep their number. A segment needs half its rows from it."""
    numbers, places = np.unique(before, return_inverse=True)
    shared = np.zeros((labels.max() + 1, len(numbers)))
    np.add.at(shared, (labels, places), 1)
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return {
        int(label): int(numbers[at])
        for label, at in pairs
        if 2 * shared[label, at] >= shared[label].sum()
    }
