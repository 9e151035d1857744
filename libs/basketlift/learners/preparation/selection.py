"""Which columns of a matrix are worth keeping."""

import hashlib

import numpy as np
from scipy import sparse, special, stats
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.preprocessing import StandardScaler

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.binning import bin_of, equal_frequency
from basketlift.models.rows import Array, Matrix
from basketlift.project.reduction import Selection

_RANGES = 5


def informative(matrix: Matrix) -> Array:
    """The positions of the columns that vary, less exact copies of earlier ones."""
    columns = sparse.csc_matrix(matrix) if sparse.issparse(matrix) else None
    first: dict[bytes, int] = {}
    for position in range(matrix.shape[1]):
        if columns is None:
            values, places = matrix[:, position].tobytes(), b""
            constant = values == matrix[:1, position].tobytes() * matrix.shape[0]
        else:
            filled = slice(*columns.indptr[position : position + 2])
            data = columns.data[filled]
            values, places = data.tobytes(), columns.indices[filled].tobytes()
            constant = not len(data) or (
                len(data) == matrix.shape[0] and values == data[:1].tobytes() * len(data)
            )
        if not constant:
            first.setdefault(hashlib.blake2b(values + places, digest_size=16).digest(), position)
    return np.array(list(first.values()), int)


def select(matrix: Matrix, data: Labelled, selection: Selection) -> Array:
    """The positions of the columns most related to the target, in their order."""
    if matrix.shape[1] <= selection.keep:
        return np.arange(matrix.shape[1])
    if selection.method == "l1":
        merit = _l1_weights(matrix, data, selection.keep)
    else:
        is_number = data.objective == "number"
        classes = (
            bin_of(data.labels, equal_frequency(data.labels, _RANGES)) if is_number else data.labels
        )
        tables = _tables(matrix, classes)
        merit = chi_squared(tables) if selection.method == "chi2" else information_gain(tables)
    return np.sort(np.argsort(-merit, kind="stable")[: selection.keep])


def _tables(matrix: Matrix, classes: Array) -> Array:
    """Counts by column, range and class. A sparse column's ranges are zero and not zero."""
    count = classes.max() + 1
    if sparse.issparse(matrix):
        members = sparse.csr_matrix((np.ones(len(classes)), (np.arange(len(classes)), classes)))
        present = ((matrix != 0).T @ members).toarray()
        return np.stack([present, np.bincount(classes) - present], axis=1)
    tables = np.zeros((matrix.shape[1], (_RANGES + 1) * count))
    for position, values in enumerate(matrix.T):
        known = ~np.isnan(values)
        ranges = np.where(known, bin_of(values, equal_frequency(values[known], _RANGES)), _RANGES)
        tables[position] = np.bincount(ranges * count + classes, minlength=tables.shape[1])
    return tables.reshape(-1, _RANGES + 1, count)


def _expected(tables: Array) -> Array:
    totals = tables.sum((-1, -2), keepdims=True)
    return np.asarray(
        tables.sum(-1, keepdims=True) * tables.sum(-2, keepdims=True) / np.maximum(totals, 1)
    )


def chi_squared_statistic(tables: Array) -> tuple[Array, Array]:
    """Pearson's, without continuity correction, and its degrees of freedom."""
    expected = _expected(tables)
    statistic = ((tables - expected) ** 2 / np.where(expected > 0, expected, 1)).sum((-1, -2))
    freedom = ((tables.sum(-1) > 0).sum(-1) - 1) * ((tables.sum(-2) > 0).sum(-1) - 1)
    return statistic, np.maximum(freedom, 1)


def chi_squared(tables: Array) -> Array:
    """The logworth of each table: -log10 of its p-value."""
    statistic, freedom = chi_squared_statistic(tables)
    exact = stats.chi2.logsf(statistic, freedom)
    # Far out, where the p-value underflows, the tail's leading term is as good.
    half = np.maximum(statistic, 1) / 2
    tail = (freedom / 2 - 1) * np.log(half) - half - special.gammaln(freedom / 2)
    return np.asarray(-np.where(np.isfinite(exact), exact, tail) / np.log(10))


def information_gain(tables: Array) -> Array:
    """In bits."""
    return np.asarray(
        special.rel_entr(tables, _expected(tables)).sum((-1, -2)) / tables.sum((-1, -2)) / np.log(2)
    )


def _l1_weights(matrix: Matrix, data: Labelled, keep: int) -> Array:
    """The coefficients at the strongest penalty that leaves `keep` of them."""
    scaled = StandardScaler(with_mean=not sparse.issparse(matrix)).fit_transform(
        matrix.astype(float)
    )
    scaled = scaled if sparse.issparse(scaled) else np.nan_to_num(scaled)
    targets = data.targets
    penalty = np.abs(scaled.T @ (targets - targets.mean(0))).max()
    weights = np.zeros(matrix.shape[1])
    for _ in range(12):
        penalty *= 0.6
        if data.objective == "binary":
            fitted = LogisticRegression(
                C=1 / penalty,
                l1_ratio=1,
                solver="liblinear",
                tol=1e-3,
                intercept_scaling=20,
                random_state=0,
            )
            fitted.fit(scaled, data.labels)
        else:
            fitted = Lasso(penalty / len(data), tol=1e-3).fit(scaled, targets)
        weights = np.abs(np.atleast_2d(fitted.coef_)).max(0)
        if np.count_nonzero(weights) >= keep:
            break
    return weights
