"""The preparation steps of a format-1 model."""

from typing import Any

import numpy as np
from scipy import sparse

from basketlift.models.card import Bins, Card
from basketlift.models.conversion import histogram_booster, tree_nodes
from basketlift.models.forms.trees import Trees
from basketlift.models.preparation.categories import OneHot, TargetMeans
from basketlift.models.preparation.coding import Coding
from basketlift.models.preparation.feature import Feature
from basketlift.models.preparation.imputation import Constant, Drawn, Imputer, Predicted
from basketlift.models.preparation.numbers import Numbers, Ranges
from basketlift.models.preparation.preparer import Encoder, Preparer, Typical
from basketlift.models.preparation.reduction import DROPPED, Reduced
from basketlift.models.rows import Array, dense

Old = Any


def preparer_of(old: Old, card: Card) -> Preparer:
    encoders = [_encoder(each) for each in old.encoders]
    features = [
        Feature(f.title, f.input, f.group, f.kind, f.levels, float(f.centre), float(f.spread))
        for f in old.features
    ]
    return Preparer(encoders, old.kept, features, old.is_dense, _typical(old, encoders, card))


def _encoder(old: Old) -> Encoder:
    if type(old).__name__ == "Reduced":
        mapping = _matrix(old.mapping).tocoo()
        homes = np.full(mapping.shape[0], DROPPED, np.int32)
        homes[mapping.row[mapping.data != 0]] = mapping.col[mapping.data != 0]
        if old.as_flags:
            return Reduced(old.column, homes, "flags")
        return Reduced(old.column, homes, "log2" if old.logged else "plain", old.factors)
    imputer = old.imputer and _imputer(old.imputer)
    match type(old).__name__:
        case "Numbers":
            bounds, scale = tuple(old.bounds), (float(old.centre), float(old.spread))
            return Numbers(old.column, imputer, bounds, old.logged, old.flagged, *scale)
        case "Ranges":
            return Ranges(old.column, imputer, old.edges.tolist(), _coding(old.style))
    levels = old.levels.arguments[1]["data"].tolist()
    if type(old).__name__ == "OneHot":
        return OneHot(old.column, imputer, levels, _coding(old.style))
    return TargetMeans(old.column, imputer, levels, old.table)


def _coding(style: Old) -> Coding:
    if style.ranges == "codes":
        return "codes"
    return "flags_but_first" if style.reference_level else "flags"


def _imputer(old: Old) -> Imputer:
    if old.method == "constant":
        return Constant(old.value)
    if old.method == "draw":
        return Drawn(old.pool.tolist(), old.others)
    if old.is_number:
        return Predicted(histogram_booster(old.model), old.numbers)
    trees = Trees(tree_nodes(old.model, old.model.tree_.value[:, 0]))
    return Predicted(trees, old.numbers, old.model.classes_.tolist())


def _matrix(old: Old) -> Any:
    if isinstance(old, np.ndarray):
        return old
    return sparse.csr_matrix((old.data, old.indices, old.indptr), shape=old._shape)


def _typical(old: Old, encoders: list[Encoder], card: Card) -> Typical:
    """Format 1 has none as such, but histograms of the inputs and a sample of prepared values."""
    values, cells, first = {}, {}, 0
    medians = np.full(sum(len(each.features) for each in old.encoders), np.nan)
    medians[old.kept] = np.quantile(dense(_matrix(old.usual)), 0.5, axis=0, method="lower")
    for encoder, width in zip(encoders, (len(e.features) for e in old.encoders), strict=True):
        if isinstance(encoder, Reduced):
            cells[encoder.column] = _typical_cells(encoder, medians[first : first + width])
        else:
            values[encoder.column] = _middle(card.histograms.get(encoder.column, Bins()))
        first += width
    return Typical(values, cells)


def _middle(bins: Bins) -> float | str | None:
    """Levels are listed commonest first. Edges are deciles, each the top of its bin."""
    if bins.levels or not bins.edges:
        return bins.levels[0] if bins.levels else None
    reached = np.cumsum(bins.counts[:-1])
    return bins.edges[min(int(np.searchsorted(reached, reached[-1] / 2)), len(bins.edges) - 1)]


def _typical_cells(encoder: Reduced, medians: Array) -> Array:
    """A total tells the value of a cell only if it is 0, or holds that cell alone."""
    if encoder.factors is not None:
        return np.full(len(encoder.homes), np.nan, np.float32)
    totals = np.sign(medians) * (2 ** np.abs(medians) - 1) if encoder.scale == "log2" else medians
    is_alone = np.bincount(encoder.homes[encoder.homes != DROPPED]) == 1
    is_told = (totals == 0) | (is_alone & (encoder.scale != "flags"))
    return np.append(np.where(is_told, totals, np.nan), np.nan)[encoder.homes].astype(np.float32)
