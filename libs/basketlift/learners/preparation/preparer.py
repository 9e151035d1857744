"""All inputs' columns side by side, in the form that a family wants."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.categories import ONE_HOT_LEVELS, OneHot, TargetMeans
from basketlift.learners.preparation.contract import Encoder, Feature, Style
from basketlift.learners.preparation.numbers import Numbers, Ranges
from basketlift.learners.preparation.reduction import Reduced
from basketlift.learners.preparation.selection import informative, select
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows, Matrix, dense
from basketlift.project.features import Selection
from basketlift.project.training import Preparation

_USUAL_ROWS = 200
_DENSE_WIDTH, _DENSE_CELLS = 2000, 60_000_000


@dataclass
class Preparer:
    encoders: list[Encoder]
    kept: Array
    features: list[Feature]
    is_dense: bool
    usual: Matrix
    """Values to compare a row with. Each input's are drawn apart, so no real row is kept."""

    def transform(self, rows: InputRows) -> Matrix:
        return self.finished(_side_by_side([encoder.transform(rows) for encoder in self.encoders]))

    def training_matrix(self, data: Labelled) -> Matrix:
        return self.finished(_training_columns(self.encoders, data))

    def finished(self, matrix: Matrix) -> Matrix:
        matrix = matrix[:, self.kept] if len(self.kept) < matrix.shape[1] else matrix
        return np.ascontiguousarray(dense(matrix)) if self.is_dense else matrix


def prepare(
    data: Labelled, settings: Preparation, style: Style, seed: int
) -> tuple[Preparer, Matrix]:
    """The fitted steps, and the training matrix."""
    encoders = [_encoder(each, data, settings, style, seed) for each in data.inputs]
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
    features = [feature for encoder in encoders for feature in encoder.features]
    preparer = Preparer(encoders, kept, [features[at] for at in kept], is_dense, None)
    matrix = preparer.finished(matrix)
    preparer.usual = _usual(matrix, preparer.features, seed)
    return preparer, matrix


def _usual(matrix: Matrix, features: list[Feature], seed: int) -> Matrix:
    random = np.random.default_rng(seed)
    drawn = {
        name: random.integers(matrix.shape[0], size=_USUAL_ROWS)
        for name in dict.fromkeys(f.input for f in features)
    }
    owners = np.array([feature.input for feature in features])
    return _side_by_side([matrix[rows][:, owners == name] for name, rows in drawn.items()])


def _training_columns(encoders: list[Encoder], data: Labelled) -> Matrix:
    return _side_by_side(
        [
            e.training_columns(data) if isinstance(e, TargetMeans) else e.transform(data.rows)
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


def _encoder(
    source: Input, data: Labelled, settings: Preparation, style: Style, seed: int
) -> Encoder:
    treatment = settings.of(source.column)
    if source.kind == "sparse":
        return Reduced(source, data, style, seed)
    if source.kind == "number":
        return (Ranges if treatment.bin or style.ranges else Numbers)(
            source, data, treatment, style
        )
    levels = len(np.unique(data.rows[source.column].codes))
    by_target = treatment.encode == "target" or (not treatment.encode and levels > ONE_HOT_LEVELS)
    return (TargetMeans if by_target and not style.ranges else OneHot)(
        source, data, treatment, style
    )


def _side_by_side(blocks: list[Matrix]) -> Matrix:
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack(
            [sparse.csr_matrix(block, dtype=np.float32) for block in blocks], "csr"
        )
    # Column after column, as the blocks arrive and as they are searched for copies.
    return np.vstack([block.T for block in blocks], dtype=np.float32).T
