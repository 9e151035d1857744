"""Columns made from a sparse group: levels pooled and merged, then selected or factored."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils.extmath import randomized_svd

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.contract import Feature, Style
from basketlift.learners.preparation.numbers import signed_log
from basketlift.learners.preparation.selection import informative, select
from basketlift.models.inputs import OTHER, Input
from basketlift.models.rows import Array, InputRows, Matrix

_LEVELS_AT_A_TIME = 512


class Reduced:
    def __init__(self, source: Input, data: Labelled, style: Style, seed: int) -> None:
        self.column, settings, measures = source.column, source.reduction, source.measures
        self.logged = style.scaled or settings.svd is not None
        self.as_flags = style.ranges is not None and settings.svd is None
        matrix = data.rows[self.column]
        present = _presence(matrix, len(measures))
        home = _homes(present, source)
        moves = sparse.csr_matrix(
            (np.ones(len(home), np.float32), (np.arange(len(home)), home)), shape=(len(home),) * 2
        )
        self.mapping = sparse.kron(moves, sparse.identity(len(measures), np.float32), "csc")
        self.factors: Array | None = None
        kept = np.flatnonzero(np.diff(self.mapping.indptr))
        self.mapping = self.mapping[:, kept]
        columns = self.transform(data.rows)
        chosen = informative(columns)
        if settings.select:
            chosen = chosen[select(columns[:, chosen], data, settings.select)]
        self.mapping, kept = self.mapping[:, chosen].tocsr(), kept[chosen]
        sizes = np.bincount(home)
        self.features = [
            self._feature(source, *divmod(int(at), len(measures)), sizes) for at in kept
        ]
        if settings.svd and len(kept):
            count = min(settings.svd, len(kept), len(data))
            self.factors = randomized_svd(columns[:, chosen], count, random_state=seed)[2].T
            self.features = [
                Feature(f"{source.title} factor {at + 1}", self.column, source.group)
                for at in range(count)
            ]

    def _feature(self, source: Input, level: int, measure: int, sizes: Array) -> Feature:
        name = source.levels[level]
        if sizes[level] > 1 and name != OTHER:
            name += f" and {sizes[level] - 1} like it"
        title = f"{name}: {source.measures[measure]}"
        if self.as_flags or source.measures[measure].startswith("in one basket"):
            return Feature(
                title, self.column, source.group, "flag", (f"{title}: no", f"{title}: yes")
            )
        return Feature(f"log of {title}" if self.logged else title, self.column, source.group)

    def transform(self, rows: InputRows) -> Matrix:
        columns = rows[self.column] @ self.mapping
        columns.sort_indices()
        if self.as_flags:
            columns.data = (columns.data != 0).astype(np.float32)
        elif self.logged:
            columns.data = signed_log(columns.data) / np.log(2, dtype=np.float32)
        return columns if self.factors is None else columns @ self.factors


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
    if source.reduction.merge and len(common):
        family = merged_levels(present[:, common], source.reduction.merge)
        home[common] = common[np.unique(family, return_index=True)[1][family]]
    return home


def merged_levels(present: Matrix, confidence: float) -> Array:
    """A family number for each column. Two are kin if each implies the other above `confidence`."""
    counts = np.diff(present.indptr)
    order = np.argsort(counts, kind="stable")
    ranked, sizes = present[:, order], counts[order]
    pairs = []
    for start in range(0, len(order), _LEVELS_AT_A_TIME):
        stop = min(start + _LEVELS_AT_A_TIME, len(order))
        # A much commoner level cannot imply these.
        reach = np.searchsorted(sizes, sizes[stop - 1] / confidence, "right")
        both = (ranked[:, start:stop].T @ ranked[:, start:reach]).tocoo()
        first, second = both.row + start, both.col + start
        mutual = both.data / np.maximum(sizes[first], sizes[second]) > confidence
        pairs.append(np.stack([order[first[mutual]], order[second[mutual]]]))
    links = np.hstack(pairs)
    graph = sparse.coo_matrix((np.ones(links.shape[1]), links), shape=(len(order),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])
