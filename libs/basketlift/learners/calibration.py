"""Fits the correction from a learner's scores to true probabilities."""

import numpy as np
from scipy import optimize

from basketlift.models.calibration import Calibration
from basketlift.models.rows import Array

_LEAST_SLOPE = 0.02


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

    slope, offset = optimize.minimize(loss, [1.0, 0.0], bounds=[(_LEAST_SLOPE, 50), (-20, 20)]).x
    return Calibration(float(slope), float(offset))
