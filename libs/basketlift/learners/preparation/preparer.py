"""Fits every input's steps, and chooses the columns that a family gets."""

import numpy as np
from scipy import sparse

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.categories import (
    ONE_HOT_LEVELS,
    fit_one_hot,
    fit_target_means,
)
from basketlift.learners.preparation.cross_fitting import CrossFitted
from basketlift.learners.preparation.numbers import fit_numbers, fit_ranges
from basketlift.learners.preparation.reduction import fit_reduction
from basketlift.learners.preparation.selection import informative, select
from basketlift.learners.preparation.style import Style
from basketlift.learners.preparation.typical import typical_of
from basketlift.models.inputs import Input
from basketlift.models.preparation.feature import Feature
from basketlift.models.preparation.preparer import Encoder, Preparer, side_by_side
from basketlift.models.rows import Array, Matrix
from basketlift.project.reduction import Selection
from basketlift.project.training import Preparation

_DENSE_WIDTH, _DENSE_CELLS = 2000, 60_000_000


def prepare(
    data: Labelled,
    settings: Preparation,
    style: Style,
    seed: int,
    population: Labelled | None = None,
) -> tuple[Preparer, Matrix]:
    """The fitted steps, and the training matrix. `data` may be a choice from a `population`."""
    fits = [_fit_encoder(each, data, settings, style, seed) for each in data.inputs]
    encoders = [encoder for encoder, _ in fits]
    matrix = _training_columns(encoders, data)
    kept = informative(matrix)
    if not len(kept):
        raise ValueError("Every input is constant in the training rows.")
    limit = Selection(keep=style.max_width) if style.max_width else None
    for selection in filter(None, (settings.select, limit)):
        kept = kept[_selected(matrix[:, kept], data, selection)]
    is_small = len(kept) <= _DENSE_WIDTH and len(kept) * len(data) <= _DENSE_CELLS
    is_dense = (
        not sparse.issparse(matrix)
        or style.form == "dense"
        or (style.form == "either" and is_small)
    )
    features = [feature for _, own in fits for feature in own]
    typical = typical_of(population or data)
    preparer = Preparer(encoders, kept, [features[at] for at in kept], is_dense, typical)
    return preparer, preparer.finished(matrix)


def training_matrix(preparer: Preparer, data: Labelled) -> Matrix:
    """For further training rows."""
    return preparer.finished(_training_columns(preparer.encoders, data))


def _training_columns(encoders: list[Encoder], data: Labelled) -> Matrix:
    return side_by_side(
        [
            e.training_columns(data) if isinstance(e, CrossFitted) else e.transform(data.rows)
            for e in encoders
        ]
    )


def _selected(matrix: Matrix, data: Labelled, selection: Selection) -> Array:
    """In a sparse matrix only presence is tested, so full columns are split at their median."""
    if sparse.issparse(matrix) and selection.method != "l1" and matrix.shape[1] > selection.keep:
        full = matrix.getnnz(0) > len(data) / 2
        values = np.nan_to_num(matrix[:, full].toarray())
        both = sparse.hstack(
            [sparse.csr_matrix(values > np.median(values, 0)), matrix[:, ~full]], "csr"
        )
        matrix = both[:, np.argsort(np.argsort(~full, kind="stable"))]
    elif sparse.issparse(matrix):
        matrix.data = np.nan_to_num(matrix.data)
    return select(matrix, data, selection)


def _fit_encoder(
    source: Input, data: Labelled, settings: Preparation, style: Style, seed: int
) -> tuple[Encoder, list[Feature]]:
    treatment = settings.of(source.column)
    if source.kind == "sparse":
        return fit_reduction(source, data, style, seed)
    if source.kind == "number":
        return (fit_ranges if treatment.bin or style.ranges else fit_numbers)(
            source, data, treatment, style
        )
    levels = len(np.unique(data.rows[source.column].codes))
    by_target = treatment.encode == "target" or (not treatment.encode and levels > ONE_HOT_LEVELS)
    return (fit_target_means if by_target and not style.ranges else fit_one_hot)(
        source, data, treatment, style
    )
