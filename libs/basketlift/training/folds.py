"""Which examples each fit learns from, and which it is judged on."""

from typing import NamedTuple

import numpy as np

from basketlift.errors import DataRefused
from basketlift.learners.labelled import Labelled
from basketlift.models.rows import Array, uniform_hash
from basketlift.project.target import Validation
from basketlift.words import counted


class Fold(NamedTuple):
    train: Array
    check: Array


def forward_folds(cutoffs: Array, untils: Array, starts: list[int]) -> list[Fold]:
    """Each block of cutoffs is judged by a model of the examples that had closed when it began."""
    stops = [*starts[1:], np.iinfo(np.int64).max]
    return [
        Fold(
            np.flatnonzero((untils <= start) & (cutoffs < start)),
            np.flatnonzero((cutoffs >= start) & (cutoffs < stop)),
        )
        for start, stop in zip(starts, stops, strict=True)
    ]


def overlapping_forward_folds(data: Labelled, cutoffs: Array, folds: list[Fold]) -> list[Fold]:
    """For cutoffs too close for any outcome to be known in between; none if there is just one.

    Of `folds` that keep entities apart, each learns from early cutoffs and is judged on later ones.
    The early ones hold half of the examples, and more where responses only began late.
    """
    starts = np.unique(cutoffs)[1:]
    if not len(starts):
        return []
    labels, counts = np.unique(data.labels, return_counts=True)
    unusual = cutoffs[data.labels != labels[counts.argmax()]]
    middle = max(np.median(cutoffs), np.median(unusual) if len(unusual) else cutoffs.min())
    is_late = cutoffs >= starts[min(np.searchsorted(starts, middle), len(starts) - 1)]
    forward = [Fold(train[~is_late[train]], check[is_late[check]]) for train, check in folds]
    return [f for f in forward if len(f.check) and len(np.unique(data.labels[f.train])) > 1]


def entity_folds(data: Labelled, validation: Validation, seed: int) -> list[Fold]:
    """Folds that keep each entity's examples together."""
    units, unit = np.unique(data.units, return_inverse=True)
    if len(units) < validation.folds:
        raise DataRefused(
            f"The training examples are of {counted(len(units), 'entity')}, too few for "
            f"{validation.folds} folds.",
            "Lower `validation.folds`, or check `target.entity`.",
        )
    if validation.method == "bootstrap":
        random = np.random.default_rng(seed)
        draws = (
            random.integers(len(units), size=len(units))
            for _ in range(validation.folds * validation.repeats)
        )
        counts = (np.bincount(drawn, minlength=len(units))[unit] for drawn in draws)
        return [
            Fold(np.repeat(np.arange(len(data)), times), np.flatnonzero(times == 0))
            for times in counts
        ]
    outcome: Array = np.bincount(unit, data.labels) / np.bincount(unit)
    if data.objective == "number":
        outcome = np.searchsorted(np.quantile(outcome, np.linspace(0, 1, 11)), outcome)
    if data.assignment:  # So that every fold has its share of each arm's responses.
        arm = np.bincount(unit, data.assignment.arms) / np.bincount(unit)
        outcome = outcome + arm * (outcome.max() + 1)
    folds = []
    for repeat in range(validation.repeats):
        # Entities are lined up by outcome, at random within it, and dealt out like cards.
        place = np.argsort(np.lexsort((uniform_hash(units, 100 + repeat), outcome)))[unit]
        if validation.method == "holdout":
            held = [np.floor((place + 1) * validation.share) > np.floor(place * validation.share)]
        else:
            held = [place % validation.folds == fold for fold in range(validation.folds)]
        folds += [Fold(np.flatnonzero(~check), np.flatnonzero(check)) for check in held]
    return folds
