"""Scored examples of any task, their metrics, and intervals that resample entities."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketlift.metrics.assignment import Assignment
from basketlift.metrics.ranking import LEAST_PROBABILITY, Numbers, ScoreTable, ratio

LOWER_IS_BETTER = ("log_loss", "rmse", "mae")
RESAMPLES = 200


@dataclass(frozen=True)
class Outcomes:
    """With many classes, labels are their positions and scores have a column for each."""

    labels: NDArray[Any]
    scores: Numbers
    weights: Numbers
    units: NDArray[np.int64]
    """Examples of one entity share a unit."""
    assignment: Assignment | None = None
    """In an experiment. Scores then have a column for each treatment."""

    @property
    def has_many_classes(self) -> bool:
        return self.scores.ndim == 2 and self.assignment is None

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        columns = zip(*((p.labels, p.scores, p.weights, p.units) for p in parts), strict=True)
        labels, scores, weights, units = map(np.concatenate, columns)
        assignments = [part.assignment for part in parts if part.assignment]
        assignment = Assignment.joined(assignments) if assignments else None
        return cls(labels, scores, weights, units, assignment)

    def take(self, rows: NDArray[Any]) -> "Outcomes":
        return Outcomes(
            self.labels[rows],
            self.scores[rows],
            self.weights[rows],
            self.units[rows],
            self.assignment and self.assignment.take(rows),
        )

    @cached_property
    def best_scores(self) -> Numbers:
        """What the list is ordered by: of several columns, each example's highest."""
        return self.scores.max(1) if self.scores.ndim == 2 else self.scores

    def share_from(self, threshold: float) -> float:
        """Of the examples, those that score this or more."""
        return float(np.average(self.best_scores >= threshold, weights=self.weights))

    @cached_property
    def choices(self) -> NDArray[np.intp]:
        """The column that has it."""
        return np.asarray(self.scores.argmax(1))

    @cached_property
    def best_ranks(self) -> tuple[Numbers, NDArray[np.intp]]:
        """The distinct best scores, highest first, and each example's position among them."""
        distinct, row = np.unique(-self.best_scores, return_inverse=True)
        return -distinct, row

    @cached_property
    def effects(self) -> Numbers:
        assert self.assignment
        return self.assignment.effects(self.labels, self.weights)

    @cached_property
    def _ranks(self) -> list[tuple[Numbers, NDArray[np.intp]]]:
        columns = self.scores.T if self.has_many_classes else [self.scores]
        return [np.unique(-np.asarray(column, float), return_inverse=True) for column in columns]

    def tables(self, weights: Numbers | None = None) -> list[ScoreTable]:
        """One, or one for each of many classes against the rest. Numbers add up as positives."""
        weights = self.weights if weights is None else weights
        return [
            ScoreTable.counted(
                -scores,
                row,
                1.0 * (self.labels == at if self.has_many_classes else self.labels),
                weights,
            )
            for at, (scores, row) in enumerate(self._ranks)
        ]

    def metric(self, name: str, weights: Numbers | None = None) -> float:
        """NaN where it is undefined, as AUC is for one class."""
        weights = self.weights if weights is None else weights

        def mean(values: NDArray[Any]) -> float:
            return float(ratio(weights @ values, weights.sum()))

        if name in ("rmse", "r2", "mae", "mean_error"):
            errors = self.labels - self.scores
            if name == "r2":
                return float(
                    1 - ratio(mean(errors**2), mean((self.labels - mean(self.labels)) ** 2))
                )
            return (
                mean(errors**2) ** 0.5
                if name == "rmse"
                else mean(abs(errors) if name == "mae" else errors)
            )
        if name == "accuracy":
            return mean(
                self.labels
                == (self.scores.argmax(1) if self.has_many_classes else self.scores >= 0.5)
            )
        if name == "log_loss" and self.has_many_classes:
            chosen = self.scores[np.arange(len(self.labels)), self.labels]
            return mean(-np.log(np.maximum(chosen, LEAST_PROBABILITY)))
        return mean_of(
            [
                t.lift(0.1) if name == "lift_top10" else getattr(t, name)()
                for t in self.tables(weights)
            ]
        )

    def confusion_matrix(self, predicted: NDArray[np.intp], classes: int) -> Numbers:
        """Rows are the actual classes."""
        cells = np.bincount(self.labels.astype(int) * classes + predicted, self.weights, classes**2)
        return np.asarray(cells, float).reshape(classes, classes)

    def interval(self, statistic: Callable[[Numbers], float], seed: int) -> tuple[float, float]:
        """95% for a statistic of the weights."""
        return middle_95([statistic(self.weights * draw) for draw in resamples(self.units, seed)])


def mean_of(values: Sequence[float]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else float("nan")


def resamples(units: NDArray[np.int64], seed: int) -> Iterator[Numbers]:
    """How often each example is drawn, when whole entities are drawn with replacement."""
    distinct, unit = np.unique(units, return_inverse=True)
    random = np.random.default_rng(seed)
    for _ in range(RESAMPLES):
        draws = np.bincount(
            random.integers(len(distinct), size=len(distinct)), minlength=len(distinct)
        )
        yield draws[unit].astype(float)


def resampled_weights(folds: Sequence[Outcomes], seed: int) -> Iterator[list[Numbers]]:
    """Each fold's weights under one resample. An entity is drawn for all folds at once."""
    ends = np.cumsum([len(fold.units) for fold in folds])[:-1]
    for draw in resamples(np.concatenate([fold.units for fold in folds]), seed):
        yield [fold.weights * part for fold, part in zip(folds, np.split(draw, ends), strict=True)]


def middle_95(values: Sequence[float]) -> tuple[float, float]:
    defined = [value for value in values if not np.isnan(value)] or [np.nan]
    low, high = np.quantile(defined, [0.025, 0.975])
    return float(low), float(high)
