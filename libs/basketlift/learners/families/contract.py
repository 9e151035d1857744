"""What every model family is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from basketlift.learners.preparation.contract import Feature, Style
from basketlift.models.inputs import Objective
from basketlift.models.rows import Array, Matrix, uniform_hash

Settings = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    x: Matrix
    y: Array
    weights: Array | None
    units: Array
    features: list[Feature]
    objective: Objective
    classes: int
    seed: int

    def take(self, rows: Array) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self, x=self.x[rows], y=self.y[rows], weights=weights, units=self.units[rows]
        )

    def held_out(self, share: float) -> tuple["Problem", "Problem"] | None:
        """The rows split by entity, for a family's own tuning; None if there are too few."""
        held = uniform_hash(self.units, 4) < share
        if (
            min(held.sum(), (~held).sum()) < 10
            or min(np.ptp(self.y[held]), np.ptp(self.y[~held])) == 0
        ):
            return None
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))


class Predictor:
    """A fitted learner."""

    tuned: Settings = {}
    """Settings that it found for itself, such as a number of rounds."""

    def predict(self, x: Matrix) -> Array:
        """A number or the probability of 1 for each row or, for many classes, a row of them."""
        raise NotImplementedError

    def strengths(self) -> Array | None:
        """How much it relies on each column, if it can tell."""
        return None

    def explain(self, features: list[Feature], classes: tuple[str, ...]) -> dict[str, Any]:
        """Plain data for a person to read."""
        return {}


@dataclass
class Estimator(Predictor):
    """A fitted scikit-learn estimator."""

    fitted: Any
    task: Objective
    classes: int

    def predict(self, x: Matrix) -> Array:
        if self.task == "number":
            return np.asarray(self.fitted.predict(x), float)
        # A rare class may have been absent from the training rows.
        probabilities = np.zeros((x.shape[0], self.classes))
        probabilities[:, self.fitted.classes_] = self.fitted.predict_proba(x)
        return probabilities[:, 1] if self.task == "binary" else probabilities

    def strengths(self) -> Array | None:
        return getattr(self.fitted, "feature_importances_", None)


@dataclass
class Pooled(Predictor):
    """The mean of learners that each saw a part of the rows."""

    members: list[Predictor]

    def predict(self, x: Matrix) -> Array:
        return np.asarray(sum(member.predict(x) for member in self.members) / len(self.members))

    def strengths(self) -> Array | None:
        return self.members[0].strengths()


@dataclass(frozen=True)
class Family:
    fit: Callable[[Problem, Settings], Predictor]
    style: Style = field(default_factory=Style)
    objectives: tuple[Objective, ...] = ("binary", "classes", "number")
    calibrated: bool = False
    """Whether its scores are probabilities as they stand."""
    readable: bool = False
    """Whether its best candidate is shown in the report even if it does not win."""
    cost: int = 1
    """Roughly how slow it is. Slow fits start first, so that no core waits at the end."""
