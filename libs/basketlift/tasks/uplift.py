"""Uplift: whose response, or whose number, contact changes, as an experiment shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

import numpy as np

from basketlift.errors import ProjectError
from basketlift.metrics.evidence import Evidence
from basketlift.metrics.intervals import Z_95
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.ranking import Numbers
from basketlift.metrics.significance import Doubt, too_few
from basketlift.metrics.uplift import UpliftTable, expected_qini, gain_z, ranking_z, uplift_spread
from basketlift.metrics.uplift_evidence import UpliftEvidence
from basketlift.project.training import Profit
from basketlift.tasks.binary import Binary
from basketlift.tasks.contract import OutcomeColumn, Task
from basketlift.tasks.number import Number

if TYPE_CHECKING:
    from pyspark.sql import Column

_RANKING_SHOWN = 2.6
"""Standard errors. More than 2, since the best of many candidates has been lucky."""
_LEAVING_OUT_PAYS = 1.28
"""Standard errors that leave one chance in ten of being wrong."""


class Uplift(Task):
    """Scores have a column for each treatment: its expected gain over the control."""

    outcome: type[Task]
    """The task of predicting the outcome itself."""

    metrics = ("uplift_spread", "qini", "uplift_top30", "uplift")
    merit, reliance, suspect_merit = "qini", "expected_qini", np.inf
    headline = with_intervals = ("qini", "uplift_top30")
    follows_time = False
    family_settings = MappingProxyType(
        {
            "logistic": {"penalty": [30, 1000]},
            "linear": {"penalty": [30, 1000]},
            "tree": {"max_depth": 4, "min_leaf": 100},
            "boosting": {"min_leaf": 50},
            "average": {"best": 5},
        }
    )
    evidence_type = UpliftEvidence
    opening, template = "train/uplift_opening.html", "train/uplift.html"
    score_schema = "score double, action string, gains array<double>"
    judged_column = "gains"

    @classmethod
    def of_column(cls, column: OutcomeColumn) -> Self | None:
        """No column asks for it; `target.uplift` does."""
        return None

    @property
    def strata(self) -> Sequence[object]:
        return self.outcome().strata

    def label(self, number: Column, text: Column) -> Column:
        return self.outcome(positive=self.positive).label(number, text)

    def as_classes(self, outcomes: Outcomes) -> Outcomes:
        return self.outcome().as_classes(outcomes)

    def measure(self, outcomes: Outcomes, name: str, weights: Numbers | None = None) -> float:
        if name == "uplift_spread":
            return uplift_spread(outcomes, outcomes.weights if weights is None else weights)
        table = UpliftTable.of(outcomes, weights)
        if name == "qini":
            return table.qini()
        return float(table.top({"uplift_top30": 0.3, "uplift": 1.0}[name]).uplift)

    def merit_when_shuffled(self, shuffled: Outcomes, scores: Numbers) -> float:
        """By the model's own gains. The luck of the arms would drown what one input adds."""
        return expected_qini(shuffled, scores)

    def evidence(
        self, test: Outcomes, threshold: float | None, profit: Profit | None, seed: int
    ) -> UpliftEvidence:
        assert threshold is not None
        return UpliftEvidence.of(test, self.arms, self.measure_all(test), threshold, profit, seed)

    def promised(self, found: Evidence, tested: Mapping[str, float | None]) -> float | None:
        """A campaign among the best scores alone has less to tell apart than the test had."""
        assert isinstance(found, UpliftEvidence)
        return found.expected_qini

    def doubt(self, test: Outcomes, folds: Sequence[Outcomes], seed: int) -> Doubt | None:
        """A list is of use if contact helps on the whole, or if those it helps can be found."""
        if doubt := too_few(self.as_classes(test)):
            return doubt
        if _ranks(folds, test) or gain_z(Outcomes.joined([*folds, test])) > Z_95:
            return None
        return Doubt(
            kind="chance",
            reason="contact is not shown to help, on the whole or for any group that the inputs "
            "tell apart",
            remedy="Check that `control` names those who were not contacted and that "
            "`campaign.aim` says which way the outcome is to go; else learn from a larger "
            "experiment.",
        )

    def threshold(self, outcomes: Outcomes, profit: Profit | None) -> float:
        return _threshold(outcomes, profit, ranks=ranking_z([outcomes]) > _RANKING_SHOWN)

    def final_threshold(
        self, validated: Outcomes, test: Outcomes, campaign: Outcomes, profit: Profit | None
    ) -> float:
        both = Outcomes.joined([validated, test])
        return _threshold(both, profit, ranks=_ranks([validated], test))

    def check_profit(self, profit: Profit) -> None:
        if profit.costs:
            raise ProjectError(
                "profit.costs: these do not suit an uplift model.",
                "Give `contact_cost` and `response_value` or, for a number, `margin`.",
            )
        self.outcome().check_profit(profit)


def _ranks(validated: Sequence[Outcomes], test: Outcomes) -> bool:
    """Whether validation and test together show a ranking, and the test alone points that way."""
    return ranking_z([*validated, test]) > _RANKING_SHOWN and UpliftTable.of(test).qini() > 0


def _threshold(outcomes: Outcomes, profit: Profit | None, *, ranks: bool) -> float:
    """The gain that pays for a contact, if the model `ranks` and the outcomes bear that out.

    Else it lies beyond all scores, so that everyone is contacted or nobody is.
    """
    pays = float(f"{profit.cost / profit.value:.4g}") if profit else 0.0
    scores = outcomes.best_scores
    above, below = outcomes.take(scores >= pays), outcomes.take(scores < pays)
    # The final model's scores differ a little from these.
    margin = max(float(scores.std()), 0.01 * float(np.abs(scores).max()), 1e-9)
    if gain_z(outcomes, pays) > 0:
        targets = ranks and gain_z(below, pays) < -_LEAVING_OUT_PAYS
        return pays if targets else min(pays, float(f"{scores.min() - margin:.4g}"))
    targets = ranks and gain_z(above, pays) > 0
    return pays if targets else max(pays, float(f"{scores.max() + margin:.4g}"))


class ResponseUplift(Uplift):
    name, words = "uplift", "the uplift of a response"
    outcome, objective, label_type, counts_responses = Binary, "binary", "int", True
    families = ("logistic", "tree", "boosting", "average")


class NumberUplift(Uplift):
    name, words = "number_uplift", "the uplift of a number"
    outcome, objective, label_type = Number, "number", "double"
    families = ("linear", "tree", "boosting", "average")


UPLIFT_OF: dict[str, type[Uplift]] = {t.outcome.name: t for t in (ResponseUplift, NumberUplift)}
"""By the name of the outcome's own task."""
