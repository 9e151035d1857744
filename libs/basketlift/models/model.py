"""A whole model: preparation, predictor and corrections, from inputs to scores."""

from dataclasses import dataclass

import numpy as np

from basketlift.models.arrays import Stored
from basketlift.models.calibration import Calibration, GainCalibration, without_emphasis
from basketlift.models.explanations import Explanation
from basketlift.models.forms import Form
from basketlift.models.preparation.preparer import Preparer
from basketlift.models.rows import Array, InputRows, Matrix


@dataclass(frozen=True)
class Member:
    family: str
    preparer: Preparer
    predictor: Form
    emphasis: Stored | None
    """For each class, the factor by which the learner saw it overstated."""
    calibration: Calibration | GainCalibration | None = None
    never_negative: bool = False
    """Whether it predicts a number of which it saw none below zero."""

    def predict(self, rows: InputRows) -> Array:
        return np.concatenate([self.predict_prepared(x) for x in self.preparer.in_blocks(rows)])

    def predict_prepared(self, x: Matrix) -> Array:
        scores = without_emphasis(self.predictor.predict(x), self.emphasis)
        if self.never_negative:
            scores = np.maximum(scores, 0.0)
        return self.calibration.apply(scores) if self.calibration else scores

    def explain(self, classes: tuple[str, ...]) -> Explanation | None:
        return self.predictor.explain(self.preparer.features, classes)


@dataclass(frozen=True)
class Model:
    """One member or, for the `average` family, several."""

    members: list[Member]

    def predict(self, rows: InputRows) -> Array:
        return np.asarray(sum(member.predict(rows) for member in self.members) / len(self.members))
