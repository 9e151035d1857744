"""What entities went on to do, whether or not they would have been eligible as examples."""

from collections.abc import Mapping
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import users_sql
from basketlift.engine.connect import analysed
from basketlift.features.event_targets import event_outcomes
from basketlift.features.plan import FeaturePlan
from basketlift.project.periods import Duration
from basketlift.project.target import EventTarget

_NO_HISTORY = {"active": Duration.parse("0d"), "had": None, "had_not": None}


def labels_at(events: DataFrame, plan: FeaturePlan, cutoffs: list[date]) -> DataFrame:
    """One row per cutoff and entity with any event in its horizon, with the key and `_label`."""
    return event_outcomes(events, _asking(plan, _NO_HISTORY), cutoffs)


def amounts(
    table: DataFrame, plan: FeaturePlan, sql: str, cutoffs: list[date], place: str
) -> DataFrame:
    """The key, and as `_label` an expression on the target's row, or its total over the horizon."""
    amount = F.nanvl(F.expr(sql).cast("double"), F.lit(None))
    with users_sql(place):
        rows = analysed(table.withColumn("_amount", amount))
    if not isinstance(plan.target, EventTarget):
        return rows.select(*plan.key, F.col("_amount").alias("_label"))
    total = {"any": None, "none": None, "rule": None, "sum": "_amount"}
    return labels_at(rows, _asking(plan, total), cutoffs).select(*plan.key, "_label")


def response_amounts(
    table: DataFrame, plan: FeaturePlan, sql: str, cutoffs: list[date]
) -> DataFrame:
    """As `amounts`, of only the events that are responses."""
    if isinstance(plan.target, EventTarget) and plan.target.any:
        table = table.where(plan.target.any)
    return amounts(table, plan, sql, cutoffs, "profit.response_value.estimate")


def _asking(plan: FeaturePlan, changes: Mapping[str, object]) -> FeaturePlan:
    return plan.model_copy(update={"target": plan.target.model_copy(update=changes)})
