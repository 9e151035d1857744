"""Why a row scored as it did: the columns that raise its score most above a typical row's."""

import numpy as np
from scipy import sparse

from basketlift.learners.families.regression import Coefficients
from basketlift.learners.model import Member
from basketlift.learners.preparation.contract import Feature
from basketlift.learners.rows import Array, Matrix, Rows, dense

# Other learners score the rows once more for each column, so fewer columns are considered.
_LINEAR_COLUMNS, _OTHER_COLUMNS = 500, 15


def reasons(member: Member, rows: Rows, count: int) -> list[list[str]]:
    x, predictor = member.preparer.transform(rows), member.predictor
    strengths = predictor.strengths()
    order = np.arange(x.shape[1]) if strengths is None else np.argsort(-strengths, kind="stable")
    scores = predictor.predict(x)
    outputs = scores.argmax(1) if scores.ndim == 2 else np.zeros(len(scores), int)
    columns = order[: _LINEAR_COLUMNS if isinstance(predictor, Coefficients) else _OTHER_COLUMNS]
    typical = member.preparer.typical[columns]
    excess = dense(x[:, columns]) - typical
    if isinstance(predictor, Coefficients):
        pushes = excess * predictor.slopes[columns][:, outputs].T
    else:
        changes = (
            scores - predictor.predict(_with(x, *pair))
            for pair in zip(columns, typical, strict=True)
        )
        pushes = np.column_stack(
            [change.reshape(len(scores), -1)[np.arange(len(scores)), outputs] for change in changes]
        )
    features, values = (
        [member.preparer.features[column] for column in columns],
        dense(x[:, columns]),
    )
    return [
        list(
            dict.fromkeys(
                _in_words(features[at], values[row, at], excess[row, at])
                for at in best
                if pushes[row, at] > 1e-9
            )
        )
        for row, best in enumerate(np.argsort(-pushes, axis=1, kind="stable")[:, :count])
    ]


def _with(x: Matrix, column: int, value: float) -> Matrix:
    """A copy in which one column has this value throughout."""
    if sparse.issparse(x):
        return sparse.hstack(
            [
                x[:, :column],
                sparse.csr_matrix(np.full((x.shape[0], 1), value, np.float32)),
                x[:, column + 1 :],
            ],
            "csr",
        )
    changed: Array = x.copy()
    changed[:, column] = value
    return changed


def _in_words(feature: Feature, value: float, excess: float) -> str:
    title = feature.title.removeprefix("log of ")
    if feature.kind == "flag":
        return feature.levels[int(value > 0)]
    if feature.kind != "number":
        return f"{title} is {feature.levels[int(value)]}"
    return f"{title} is {'missing' if np.isnan(value) else 'high' if excess > 0 else 'low'}"
