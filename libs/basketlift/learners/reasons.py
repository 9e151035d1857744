"""Why a row scored as it did: the inputs that raise its score most above other rows' values."""

import numpy as np
import pandas as pd
from scipy import sparse

from basketlift.learners.families.regression import Coefficients
from basketlift.learners.model import Member
from basketlift.learners.preparation.contract import Feature
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows, Matrix, dense

# Other learners score the rows again for each cause and stand-in, so fewer causes are considered.
_LINEAR_CAUSES, _OTHER_CAUSES = 300, 10
_STAND_INS = (1 / 6, 3 / 6, 5 / 6)
_NOTABLE = 0.25
"""A reason must push at least this share as hard as the row's strongest."""


def reasons(member: Member, rows: InputRows, inputs: list[Input], count: int) -> list[list[str]]:
    x, predictor, features = (
        member.preparer.transform(rows),
        member.predictor,
        member.preparer.features,
    )
    sources = {each.column: each for each in inputs}
    causes = _causes(member, sources)
    scores = predictor.predict(x).reshape(x.shape[0], -1)
    outputs = np.arange(len(scores)), scores.argmax(1)
    pushes, above = np.zeros((2, len(scores), len(causes)))
    for at, columns in enumerate(causes):
        usual = dense(member.preparer.usual[:, columns])
        excess = np.nan_to_num(dense(x[:, columns])) - np.nan_to_num(usual).mean(0)
        if isinstance(predictor, Coefficients):
            change = excess @ predictor.slopes[columns]
        else:
            ranked = usual[np.lexsort(usual.T)]
            others = [
                predictor.predict(_with(x, columns, ranked[int(q * len(ranked))]))
                for q in _STAND_INS
            ]
            change = scores - np.mean(others, axis=0).reshape(scores.shape)
        pushes[:, at], above[:, at] = change[outputs], excess[:, 0]
    named = [(features[columns[0]], sources[features[columns[0]].input]) for columns in causes]
    values = {
        name: np.asarray(rows[name]) for name, source in sources.items() if source.kind != "sparse"
    }
    return [
        [
            _of_level(feature, above[row, at])
            if source.kind == "sparse"
            else _of_value(source, values[source.column][row], above[row, at], feature)
            for at in best
            if pushes[row, at] > max(1e-9, _NOTABLE * pushes[row, best[0]])
            for feature, source in [named[at]]
        ]
        for row, best in enumerate(np.argsort(-pushes, axis=1, kind="stable")[:, :count])
    ]


def _causes(member: Member, sources: dict[str, Input]) -> list[list[int]]:
    """The prepared columns of each input, or one column of a sparse group; the most used first."""
    together: dict[object, list[int]] = {}
    for at, feature in enumerate(member.preparer.features):
        together.setdefault(
            at if sources[feature.input].kind == "sparse" else feature.input, []
        ).append(at)
    strengths, causes = member.predictor.strengths(), list(together.values())
    if strengths is not None:
        causes.sort(key=lambda columns: -strengths[columns].sum())
    return causes[: _LINEAR_CAUSES if isinstance(member.predictor, Coefficients) else _OTHER_CAUSES]


def _with(x: Matrix, columns: list[int], values: Array) -> Matrix:
    """A copy in which some neighbouring columns have these values in every row."""
    parts = [x[:, : columns[0]], np.tile(values, (x.shape[0], 1)), x[:, columns[-1] + 1 :]]
    return (
        sparse.hstack([*map(sparse.csr_matrix, parts)], "csr")
        if sparse.issparse(x)
        else np.hstack(parts)
    )


def _of_level(feature: Feature, excess: float) -> str:
    if feature.kind == "flag":
        return feature.levels[int(excess > 0)]
    return f"{feature.title.removeprefix('log of ')} is {'high' if excess > 0 else 'low'}"


def _of_value(source: Input, value: str | float, excess: float, feature: Feature) -> str:
    if pd.isna(value):
        return f"{source.title} is missing"
    if isinstance(value, str):
        return f"{source.title} is {value}"
    shown = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if feature.kind != "number":
        return f"{source.title} is {shown}"
    return f"{source.title} is {'high' if excess > 0 else 'low'} ({shown})"
