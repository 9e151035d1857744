"""Networks: hidden units, and linear terms of them."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from basketlift.models.arrays import Stored
from basketlift.models.forms.contract import Predictor
from basketlift.models.forms.linear import Linear
from basketlift.models.rows import Array, Matrix


@dataclass(frozen=True)
class Network(Predictor):
    """Layers of rectified linear units, in the precision of their weights."""

    weights: list[Stored]
    biases: list[Stored]
    output: Linear
    scale: tuple[float, float] | None = None
    """The centre and spread of a number that was learnt as a z-score."""
    form: Literal["network"] = field(default="network", kw_only=True)

    def predict(self, x: Matrix) -> Array:
        for weights, biases in zip(self.weights, self.biases, strict=True):
            x = np.maximum(x @ weights + biases, 0)
        scores = self.output.predict(x)
        if self.scale is None:
            return scores
        centre, spread = self.scale
        return np.asarray(scores.astype(x.dtype) * spread + centre, float)

    def reach(self, width: int) -> Array:
        return np.asarray(np.linalg.norm(self.weights[0], axis=1))


@dataclass(frozen=True)
class RadialBasis(Predictor):
    """Each unit is exp(-gamma x the squared distance from its centre)."""

    centres: Stored
    gamma: float
    output: Linear
    form: Literal["radial_basis"] = field(default="radial_basis", kw_only=True)

    def predict(self, x: Matrix) -> Array:
        x = np.asarray(x, float)
        distances = np.einsum("ij,ij->i", x, x)[:, None] - 2 * x @ self.centres.T
        distances += (self.centres**2).sum(1)
        return self.output.predict(np.exp(-self.gamma * np.maximum(distances, 0)))
