"""Whether an experiment's arms look drawn at random. If not, their difference is no effect."""

from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame

from basketlift.errors import DataRefused
from basketlift.features.guard.merits import codes_of
from basketlift.features.plan import FeaturePlan
from basketlift.learners.families import FAMILIES
from basketlift.learners.fitting import Prepared
from basketlift.learners.labelled import Labelled
from basketlift.learners.uplift import in_first_half, predicted_by_others
from basketlift.metrics.balance import imbalance_p
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.rows import Array
from basketlift.project.target import ColumnTarget
from basketlift.project.training import Preparation
from basketlift.training.results import Randomness
from basketlift.training.sample import collect_sample
from basketlift.words import counted

_REFUSED = 0.001
"""So many truly random experiments are refused."""
_MOST_ROWS, _FEWEST_IN_AN_ARM, _MOST_UNCOMPARED = 200_000, 20, 0.2
_RANGES, _MOST_LEVELS, _NAMED = 8, 200, 3


def check_randomness(closed: DataFrame, plan: FeaturePlan, seed: int) -> Randomness | None:
    """None unless the arms are a column's. Campaigns draw their own control groups at random."""
    if not (plan.arms and isinstance(plan.target, ColumnTarget)):
        return None
    sample = collect_sample(closed, plan, _MOST_ROWS, stratified=False)
    return require_random(sample.data, sample.cutoffs, plan.arms, seed)


def require_random(
    data: Labelled, cutoffs: Array | None, arms: tuple[str, ...], seed: int
) -> Randomness:
    _require_comparable(data, arms)
    # An entity may have been given its arm once for all its rows.
    once = np.unique(data.units, return_index=True)[1]
    data = data.take(once)
    assert data.assignment
    columns = {each.title: data.rows[each.column] for each in data.inputs if each.kind != "sparse"}
    columns |= {} if cutoffs is None else {"the cutoff": cutoffs[once].astype(float)}
    alone = {
        title: imbalance_p(_levels(values), data.assignment) * len(columns)
        for title, values in columns.items()
    }
    found = {title: min(1.0, 2 * p) for title, p in alone.items()}
    if min(found.values(), default=1.0) >= _REFUSED:
        found["the inputs taken together"] = min(1.0, 2 * _all_together(data, seed))
    unlikeliest = sorted(found, key=found.__getitem__)
    if uneven := [title for title in unlikeliest if found[title] < _REFUSED]:
        more = f" and {len(uneven) - _NAMED} more" if uneven[_NAMED:] else ""
        raise DataRefused(
            f"target.uplift: the arms were not drawn at random. They differ in "
            f"{', '.join(uneven[:_NAMED])}{more}, more than chance would make them once in "
            f"{1 / _REFUSED:,.0f} experiments. So no difference in their outcomes can be put down "
            "to the contact.",
            "If such a column was recorded after the contact, name it in `target.exclude`. If the "
            "arms were drawn within groups, in different shares, name those in `uplift.within`. "
            "Else keep only the rows that were drawn at random, or draw a `campaign`.",
        )
    return Randomness(inputs=len(data.inputs), least_even=unlikeliest[0], p=found[unlikeliest[0]])


def is_an_experiment(outcomes: Outcomes) -> bool:
    """Whether scored examples have every arm, and their arms were not chosen by their scores."""
    assignment = outcomes.assignment
    assert assignment
    compared = assignment.balanced(outcomes.weights) > 0
    if assignment.totals(compared.astype(float)).sum(0).min() < _FEWEST_IN_AN_ARM:
        return False
    return imbalance_p(_levels(outcomes.best_scores), assignment) >= _REFUSED


def _require_comparable(data: Labelled, arms: tuple[str, ...]) -> None:
    assert data.assignment
    for name, size in zip(arms, data.assignment.totals(np.ones(len(data))).sum(0), strict=True):
        if size < _FEWEST_IN_AN_ARM:
            raise DataRefused(
                f"target.uplift: the arm '{name}' has {counted(size, 'example')}, and needs "
                f"{_FEWEST_IN_AN_ARM}.",
                "If it is a misspelling, `map` it; else leave it out with the table's `where`.",
            )
    uncompared = np.mean(data.assignment.balanced(np.ones(len(data))) == 0)
    if uncompared > _MOST_UNCOMPARED:
        raise DataRefused(
            f"target.uplift.within: {uncompared:.0%} of the examples are in groups that lack an "
            "arm, so there is nobody to compare them with.",
            "Name coarser groups, or leave those rows out with the table's `where`.",
        )


def _levels(values: Array) -> Array:
    """Few enough that a trend over them stands out."""
    codes = codes_of(values)
    sizes = np.bincount(codes)
    if not isinstance(values, np.ndarray):
        return np.minimum(np.argsort(np.argsort(-sizes)), _MOST_LEVELS)[codes]
    middles = (np.cumsum(sizes) - sizes / 2) / len(codes)
    return np.where(codes == 0, _RANGES, (middles * _RANGES).astype(int)[codes])


def _all_together(data: Labelled, seed: int) -> float:
    """Whether a booster of half the entities can tell the others' arms."""
    assert data.assignment
    assignment, found = data.assignment, []
    problem = Prepared.of(data, Preparation(), FAMILIES["boosting"].style, seed).problem
    held = np.flatnonzero(in_first_half(data.units))
    for arm in range(int(assignment.arm_count == 2), assignment.arm_count):
        is_in = replace(problem, y=(assignment.arms == arm).astype(int), objective="binary")
        found.append(imbalance_p(_levels(predicted_by_others(is_in)[held]), assignment.take(held)))
    return min(found) * len(found)
