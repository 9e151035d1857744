"""Inputs whose values give the outcome away. Nothing here needs Spark."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from basketlift.models.rows import Array, InputRows, Values, dense, uniform_hash

_FOLDS, _RANGES, _PRIOR_EXAMPLES, _OTHERS_JOINED = 4, 24, 1, 30
_PERFECT, _STRONG, _UNLIKELY = 0.9999, 0.9, 1e-4
_EMPTY = {"", "0", "false", "no", "none", "n/a", "unknown", "pending", "open"}


class Bar(NamedTuple):
    """How well an input must do to be taken for a leak."""

    merit: float
    error_share: float
    """The most of the error that all other inputs together make."""
    doubt: int
    """So many of the rarest class count as errors, since a small sample flatters."""


# An honest measurement can be very good, as in the iris data. A flag or a code seldom is.
_MEASUREMENT, _FLAG, _FOR_A_NUMBER = Bar(0.975, 1 / 8, 2), Bar(0.9, 1 / 3, 2), Bar(0.98, 1 / 8, 1)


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


class _Single:
    """One input on its own."""

    def __init__(self, values: Values, training: Training) -> None:
        self.training, self.cell = training, None
        if sparse.issparse(values):
            self.cell = _most_telling_cell(values, training.targets)
        self.values = self.plain(values)
        self.scores = _mean_outcomes(_codes(self.values), training)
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
        return self.training.has_classes and any(_commonest(own)[1] >= 0.9 for own in by_class)

    def could_leak(self) -> bool:
        return self.merit >= _PERFECT or self.cautious_merit >= self.bar.merit

    @property
    def bar(self) -> Bar:
        if not self.training.has_classes:
            return _FOR_A_NUMBER
        return _FLAG if self.is_flag else _MEASUREMENT

    @property
    def cautious_merit(self) -> float:
        return self.merit - self.bar.doubt / self.training.rarest if self.merit > 0.8 else 0.0

    def outdoes(self, others: float) -> bool:
        if self.merit >= _PERFECT and len(self.values) >= 20:
            is_plain_copy = self.is_flag or not self.training.has_classes
            if (
                is_plain_copy
                or others < _STRONG
                or (others < 0.995 and self.training.rarest >= 100)
            ):
                return True
        error = 1 - self.cautious_merit
        return self.cautious_merit >= self.bar.merit and error <= self.bar.error_share * (
            1 - others
        )


def giveaways(training: Training, open_rows: InputRows, judged: Collection[str]) -> dict[str, str]:
    """Those of the `judged` inputs that leak, with the evidence. The others are taken as honest."""
    if len(np.unique(training.labels)) < 2:
        return {}
    singles = {column: _Single(training.rows[column], training) for column in judged}
    found = {}
    for column, single in singles.items():
        if column in open_rows and (evidence := _empty_when_open(single, open_rows[column])):
            found[column] = evidence
    suspects = [c for c, single in singles.items() if c not in found and single.could_leak()]
    if suspects:
        honest = [
            singles.get(column) or _Single(values, training)
            for column, values in training.rows.items()
            if column not in found and column not in suspects
        ]
        others, metric = _together(honest, training), "AUC" if training.has_classes else "R²"
        for column in (column for column in suspects if singles[column].outdoes(others)):
            found[column] = (
                f"gives the outcome away: alone it reaches {metric} {singles[column].merit:.3f}, "
                f"and the other inputs together {others:.3f}"
            )
    return found


def _empty_when_open(single: _Single, open_values: Values) -> str | None:
    training, values = single.training, single.plain(open_values)
    if not len(values):
        return None
    usual, share = _commonest(values)
    is_filled = ~_equals(single.values, usual)
    closed, still_open = float(np.average(is_filled, weights=training.weights)), 1 - share
    chance = stats.binom.cdf(round(still_open * len(values)), len(values), closed)
    if still_open > closed / 10 or chance > _UNLIKELY:
        return None
    if usual is not None:
        # Open examples may well share a month or a campaign, and a flag may simply have drifted.
        is_empty = usual == 0 or str(usual).lower() in _EMPTY
        is_two_valued = len(np.unique(_codes(single.values))) <= 2
        needed = 0.75 if not is_empty else 0.6 if is_two_valued else 0.0
        # R² of 0 is an AUC of 0.5.
        merit = single.merit if training.has_classes else (1 + single.merit) / 2
        if merit < needed or _goes_by_the_day(is_filled, training.days):
            return None
    return (
        f"known only afterwards: it is filled for {closed:.0%} of the training examples, but for "
        f"{still_open:.0%} of the {len(values):,} open ones looked at"
    )


def _goes_by_the_day(is_filled: Array, days: Array | None) -> bool:
    if days is None:
        return False
    _, day, sizes = np.unique(days, return_inverse=True, return_counts=True)
    shares = np.bincount(day, is_filled) / sizes
    return bool((sizes > 1).any() and np.isin(shares, (0, 1)).all())


def _together(singles: list[_Single], training: Training) -> float:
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


def _codes(values: Values) -> Array:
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


def _commonest(values: Values) -> tuple[object, float]:
    """The commonest value, None if it is the missing one, and its share."""
    is_number = isinstance(values, np.ndarray)
    levels, counts = np.unique(values if is_number else values.codes, return_counts=True)
    level, share = levels[counts.argmax()], counts.max() / len(values)
    if is_number:
        return None if np.isnan(level) else level, share
    return None if level < 0 else values.categories[level], share


def _equals(values: Values, value: object) -> Array:
    if isinstance(values, np.ndarray):
        return np.isnan(values) if value is None else values == value
    return np.asarray(values.isna() if value is None else values == value)


def _most_telling_cell(matrix: sparse.csr_matrix, targets: Array) -> int:
    """The column whose being filled goes most closely with the outcome."""
    filled = (matrix != 0).astype(float)
    shares = np.asarray(filled.mean(0)).ravel()
    covariances = np.abs(filled.T @ (targets - targets.mean(0))).max(1)
    return int(np.argmax(covariances / np.sqrt(shares * (1 - shares) + 1e-9)))


def _correlation(one: Array, other: Array) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if one.std() and other.std() else 0.0
