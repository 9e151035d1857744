"""Which training rows a model learns from, and how much each counts."""

from dataclasses import dataclass

import numpy as np

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.numbers import outlier_bounds
from basketlift.models.rows import Array, uniform_hash
from basketlift.project.training import Preparation, Sample


@dataclass(frozen=True)
class Chosen:
    data: Labelled
    weights: Array | None
    emphasis: Array | None
    """For each class, the factor by which the learner sees it overstated."""


def choose_rows(data: Labelled, settings: Preparation) -> Chosen:
    keep = np.ones(len(data), bool)
    for each in data.inputs:
        treatment = settings.of(each.column)
        if each.kind == "number" and treatment.outliers == "remove":
            low, high = outlier_bounds(data.rows[each.column], treatment.deviations)
            keep &= ~((data.rows[each.column] < low) | (data.rows[each.column] > high))
    if settings.sample:
        keep &= _sampled(data, settings.sample)
    data = data if keep.all() else data.take(np.flatnonzero(keep))
    if data.assignment:  # A gain is no probability, whose odds could be put right afterwards.
        return Chosen(data, data.weights, None)
    if not settings.balance or data.objective == "number":
        return Chosen(data, None, data.kept)
    counts = np.maximum(np.bincount(data.labels, minlength=data.classes), 1)
    factors = counts[np.unique(data.labels)].min() / counts
    emphasis = factors * (1 if data.kept is None else data.kept)
    if settings.balance == "weights":
        return Chosen(data, factors[data.labels] / factors[data.labels].mean(), emphasis)
    return Chosen(data.take(np.flatnonzero(_exact_shares(data, factors, 3))), None, emphasis)


def _sampled(data: Labelled, sample: Sample) -> Array:
    if sample.stratified and data.objective != "number":
        return _exact_shares(data, np.full(data.classes, sample.share), 2)
    return uniform_hash(data.units, 2) < sample.share


def _exact_shares(data: Labelled, shares: Array, salt: int) -> Array:
    keep, order = (
        np.zeros(len(data), bool),
        np.argsort(uniform_hash(data.units, salt), kind="stable"),
    )
    for label, share in enumerate(shares):
        members = order[data.labels[order] == label]
        keep[members[: max(1, round(share * len(members)))]] = True
    return keep
