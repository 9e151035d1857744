"""A number, such as next month's spend."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from basketlift.errors import ProjectError
from basketlift.metrics.evidence import RankingEvidence
from basketlift.metrics.outcomes import Outcomes
from basketlift.project.training import Profit
from basketlift.tasks.contract import OutcomeColumn, Task

if TYPE_CHECKING:
    from pyspark.sql import Column

_RESIDUALS = 1500


class Number(Task):
    name, words = "number", "a number"
    objective = "number"
    label_type = "double"
    families = ("linear", "tree", "forest", "boosting", "average")
    metrics, merit = ("rmse", "r2", "mae", "mean_error", "lift_top10"), "r2"
    headline, with_intervals = ("rmse", "r2"), ("rmse", "r2", "lift_top10")
    evidence_type = RankingEvidence

    @classmethod
    def of_column(cls, column: OutcomeColumn) -> Self | None:
        return cls() if column.is_numeric and len(column.values) > 2 else None

    def label(self, number: Column, text: Column) -> Column:
        return number

    def check_profit(self, profit: Profit) -> None:
        if profit.costs:
            raise ProjectError(
                "profit.costs: a number has no classes.", "Give `contact_cost` and `margin`."
            )

    def as_classes(self, outcomes: Outcomes) -> Outcomes:
        """Above the median or not. R² is no judge here: one large value decides it."""
        labels, median = outcomes.labels, np.median(outcomes.labels)
        is_high = max(labels > median, labels >= median, key=np.var)
        return replace(outcomes, labels=is_high.astype(int))

    def evidence(
        self, test: Outcomes, threshold: float | None, profit: Profit | None, seed: int
    ) -> RankingEvidence:
        ranking, size = RankingEvidence.of(test, self.measured(test, seed)), len(test.labels)
        shown = test.take(np.linspace(0, size - 1, min(_RESIDUALS, size)).astype(int))
        residuals = {"predicted": shown.scores, "residual": shown.labels - shown.scores}
        return ranking.model_copy(update={"curves": {**ranking.curves, **residuals}})
