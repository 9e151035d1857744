"""Fits the correction from a learner's scores to true probabilities, or to true gains."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.uplift import centred
from basketlift.models.calibration import Calibration, GainCalibration
from basketlift.models.rows import Array

_LEAST_SLOPE = 0.02
_GAIN_SLOPES = 0.001, 3.0
"""Gains that hardly vary in the folds may vary more in the final fit, so none is stretched far."""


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


def calibrate_gains(folds: Sequence[Outcomes], limit: float | None) -> GainCalibration:
    """The best straight line from each treatment's scores to its effects.

    Slopes are fitted within folds: where a fold's effect is high, that of its training rows is low.
    """
    covariance = variance = np.zeros(folds[0].scores.shape[1])
    for fold in folds:
        scores, effects = centred(fold, fold.weights)
        covariance = covariance + np.nan_to_num(fold.weights @ (scores * effects))
        variance = variance + fold.weights @ scores**2
    slopes = (covariance / np.where(variance > 0, variance, np.inf)).clip(*_GAIN_SLOPES)
    whole = Outcomes.joined(folds)
    offsets = np.average(whole.effects - slopes * whole.scores, 0, whole.weights)
    return GainCalibration(tuple(slopes.tolist()), tuple(offsets.tolist()), limit)
