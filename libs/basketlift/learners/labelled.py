"""Examples in memory, with their outcomes."""

from dataclasses import dataclass, replace

import numpy as np

from basketlift.metrics.assignment import Assignment
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.inputs import Input, Objective
from basketlift.models.rows import Array, InputRows, take


@dataclass(frozen=True)
class Labelled:
    """Examples with outcomes. Many classes are numbered from 0."""

    inputs: tuple[Input, ...]
    rows: InputRows
    labels: Array
    units: Array
    """A hash of the entity and the seed, from which all random choices of rows are made."""
    objective: Objective
    classes: int = 2
    kept: Array | None = None
    """For each class, the share of its examples that these are; all if None."""
    assignment: Assignment | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: Array) -> "Labelled":
        return replace(
            self,
            rows=take(self.rows, positions),
            labels=self.labels[positions],
            units=self.units[positions],
            assignment=self.assignment and self.assignment.take(positions),
        )

    def outcomes(self, scores: Array, positions: Array | None = None) -> Outcomes:
        """The scores of all examples, or of those at these positions, beside their labels."""
        data = self if positions is None else replace(self, rows={}).take(positions)
        return Outcomes(data.labels, scores, data.weights, data.units, data.assignment)

    @property
    def targets(self) -> Array:
        """One column or, for many classes, a flag for each."""
        labels = self.labels[:, None]
        return labels == np.arange(self.classes) if self.objective == "classes" else labels

    @property
    def weights(self) -> Array:
        """How many examples each stands for."""
        return np.ones(len(self)) if self.kept is None else 1 / self.kept[self.labels]
