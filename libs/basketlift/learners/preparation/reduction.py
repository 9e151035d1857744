"""Fits the reduction of a sparse group: levels pooled, merged, selected, factored or scored."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from basketlift.learners.labelled import Labelled
from basketlift.learners.linkage import Pair, merged_groups
from basketlift.learners.preparation.affinity import fit_affinity
from basketlift.learners.preparation.selection import informative, select
from basketlift.learners.preparation.style import Style
from basketlift.models.inputs import OTHER, Input
from basketlift.models.preparation.feature import Feature
from basketlift.models.preparation.reduction import DROPPED, Reduced
from basketlift.models.rows import Array, Matrix

_LEVELS_AT_A_TIME = 512


def fit_reduction(
    source: Input, data: Labelled, style: Style, seed: int
) -> tuple[Reduced, list[Feature]]:
    settings, measures = source.reduction, len(source.measures)
    level_homes = _homes(_presence(data.rows[source.column], measures), source)
    joined = (level_homes[:, None] * measures + np.arange(measures)).ravel()
    cells, homes = np.unique(joined, return_inverse=True)
    step = Reduced(source.column, homes, "log2" if style.scaled or settings.svd else "plain")
    if settings.affinity or (style.ranges and not settings.svd):
        step = replace(step, scale="flags")
    totals = step.transform(data.rows)
    chosen = informative(totals)
    if settings.select:
        chosen = chosen[select(totals[:, chosen], data, settings.select)]
    places = np.full(len(cells), DROPPED, np.int32)
    places[chosen] = np.arange(len(chosen))
    step = replace(step, homes=places[homes])
    if settings.affinity and len(chosen):
        title = f"affinity by {source.levels_of or source.title}"
        scores = [Feature(title, step.column, source.group)] * data.targets.shape[1]
        return fit_affinity(step, totals[:, chosen], data), scores
    if settings.svd and len(chosen):
        count = min(settings.svd, len(chosen), len(data))
        factors = randomized_svd(totals[:, chosen], count, random_state=seed)[2].T
        titles = [f"{source.title} factor {at + 1}" for at in range(count)]
        return replace(step, factors=factors), [
            Feature(t, step.column, source.group) for t in titles
        ]
    sizes = np.bincount(level_homes)
    return step, [_feature(source, cell, sizes, step) for cell in cells[chosen].tolist()]


def _feature(source: Input, cell: int, sizes: Array, step: Reduced) -> Feature:
    level, measure = divmod(cell, len(source.measures))
    name = source.level_title(level)
    if sizes[level] > 1 and name != OTHER:
        name += f" and {sizes[level] - 1} like it"
    title = f"{name}: {source.measures[measure]}"
    if step.scale == "flags" or source.kind_of(measure) == "held":
        return Feature(title, step.column, source.group, "flag", (f"{title}: no", f"{title}: yes"))
    return Feature(f"log of {title}" if step.scale == "log2" else title, step.column, source.group)


def _presence(matrix: Matrix, measures: int) -> Matrix:
    """Whether each example has each level, by columns."""
    content = (np.ones(matrix.nnz, np.int32), matrix.indices // measures, matrix.indptr.copy())
    present = sparse.csr_matrix(content, shape=(matrix.shape[0], matrix.shape[1] // measures))
    present.sum_duplicates()
    return present.sign().tocsc()


def _homes(present: Matrix, source: Input) -> Array:
    """For each level, the level that it joins. Rare ones join the rest, if there is one."""
    counts = np.diff(present.indptr)
    home = np.arange(len(counts))
    has_rest = source.levels[0] == OTHER
    common = np.flatnonzero(counts >= source.reduction.min_examples)
    if has_rest:
        home[counts < source.reduction.min_examples] = 0
        common = common[common > 0]
    if confidence := source.reduction.merge:
        number_of = {source.levels[at]: at for at in common}
        pairs = _mutual_pairs(present[:, list(number_of.values())], list(number_of), confidence)
        for group in merged_groups(pairs, confidence):
            members = [number_of[name] for name in group]
            home[members] = min(members)
    return home


def _mutual_pairs(present: Matrix, names: list[str], confidence: float) -> Iterator[Pair]:
    """The columns that each imply the other above `confidence`."""
    counts = np.diff(present.indptr)
    order = np.argsort(counts, kind="stable")
    ranked, sizes = present[:, order], counts[order]
    for start in range(0, len(order), _LEVELS_AT_A_TIME):
        stop = min(start + _LEVELS_AT_A_TIME, len(order))
        # A much commoner level cannot imply these.
        reach = np.searchsorted(sizes, sizes[stop - 1] / confidence, "right")
        both = (ranked[:, start:stop].T @ ranked[:, start:reach]).tocoo()
        first, second = both.row + start, both.col + start
        lower = both.data / np.maximum(sizes[first], sizes[second])
        for at in np.flatnonzero((lower > confidence) & (first < second)):
            yield Pair(lower[at], names[order[first[at]]], names[order[second[at]]])
