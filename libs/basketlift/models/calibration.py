"""From a learner's scores to true probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from basketlift.models.rows import Array

FLOOR = 1e-4
"""Added to each side, so that a forest's unanimous vote has finite odds and keeps its rank."""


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
            return np.asarray(special.softmax(self.slope * np.log(scores + FLOOR), axis=1))
        return np.asarray(
            special.expit(
                self.slope * np.log((scores + FLOOR) / (1 - scores + FLOOR)) + self.offset
            )
        )


@dataclass(frozen=True)
class GainCalibration:
    """A rising line for each treatment's gains."""

    slopes: tuple[float, ...]
    offsets: tuple[float, ...]
    limit: float | None
    """No gain is larger either way: 1 for a response."""

    def apply(self, scores: Array) -> Array:
        gains = scores * np.array(self.slopes) + np.array(self.offsets)
        return np.asarray(gains if self.limit is None else gains.clip(-self.limit, self.limit))

    def followed_by(self, other: "GainCalibration") -> "GainCalibration":
        slopes = np.multiply(self.slopes, other.slopes)
        offsets = np.multiply(self.offsets, other.slopes) + other.offsets
        return GainCalibration(tuple(slopes.tolist()), tuple(offsets.tolist()), self.limit)
