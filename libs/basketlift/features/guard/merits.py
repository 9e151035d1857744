"""How well inputs tell the outcome in a sample, alone and together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, stats

from basketlift.models.rows import Array, InputRows, Values, dense, uniform_hash

_FOLDS, _RANGES, _PRIOR_EXAMPLES, _OTHERS_JOINED = 4, 24, 1, 30


@dataclass
class Training:
    """A sample of the training examples."""

    rows: InputRows
    labels: Array
    has_classes: bool
    units: Array
    weights: Array
    """How many examples each stands for."""
    days: Array | None = None
    """Of the cutoffs."""

    @cached_property
    def targets(self) -> Array:
        """A column for each class, or one with the number."""
        if not self.has_classes:
            return self.labels[:, None].astype(float)
        classes = np.unique(self.labels)
        return (self.labels[:, None] == classes[int(len(classes) == 2) :]).astype(float)

    @cached_property
    def folds(self) -> Array:
        return (uniform_hash(self.units, 8) * _FOLDS).astype(int)

    @property
    def rarest(self) -> int:
        if not self.has_classes:
            return len(self.labels)
        # Among many classes, one that is very rare says little about the mean.
        counts = np.unique(self.labels, return_counts=True)[1]
        return int(counts.min() if len(counts) == 2 else np.median(counts))

    def merit(self, scores: Array) -> float:
        """The mean AUC of the classes, or R²."""
        if not self.has_classes:
            return _correlation(scores[:, 0], self.targets[:, 0]) ** 2
        ranks, positives = stats.rankdata(scores, axis=0), self.targets.sum(0)
        wins = (ranks * self.targets).sum(0) - positives * (positives + 1) / 2
        return float(np.mean(wins / np.maximum(positives * (len(ranks) - positives), 1)))


class Single:
    """One input on its own."""

    def __init__(self, values: Values, training: Training) -> None:
        self.training, self.cell = training, None
        if sparse.issparse(values):
            self.cell = _most_telling_cell(values, training.targets)
        self.values = self.plain(values)
        self.scores = _mean_outcomes(codes_of(self.values), training)
        self.merit = training.merit(self.scores)
        if isinstance(self.values, np.ndarray) and training.targets.shape[1] == 1:
            # Ranges blur a sharp border, which the number itself keeps.
            known = self.values[~np.isnan(self.values)]
            for missing in (known.min() - 1, known.max() + 1) if len(known) else ():
                filled = np.nan_to_num(self.values, nan=missing)[:, None]
                self.merit = max(self.merit, training.merit(filled), training.merit(-filled))

    def plain(self, values: Values) -> Values:
        return values if self.cell is None else dense(values[:, self.cell]).ravel().astype(float)

    @cached_property
    def is_flag(self) -> bool:
        """Whether it has few values, or nearly always the same one for a whole class."""
        if not isinstance(self.values, np.ndarray) or len(np.unique(self.values)) <= 10:
            return True
        labels = self.training.labels
        by_class = (self.values[labels == label] for label in np.unique(labels))
        return self.training.has_classes and any(commonest(own)[1] >= 0.9 for own in by_class)


def together(singles: list[Single], training: Training) -> float:
    """What the inputs reach as the terms of a linear model, or the best alone if that is more."""
    best = sorted(singles, key=lambda single: -single.merit)[:_OTHERS_JOINED]
    if not best:
        return 0.5 if training.has_classes else 0.0
    numbers = [s.values for s in best if isinstance(s.values, np.ndarray)]
    ranks = [stats.rankdata(np.nan_to_num(values)) / len(values) for values in numbers]
    terms = np.column_stack([np.ones(len(training.labels)), *(s.scores for s in best), *ranks])
    scores = np.empty_like(training.targets)
    for fold in range(_FOLDS):
        held = training.folds == fold
        weights = np.linalg.lstsq(terms[~held], training.targets[~held], rcond=None)[0]
        scores[held] = terms[held] @ weights
    return max(training.merit(scores), best[0].merit)


def _mean_outcomes(codes: Array, training: Training) -> Array:
    """For each example, the mean outcome of those with its code in the other folds."""
    size = codes.max() + 1
    cells = training.folds * size + codes

    def in_other_folds(weights: Array | None) -> Array:
        by_fold = np.bincount(cells, weights, _FOLDS * size).reshape(_FOLDS, size)
        return np.asarray((by_fold.sum(0) - by_fold).ravel()[cells])

    counts = in_other_folds(None) + _PRIOR_EXAMPLES
    sums = [in_other_folds(own) + _PRIOR_EXAMPLES * own.mean() for own in training.targets.T]
    return np.asarray(np.column_stack(sums) / counts[:, None])


def codes_of(values: Values) -> Array:
    """Levels, or ranges among which a common value has its own. Missing values are 0."""
    if not isinstance(values, np.ndarray):
        return np.asarray(values.codes.astype(int) + 1)
    edges = np.unique(known := values[~np.isnan(values)])
    if len(edges) > 2 * _RANGES:
        edges = np.quantile(known, np.linspace(0, 1, _RANGES + 1)[1:-1], method="lower")
        return np.where(np.isnan(values), 0, 1 + _range_of(values, edges))
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values))


def _range_of(values: Array, edges: Array) -> Array:
    points, repeats = np.unique(edges, return_counts=True)
    common = points[repeats > 1]
    return np.searchsorted(points, values, "right") + np.searchsorted(common, values, "left")


def commonest(values: Values) -> tuple[object, float]:
    """The commonest value, None if it is the missing one, and its share."""
    is_number = isinstance(values, np.ndarray)
    levels, counts = np.unique(values if is_number else values.codes, return_counts=True)
    level, share = levels[counts.argmax()], counts.max() / len(values)
    if is_number:
        return None if np.isnan(level) else level, share
    return None if level < 0 else values.categories[level], share


def _most_telling_cell(matrix: sparse.csr_matrix, targets: Array) -> int:
    """The column whose being filled goes most closely with the outcome."""
    filled = (matrix != 0).astype(float)
    shares = np.asarray(filled.mean(0)).ravel()
    covariances = np.abs(filled.T @ (targets - targets.mean(0))).max(1)
    return int(np.argmax(covariances / np.sqrt(shares * (1 - shares) + 1e-9)))


def _correlation(one: Array, other: Array) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if one.std() and other.std() else 0.0
