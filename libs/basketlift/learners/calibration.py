"""From a learner's scores to true probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from basketlift.models.rows import Array

_FLOOR = 1e-4
"""Added to each side, so that a forest's unanimous vote has finite odds and keeps its rank."""
_LEAST_SLOPE = 0.02


def without_emphasis(scores: Array, emphasis: Array | None) -> Array:
    """Undoes weighting or undersampling, which multiply each class's odds by a known factor."""
    if emphasis is None:
        return scores
    both = scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])
    corrected = both / emphasis / (both / emphasis).sum(1, keepdims=True)
    return np.asarray(corrected if scores.ndim == 2 else corrected[:, 1])


@dataclass(frozen=True)
class Calibration:
    """A straight line in log odds, which changes no ranking. For many classes it has no offset."""

    slope: float
    offset: float

    def apply(self, scores: Array) -> Array:
        if scores.ndim == 2:
            return np.asarray(special.softmax(self.slope * np.log(scores + _FLOOR), axis=1))
        return np.asarray(
            special.expit(
                self.slope * np.log((scores + _FLOOR) / (1 - scores + _FLOOR)) + self.offset
            )
        )


def calibrate(scores: Array, labels: Array, weights: Array) -> Calibration:
    """Fitted on scores of examples that the models had not seen."""

    def loss(line: Array) -> float:
        fitted = Calibration(*line).apply(scores)
        right = (
            fitted[np.arange(len(labels)), labels]
            if scores.ndim == 2
            else np.where(labels, fitted, 1 - fitted)
        )
        # The faint pull towards a slope of 1 keeps it finite where the classes are separated.
        return float((-weights @ np.log(right + 1e-15) + np.log(line[0]) ** 2) / weights.sum())

    return Calibration(
        *optimize.minimize(loss, [1.0, 0.0], bounds=[(_LEAST_SLOPE, 50), (-20, 20)]).x
    )
