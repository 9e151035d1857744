"""Two classes: who responds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field

from basketlift.errors import DataRefused, suggest
from basketlift.metrics.evidence import SHARES, Evidence, RankingEvidence
from basketlift.metrics.intervals import auc_interval, widest, wilson
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.profit import (
    Earnings,
    chosen_threshold,
    cost_matrix,
    earned,
    earnings,
    loses_to_everyone,
)
from basketlift.metrics.ranking import Confusion, Numbers, ScoreTable, ratio
from basketlift.metrics.records import Figure
from basketlift.project.training import Profit
from basketlift.tasks.contract import MAX_CLASSES, OutcomeColumn, Task

if TYPE_CHECKING:
    from pyspark.sql import Column

_YES_AND_NO = [("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f")]


class BinaryEvidence(RankingEvidence):
    threshold: float = Field(alias="cutoff")
    confusion: dict[str, float]
    rates: dict[str, Figure]
    profit: Earnings | None = None


class Binary(Task):
    name, words = "binary", "two classes"
    objective = "binary"
    label_type, counts_responses = "int", True
    metrics = ("auc", "lift_top10", "log_loss", "accuracy", "ks", "average_precision")
    headline = with_intervals = ("auc", "lift_top10")
    evidence_type = BinaryEvidence

    @classmethod
    def of_column(cls, column: OutcomeColumn) -> Self | None:
        target, values = column.target, column.values
        for wanted in target.positive:
            if wanted not in values and len(values) <= MAX_CLASSES:
                raise DataRefused(
                    f"target.positive: {target.column} is never '{wanted}'.",
                    suggest(wanted, values),
                )
        if target.positive:
            return cls(positive=target.positive)
        for yes, no in _YES_AND_NO:
            if values and {value.lower() for value in values} <= {yes, no}:
                spellings = tuple(value for value in values if value.lower() == yes)
                return cls(positive=spellings or (yes,))
        return None

    @property
    def strata(self) -> Sequence[object]:
        return 0, 1

    def label(self, number: Column, text: Column) -> Column:
        return text.isin(*self.positive).cast("int")

    def measured(self, test: Outcomes, seed: int) -> Evidence:
        found, (table,) = super().measured(test, seed), test.tables()
        positives, negatives = table.positives.sum(), table.negatives.sum()
        if not (positives and negatives):
            return found
        # The lift is the top tenth's share of the responses, times ten. Where responses are
        # common, the tenth's size bounds that share more narrowly than their number does.
        reached, tenth = float(table.gain(0.1)), (positives + negatives) / 10
        low, high = wilson(reached, min(positives, tenth))
        scale = 10 * min(positives, tenth) / positives
        lift = scale * low, scale * high
        by_formula = {"auc": auc_interval(table.auc(), positives, negatives), "lift_top10": lift}
        intervals = {name: widest(found.intervals[name], by_formula[name]) for name in by_formula}
        return found.model_copy(update={"intervals": found.intervals | intervals})

    def threshold(self, outcomes: Outcomes, profit: Profit | None) -> float:
        return chosen_threshold(outcomes, profit)

    def final_threshold(
        self, validated: Outcomes, test: Outcomes, campaign: Outcomes, profit: Profit | None
    ) -> float:
        threshold = self.threshold(Outcomes.joined([validated, test]), profit)
        return 0.0 if profit and loses_to_everyone(campaign, threshold, profit) else threshold

    def evidence(
        self, test: Outcomes, threshold: float | None, profit: Profit | None, seed: int
    ) -> BinaryEvidence:
        assert threshold is not None
        ranking, (table,) = RankingEvidence.of(test, self.measured(test, seed)), test.tables()
        confusion = table.confusion(threshold)
        curves = {**ranking.curves, **_rates_by_threshold(table)}
        return BinaryEvidence(
            **dict(ranking) | {"curves": curves},
            threshold=threshold,
            confusion=vars(confusion),
            rates=confusion.rates(),
        )

    def with_earnings(
        self, evidence: Evidence, campaign: Outcomes, profit: Profit | None, seed: int
    ) -> Evidence:
        assert isinstance(evidence, BinaryEvidence)
        if profit is None:
            return evidence
        curves = {**evidence.curves, **_profit_by_share(campaign.tables()[0], profit)}
        made = earnings(campaign, evidence.threshold, profit, seed)
        return evidence.model_copy(update={"profit": made, "curves": curves})


def _rates_by_threshold(table: ScoreTable) -> dict[str, Numbers]:
    reached = np.searchsorted(table.taken, SHARES * table.taken[-1])
    rows = np.unique(reached.clip(1, len(table.scores)))
    rates = Confusion(*(counts[rows] for counts in vars(table.curve).values())).rates()
    return {"threshold": table.scores[rows - 1], **rates}


def _profit_by_share(table: ScoreTable, profit: Profit) -> dict[str, Numbers]:
    contacts = SHARES * table.taken[-1]
    profits = np.interp(contacts, table.taken, earned(table.curve, cost_matrix(profit)))
    if not profit.contact_cost:
        return {"profit": profits}
    return {"profit": profits, "roi": ratio(profits, contacts * profit.contact_cost)}
