"""The winner on the test examples, which played no part in building or choosing it."""

from datetime import date
from typing import NamedTuple

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from basketlift.features.plan import FeaturePlan
from basketlift.features.results import SplitCount
from basketlift.learners.labelled import Labelled
from basketlift.metrics.evidence import Slice, slices
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.model import Model
from basketlift.project.target import EventTarget
from basketlift.training.evaluation import collect_outcomes, with_scores
from basketlift.training.sample import labelled

_SAMPLE_ROWS = 5000


class Tested(NamedTuple):
    outcomes: Outcomes
    slices: dict[str, list[Slice]]
    campaign: Outcomes
    """Those that one mailing would choose from: no entity, and so no response, comes twice."""


def predictions_of(test: DataFrame, model: Model, plan: FeaturePlan) -> DataFrame:
    """One row per test example, with its key, label and score."""
    internal = [column for column in ("_unit", "_start", "_segment") if column in test.columns]
    keep = dict.fromkeys(
        [*plan.key, *(["cutoff"] if plan.dated else []), *plan.task.truth, *internal]
    )
    scored = with_scores(test, model, plan, list(keep))
    return scored.withColumn("arm", F.col("_arm")) if plan.arms else scored


def tested(predictions: DataFrame, plan: FeaturePlan, count: SplitCount, by: str | None) -> Tested:
    """The outcomes, and the results within each cutoff and each level of the column `by`."""
    sides = {"cutoff": F.date_format("cutoff", "yyyy-MM-dd")} if plan.dated else {}
    sides |= {by: F.col("_segment")} if by else {}
    slicing = {f"_by{at}": column for at, column in enumerate(sides.values())}
    marks = slicing | {"_campaign": _in_one_campaign(plan, count.last)}
    outcomes, beside = collect_outcomes(
        predictions.withColumns(marks), plan, count.examples, list(marks)
    )
    found = {
        side: slices(outcomes, np.array(beside[column]), plan.task.measure_all)
        for side, column in zip(sides, slicing, strict=True)
    }
    return Tested(outcomes, found, outcomes.take(np.array(beside["_campaign"], bool)))


def _in_one_campaign(plan: FeaturePlan, last: date | None) -> Column:
    """The last cutoff or, where rows have cutoffs of their own, each entity's last."""
    if isinstance(plan.target, EventTarget):
        return F.col("cutoff") == F.lit(last)
    if plan.dated and plan.target.entity:
        return F.col("_start") == F.max("_start").over(Window.partitionBy("_unit"))
    return F.lit(True)


def some_of(test: DataFrame, plan: FeaturePlan) -> Labelled:
    """Enough test examples to measure importance, and to describe the inputs for monitoring."""
    return labelled(test.orderBy("_order").limit(_SAMPLE_ROWS).toArrow(), plan)
