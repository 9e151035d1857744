"""A whole model: preparation, learner and corrections, from inputs to scores."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from basketlift.learners.calibration import Calibration, without_emphasis
from basketlift.learners.families import FAMILIES
from basketlift.learners.families.contract import Predictor, Problem, Settings
from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.contract import Style
from basketlift.learners.preparation.preparer import Preparer, prepare
from basketlift.learners.preparation.sampling import choose_rows
from basketlift.models.rows import Array, InputRows, Matrix
from basketlift.project.training import Preparation


@dataclass
class Member:
    family: str
    preparer: Preparer
    predictor: Predictor
    emphasis: Array | None
    calibration: Calibration | None = None

    def predict(self, rows: InputRows) -> Array:
        return self.predict_prepared(self.preparer.transform(rows))

    def predict_prepared(self, x: Matrix) -> Array:
        scores = without_emphasis(self.predictor.predict(x), self.emphasis)
        return self.calibration.apply(scores) if self.calibration else scores

    def explain(self, classes: tuple[str, ...]) -> dict[str, Any]:
        return self.predictor.explain(self.preparer.features, classes)


@dataclass
class Model:
    """One member or, for the `average` family, several."""

    members: list[Member]

    def predict(self, rows: InputRows) -> Array:
        return np.asarray(sum(member.predict(rows) for member in self.members) / len(self.members))


@dataclass(frozen=True)
class Prepared:
    """Training rows made ready once, for every candidate that wants them in this style."""

    preparer: Preparer
    problem: Problem
    emphasis: Array | None

    @classmethod
    def of(cls, data: Labelled, settings: Preparation, style: Style, seed: int) -> "Prepared":
        chosen = choose_rows(data, settings)
        data = chosen.data
        with warnings.catch_warnings(action="ignore"):
            preparer, x = prepare(data, settings, style, seed)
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
        return cls(preparer, problem, chosen.emphasis)

    def fit(self, family: str, settings: Settings) -> Member:
        # Learners warn of slow convergence and the like; validation is what judges a fit.
        with warnings.catch_warnings(action="ignore"):
            return Member(
                family, self.preparer, FAMILIES[family].fit(self.problem, settings), self.emphasis
            )
