"""The winner on the test examples, which played no part in building or choosing it."""

from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.features.plan import FeaturePlan
from basketlift.learners.labelled import Labelled
from basketlift.metrics.evidence import Slice, slices
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.model import Model
from basketlift.training.evaluation import collect_outcomes, with_scores
from basketlift.training.sample import labelled

_SAMPLE_ROWS = 5000


class Tested(NamedTuple):
    outcomes: Outcomes
    slices: dict[str, list[Slice]]


def predictions_of(test: DataFrame, model: Model, plan: FeaturePlan) -> DataFrame:
    """One row per test example, with its key, label and score."""
    internal = [column for column in ("_unit", "_start", "_segment") if column in test.columns]
    keep = dict.fromkeys([*plan.key, *(["cutoff"] if plan.dated else []), "label", *internal])
    return with_scores(test, model, plan, list(keep))


def tested(predictions: DataFrame, plan: FeaturePlan, rows: int, by: str | None) -> Tested:
    """The outcomes, and the results within each cutoff and each level of the column `by`."""
    sides = {"cutoff": F.date_format("cutoff", "yyyy-MM-dd")} if plan.dated else {}
    sides |= {by: F.col("_segment")} if by else {}
    slicing = {f"_by{at}": column for at, column in enumerate(sides.values())}
    outcomes, beside = collect_outcomes(predictions.withColumns(slicing), plan, rows, list(slicing))
    found = {
        side: slices(outcomes, np.array(names), plan.task.measure_all)
        for side, names in zip(sides, beside.columns, strict=True)
    }
    return Tested(outcomes, found)


def some_of(test: DataFrame, plan: FeaturePlan) -> Labelled:
    """Enough test examples to measure importance, and to describe the inputs for monitoring."""
    return labelled(test.orderBy("_order").limit(_SAMPLE_ROWS).toArrow(), plan)
