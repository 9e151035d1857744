"""Finds what is to stand in for a missing value."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier

from basketlift.models.conversion import histogram_booster, tree_nodes
from basketlift.models.forms.trees import Trees
from basketlift.models.preparation.imputation import Constant, Drawn, Imputer, Predicted
from basketlift.models.rows import Array, InputRows

_DRAWN_FROM = 1000
_HASHED_INPUTS = 50
"""Enough to tell rows apart. All of a wide table's, for each of its columns, would be slow."""


def mode(values: Array) -> object:
    """Of several equally common values, the least."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def fit_imputer(
    column: str, rows: InputRows, method: str | None, constant: float | str
) -> Imputer | None:
    """For one number or category. `rows` are all the inputs, which `draw` and `model` read."""
    if method is None:
        return None
    is_number, known = isinstance(rows[column], np.ndarray), ~pd.isna(rows[column])
    seen = np.asarray(rows[column])[known]
    if method == "constant" or not len(seen):
        suits = is_number != isinstance(constant, str)
        return Constant(constant if suits else (0.0 if is_number else None))
    if method == "draw":
        places = (np.arange(_DRAWN_FROM) + 0.5) * len(seen) / _DRAWN_FROM
        others = islice(_others(column, rows), _HASHED_INPUTS)
        return Drawn(np.sort(seen)[places.astype(int)].tolist(), sorted(others))
    if method == "model" and (predicted := _predicted(column, rows, known, seen)):
        return predicted
    if not is_number:
        return Constant(str(mode(seen)))
    middle = {"mode": mode, "mean": np.mean}.get(method, np.median)
    return Constant(float(middle(seen)))  # type: ignore[operator]


def _others(column: str, rows: InputRows) -> Iterator[str]:
    return (name for name, values in rows.items() if name != column and values.ndim == 1)


def _predicted(column: str, rows: InputRows, known: Array, seen: Array) -> Predicted | None:
    numbers = sorted(
        name
        for name in _others(column, rows)
        if isinstance(rows[name], np.ndarray) and not np.isnan(rows[name][known]).all()
    )
    if not numbers:
        return None
    x = np.column_stack([rows[name][known] for name in numbers])
    if isinstance(rows[column], np.ndarray):
        booster = HistGradientBoostingRegressor(max_iter=50, early_stopping=False, random_state=0)
        return Predicted(histogram_booster(booster.fit(x, seen)), numbers)
    tree = DecisionTreeClassifier(max_depth=8, min_samples_leaf=10, random_state=0).fit(x, seen)
    trees = Trees(tree_nodes(tree, tree.tree_.value[:, 0]))
    return Predicted(trees, numbers, tree.classes_.tolist())
