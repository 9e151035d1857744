"""Each input's typical value, with which reasons compare a row's. If most lack it, none."""

import numpy as np
import pandas as pd

from basketlift.learners.labelled import Labelled
from basketlift.models.preparation.preparer import Typical
from basketlift.models.rows import Array, Matrix, dense, take

_ROWS = 10_000


def typical_of(data: Labelled) -> Typical:
    """Of evenly spaced rows. A class that was drawn more often than others is thinned back."""
    reached = np.cumsum(data.weights)
    spaced = (np.arange(count := min(len(data), _ROWS)) + 0.5) * reached[-1] / count
    rows = take(data.rows, np.searchsorted(reached, spaced))
    values: dict[str, float | str | None] = {}
    cells = {}
    for each in data.inputs:
        if each.kind == "sparse":
            cells[each.column] = _medians(rows[each.column])
        else:
            middle = _median if each.kind == "number" else _commonest
            values[each.column] = middle(rows[each.column])
    return Typical(values, cells)


def _median(values: Array) -> float | None:
    """One that occurs, so that a flag's is 0 or 1."""
    known = values[~np.isnan(values)]
    if 2 * len(known) < len(values):
        return None
    middle = (len(known) - 1) // 2
    return float(np.partition(known, middle)[middle])


def _commonest(values: pd.Categorical) -> str | None:
    """Of equally common levels, the least."""
    counts = np.bincount(values.codes[values.codes >= 0])
    if 2 * counts.sum() < len(values):
        return None
    return str(min(values.categories[np.flatnonzero(counts == counts.max())]))


def _medians(matrix: Matrix) -> Array:
    medians = np.zeros(matrix.shape[1], np.float32)
    common = np.flatnonzero(2 * matrix.getnnz(0) >= matrix.shape[0])
    medians[common] = np.quantile(dense(matrix[:, common]), 0.5, axis=0, method="lower")
    return medians
