"""From labelled examples to a member of a model."""

import warnings
from dataclasses import dataclass
from functools import cached_property

from basketlift.learners.families import FAMILIES
from basketlift.learners.families.contract import Problem
from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.preparer import prepare
from basketlift.learners.preparation.sampling import choose_rows
from basketlift.learners.preparation.style import Style
from basketlift.learners.stretching import is_shrunk, stretched
from basketlift.learners.uplift import Experiment
from basketlift.metrics.assignment import Assignment
from basketlift.models.forms import Form
from basketlift.models.forms.linear import Regression
from basketlift.models.model import Member
from basketlift.models.preparation.preparer import Preparer
from basketlift.models.rows import Array
from basketlift.project.families import Settings
from basketlift.project.training import Preparation


@dataclass(frozen=True)
class Prepared:
    """Training rows made ready once, for every candidate that wants them in this style."""

    preparer: Preparer
    problem: Problem
    emphasis: Array | None
    assignment: Assignment | None = None

    @classmethod
    def of(cls, data: Labelled, settings: Preparation, style: Style, seed: int) -> "Prepared":
        chosen = choose_rows(data, settings)
        with warnings.catch_warnings(action="ignore"):
            preparer, x = prepare(chosen.data, settings, style, seed, population=data)
        data = chosen.data
        problem = Problem(
            x,
            data.labels,
            chosen.weights,
            data.units,
            preparer.features,
            data.objective,
            data.classes,
            seed,
        )
        return cls(preparer, problem, chosen.emphasis, data.assignment)

    @cached_property
    def _experiment(self) -> Experiment | None:
        return Experiment(self.problem, self.assignment) if self.assignment else None

    def fit(self, family: str, settings: Settings) -> Member:
        # Learners warn of slow convergence and the like; validation is what judges a fit.
        with warnings.catch_warnings(action="ignore"):
            predictor = self._predictor(family, settings)
        is_a_number = self.problem.objective == "number" and not self.assignment
        never_negative = is_a_number and bool(self.problem.y.min() >= 0)
        return Member(family, self.preparer, predictor, self.emphasis, None, never_negative)

    def _predictor(self, family: str, settings: Settings) -> Form:
        if self._experiment:
            return self._experiment.fit(family, settings)
        fitted = FAMILIES[family].fit(self.problem, settings)
        if (
            isinstance(fitted, Regression)
            and fitted.link == "logit"
            and is_shrunk(family, settings)
        ):
            return stretched(fitted, self.problem, settings["penalty"])
        return fitted
