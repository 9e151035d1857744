"""All that training, scoring and reports need to know about a kind of prediction."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from basketlift.errors import ProjectError, suggest
from basketlift.metrics.evidence import Evidence, intervals
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.ranking import Numbers
from basketlift.metrics.significance import Doubt, doubt_about
from basketlift.project.target import ColumnTarget
from basketlift.project.training import Profit

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray
    from pyspark.sql import Column

    from basketlift.models.inputs import Objective

MAX_CLASSES = 100


class OutcomeColumn(NamedTuple):
    target: ColumnTarget
    values: list[str]
    """Its different values as text, sorted: all, or more than `MAX_CLASSES` of them."""
    is_numeric: bool


@dataclass(frozen=True)
class Task(ABC):
    classes: tuple[str, ...] = ()
    """If there are many. Labels are then their positions, and scores have a column for each."""
    positive: tuple[str, ...] = ()
    """The values of a column that count as a response."""
    arms: tuple[str, ...] = ()
    """Of an experiment, the control first. Scores then have a column for each of the others."""
    lowers: bool = False
    """Whether its gain is a fall in the outcome."""

    name: ClassVar[str]
    words: ClassVar[str]
    """As in "cannot predict two classes"."""
    objective: ClassVar[Objective]
    """What the learners fit."""
    label_type: ClassVar[str]
    counts_responses: ClassVar[bool] = False
    """Whether the label is 1 for a response and else 0, so that its mean is a rate."""
    families: ClassVar[tuple[str, ...]] = ("logistic", "tree", "forest", "boosting", "average")
    """Those compared by default."""
    family_settings: ClassVar[Mapping[str, Mapping[str, object]]] = MappingProxyType(
        {"average": {"best": [2, 3]}}
    )
    """Where those are tried with other settings than their own defaults."""
    follows_time: ClassVar[bool] = True
    """Whether dated examples are validated forwards, and calibrated on the latest alone."""
    metrics: ClassVar[tuple[str, ...]]
    """The first chooses the winner by default."""
    merit: ClassVar[str] = "auc"
    """The metric that compares inputs, groups and dates: higher is better, on a fixed scale."""
    suspect_merit: ClassVar[float] = 0.98
    """One input that reaches it alone may be a leak."""
    reliance: ClassVar[str | None] = None
    """What `merit_when_shuffled` measures, if not that metric."""
    headline: ClassVar[tuple[str, ...]]
    """The metrics of the closing summary."""
    with_intervals: ClassVar[tuple[str, ...]]
    evidence_type: ClassVar[type[Evidence]]
    opening: ClassVar[str] = "opening.html"
    """The report's first screen."""
    template: ClassVar[str] = "train/lift.html"
    """The part of the report that shows the evidence."""
    score_schema: ClassVar[str] = "score double"
    judged_column: ClassVar[str] = "score"
    """The one of those columns that the metrics read."""

    @classmethod
    @abstractmethod
    def of_column(cls, column: OutcomeColumn) -> Self | None:
        """The task of predicting this column, if it is of this kind."""

    @abstractmethod
    def label(self, number: Column, text: Column) -> Column:
        """The label, from the outcome as a number or as text."""

    @abstractmethod
    def evidence(
        self, test: Outcomes, threshold: float | None, profit: Profit | None, seed: int
    ) -> Evidence:
        """The threshold was chosen elsewhere, and is only measured here."""

    @property
    def strata(self) -> Sequence[object]:
        """The labels as they are stored, in the order of their codes; none for a number."""
        return self.classes

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the scores' columns; none if there is just one number for each example."""
        return self.classes or self.arms[1:]

    @property
    def truth(self) -> tuple[str, ...]:
        """The columns of stored examples that their scores are judged by."""
        return ("label", "_arm", "_block") if self.arms else ("label",)

    def encode(self, labels: pa.ChunkedArray) -> NDArray[np.generic]:
        """Stored labels as learners and metrics read them."""
        return np.array(labels, np.int64 if self.strata else float)

    def measure(self, outcomes: Outcomes, name: str, weights: Numbers | None = None) -> float:
        return outcomes.metric(name, weights)

    def measure_all(self, outcomes: Outcomes) -> dict[str, float]:
        return {name: self.measure(outcomes, name) for name in self.metrics}

    def merit_when_shuffled(self, shuffled: Outcomes, scores: Numbers) -> float:
        """Of scores from shuffled inputs, where the true inputs gave these."""
        return self.measure(shuffled, self.merit)

    def promised(self, found: Evidence, tested: Mapping[str, float | None]) -> float | None:
        """The merit to expect of later outcomes, from a model that had these test metrics."""
        return tested[self.merit]

    def doubt(self, test: Outcomes, folds: Sequence[Outcomes], seed: int) -> Doubt | None:
        """Why a model with these results must not make a list."""
        return doubt_about(self.as_classes(test), [*map(self.as_classes, folds)], seed)

    def measured(self, test: Outcomes, seed: int) -> Evidence:
        """The part of the evidence that every task has."""
        return Evidence(
            examples=test.weights.sum(),
            metrics=self.measure_all(test),
            intervals=intervals(test, self.with_intervals, self.measure, seed),
        )

    def as_classes(self, outcomes: Outcomes) -> Outcomes:
        """The outcomes with classes for labels, by which a ranking is held against chance."""
        return outcomes

    def with_earnings(
        self, evidence: Evidence, campaign: Outcomes, profit: Profit | None, seed: int
    ) -> Evidence:
        """The evidence with what one campaign among these outcomes earns, if the task can tell."""
        return evidence

    def threshold(self, outcomes: Outcomes, profit: Profit | None) -> float | None:
        """The least score to contact, for tasks that have one."""
        return None

    def final_threshold(
        self, validated: Outcomes, test: Outcomes, campaign: Outcomes, profit: Profit | None
    ) -> float | None:
        """From validation and test together. `campaign` is one mailing's part of the test."""
        return self.threshold(Outcomes.joined([validated, test]), profit)

    def choosing_metric(self, wanted: str | None) -> str:
        if wanted and wanted not in self.metrics:
            raise ProjectError(
                f"validation.metric: {wanted} does not suit this target.",
                suggest(wanted, self.metrics),
            )
        return wanted or self.metrics[0]

    def check_profit(self, profit: Profit) -> None:
        """Refuses settings that cannot apply."""
        names = [str(label) for label in self.strata]
        if not (self.counts_responses or (names and profit.costs)):
            raise ProjectError(
                "profit: these settings do not suit this target.",
                "Many classes need `costs`.",
            )
        if not (profit.costs or profit.response_value):
            raise ProjectError(
                "profit: `margin` alone suits only a number target.", "Add `response_value`."
            )
        for actual, costs in (profit.costs or {}).items():
            for name in {actual, *costs} - set(names):
                raise ProjectError(
                    f"profit.costs: there is no class '{name}'.", suggest(name, names)
                )
