"""What is most recent among dated examples. Thresholds and calibration rest on it."""

import numpy as np

from basketlift.learners.labelled import Labelled
from basketlift.models.rows import Array, uniform_hash
from basketlift.training.folds import Fold

_ENOUGH = 200
"""Examples outside the commonest class, which put a rate within some 15%."""
_ENTITY_FOLDS, _FEWEST = 3, 30


def latest_holding(cutoffs: Array, counts: Array, enough: int) -> Array:
    """Marks the fewest latest cutoffs whose `counts` add up to `enough`, or all if none do."""
    latest_first = np.argsort(cutoffs)[::-1]
    last_needed = np.searchsorted(np.cumsum(counts[latest_first])[:-1], enough)
    return np.asarray(cutoffs >= cutoffs[latest_first[last_needed]])


def most_recent(cutoffs: Array, labels: Array) -> Array:
    """Marks the fewest latest cutoffs that hold enough responses, or half of all there are."""
    is_telling = _is_telling(labels)
    return latest_holding(cutoffs, is_telling, min(_ENOUGH, is_telling.sum() // 2 + 1))


def _is_telling(labels: Array) -> Array:
    values, sizes = np.unique(labels, return_counts=True)
    return np.asarray(labels != values[sizes.argmax()])


def recent_folds(data: Labelled, cutoffs: Array) -> list[Fold]:
    """Each judges the recent examples of some entities, by a model of all other entities.

    Like the final model, and unlike the tested one, such a model knows the latest period. There
    are none if recent responses are too few to calibrate on.
    """
    recent = most_recent(cutoffs, data.labels)
    if _is_telling(data.labels[recent]).sum() < _FEWEST:
        return []
    parts = (uniform_hash(data.units, 7) * _ENTITY_FOLDS).astype(int)
    folds = [
        Fold(np.flatnonzero(parts != part), np.flatnonzero((parts == part) & recent))
        for part in range(_ENTITY_FOLDS)
    ]
    return [fold for fold in folds if len(fold.check)]
