"""What every model family is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from basketlift.learners.preparation.style import Style
from basketlift.models.conversion import Converter
from basketlift.models.forms import Form
from basketlift.models.inputs import Objective
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array, Matrix, uniform_hash
from basketlift.project.families import Settings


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

    @property
    def converter(self) -> Converter:
        return Converter(self.objective, self.classes)

    def held_out(self, share: float) -> tuple["Problem", "Problem"] | None:
        """The rows split by entity, for a family's own tuning; None if there are too few."""
        held = uniform_hash(self.units, 4) < share
        if (
            min(held.sum(), (~held).sum()) < 10
            or min(np.ptp(self.y[held]), np.ptp(self.y[~held])) == 0
        ):
            return None
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))


@dataclass(frozen=True)
class Family:
    fit: Callable[[Problem, Settings], Form]
    style: Style = field(default_factory=Style)
    objectives: tuple[Objective, ...] = ("binary", "classes", "number")
    calibrated: bool = False
    """Whether its scores are probabilities as they stand."""
    readable: bool = False
    """Whether its best candidate is shown in the report even if it does not win."""
    cost: int = 1
    """Roughly how slow it is. Slow fits start first, so that no core waits at the end."""
