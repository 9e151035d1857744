"""Adds a plan's features to examples. Training and scoring both come through here."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_label, named, require_columns
from basketlift.features.constructed import with_constructed
from basketlift.features.examples import Tables
from basketlift.features.histories import with_histories
from basketlift.features.plan import FeaturePlan, GroupPlan
from basketlift.features.segments import with_segment
from basketlift.mart.lookups import look_up
from basketlift.models.inputs import Input
from basketlift.project.features import (
    Columns,
    Constructed,
    FromEvents,
    Lookup,
)


def with_features(examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
    """The examples with a column for each of the plan's inputs."""
    swept = {
        n: g for n, g in plan.groups.items() if isinstance(g.settings, FromEvents) and g.inputs
    }
    if swept:
        examples = with_histories(examples, swept, plan, tables)
    for name, group in plan.groups.items():
        if isinstance(group.settings, Columns):
            require_columns(examples, group.sources.values(), f"features.{name}")
            examples = examples.withColumns(
                {column: named(source) for column, source in group.sources.items()}
            )
        elif isinstance(group.settings, Lookup):
            examples = _looked_up(examples, name, group, tables(group.table), plan.dated)
    for name, group in plan.groups.items():
        if isinstance(group.settings, Constructed):
            examples = with_constructed(examples, name, group, plan)
        elif group.segmenter:
            examples = with_segment(examples, group.segmenter, plan.inputs, group.inputs[0].column)
    return examples


def as_inputs(examples: DataFrame, plan: FeaturePlan) -> list[Column]:
    """The inputs in the types that models read."""

    def typed(each: Input) -> Column:
        if each.kind == "category":
            return as_label(examples, each.column)
        return (
            named(each.column).try_cast("double") if each.kind == "number" else named(each.column)
        )

    return [typed(each).alias(each.column) for each in plan.inputs]


def _looked_up(
    examples: DataFrame, name: str, group: GroupPlan, table: DataFrame, dated: bool
) -> DataFrame:
    require_columns(table, group.sources.values(), f"features.{name}")
    key = {f"_wanted{position}": column for position, column in enumerate(group.key)}
    columns = key | group.sources | ({"_since": group.time} if group.time else {})
    joined = look_up(
        examples.drop(*group.sources),
        table.select(*(named(source).alias(column) for column, source in columns.items())),
        on=group.on,
        key=list(key),
        prefix=name,
        valid_from=group.time and "_since",
        at=F.col("_at") if dated else None,
        strictly_before=True,
    )
    return joined.drop("_matched", "_since")
