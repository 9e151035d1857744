"""Examples as `results/examples` keeps them."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_label, require_columns
from basketlift.features.building import as_inputs
from basketlift.features.clock import micros
from basketlift.features.plan import FeaturePlan


def as_stored(rows: DataFrame, plan: FeaturePlan, by: str | None) -> DataFrame:
    """One row per example: its key, `label`, `split`, the inputs, and internal columns."""
    require_columns(rows, [by] if by else [], "validation.by")
    columns = {name: F.col(name) for name in plan.identifying}
    columns |= {"cutoff": F.col("_cutoff")} if plan.dated else {}
    columns |= {"label": F.col("_label"), "split": F.col("_split")}
    internal = {"_unit": F.col("_unit"), "_order": F.col("_order")}
    internal |= {name: F.col(name) for name in plan.task.truth[1:]}
    if plan.dated:
        internal |= {"_start": micros(F.col("_cutoff")), "_end": micros(F.col("_until"))}
    if by:
        internal["_segment"] = F.coalesce(as_label(rows, by), F.lit("(missing)"))
    return rows.select(
        *(column.alias(name) for name, column in columns.items()),
        *as_inputs(rows, plan),
        *(column.alias(name) for name, column in internal.items()),
    )
