"""Many classes, such as the plan that a customer chooses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from basketlift.metrics.evidence import Evidence
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.profit import cost_matrix
from basketlift.metrics.ranking import Confusion
from basketlift.metrics.records import Figure, Record
from basketlift.project.training import Profit
from basketlift.tasks.contract import MAX_CLASSES, OutcomeColumn, Task

if TYPE_CHECKING:
    from pyspark.sql import Column


class OneClass(Record):
    """Against all the others."""

    name: str
    examples: float
    auc: Figure
    lift: Figure
    error_rate: Figure
    sensitivity: Figure
    specificity: Figure
    precision: Figure
    f1: Figure


class ClassEvidence(Evidence):
    matrix: list[list[float]]
    """Rows are the actual classes, and columns those predicted."""
    classes: list[OneClass]
    cost: Figure


class ManyClasses(Task):
    name, words = "classes", "many classes"
    objective = "classes"
    label_type = "string"
    metrics = ("log_loss", "accuracy", "auc", "lift_top10")
    headline, with_intervals = ("accuracy", "log_loss"), ("log_loss", "accuracy", "auc")
    evidence_type, template = ClassEvidence, "train/classes.html"
    score_schema = "score double, predicted string, probabilities array<double>"
    judged_column = "probabilities"

    @classmethod
    def of_column(cls, column: OutcomeColumn) -> Self | None:
        return cls(tuple(column.values)) if 2 < len(column.values) <= MAX_CLASSES else None

    def label(self, number: Column, text: Column) -> Column:
        return text

    def encode(self, labels: pa.ChunkedArray) -> NDArray[np.generic]:
        return super().encode(pc.index_in(labels, pa.array(self.classes)))

    def evidence(
        self, test: Outcomes, threshold: float | None, profit: Profit | None, seed: int
    ) -> ClassEvidence:
        costs = cost_matrix(profit, self.classes) if profit else None
        predicted = test.scores.argmax(1) if costs is None else (test.scores @ costs).argmin(1)
        matrix = test.confusion_matrix(predicted, len(self.classes))
        hits, actual, called = np.diag(matrix), matrix.sum(1), matrix.sum(0)
        passes = matrix.sum() - actual - called + hits
        rates = Confusion(hits, called - hits, actual - hits, passes).rates()
        classes = [
            OneClass(
                name=name,
                examples=actual[at],
                auc=table.auc(),
                lift=table.lift(0.1),
                **{rate: values[at] for rate, values in rates.items()},
            )
            for at, (name, table) in enumerate(zip(self.classes, test.tables(), strict=True))
        ]
        return ClassEvidence(
            **dict(self.measured(test, seed)),
            matrix=matrix.tolist(),
            classes=classes,
            cost=None if costs is None else (matrix * costs).sum() / matrix.sum(),
        )
