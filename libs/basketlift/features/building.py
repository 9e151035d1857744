"""Adds a plan's features to examples. Training and scoring both come through here."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_label, quoted
from basketlift.features.kinds.contract import Step, Tables
from basketlift.features.plan import FeaturePlan
from basketlift.models.inputs import Input


def with_features(examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
    """The examples with a column for each of the plan's inputs."""
    for step in Step:
        if groups := [g for g in plan.groups.values() if g.step == step and g.inputs]:
            examples = groups[0].build_step(groups, examples, plan, tables)
    return examples


def as_inputs(examples: DataFrame, plan: FeaturePlan) -> list[Column]:
    """The inputs in the types that models read."""

    def typed(each: Input) -> Column:
        if each.kind == "category":
            return as_label(examples, each.column).alias(each.column)
        name = quoted(each.column)
        return F.expr(f"try_cast({name} AS DOUBLE) AS {name}" if each.kind == "number" else name)

    return [typed(each) for each in plan.inputs]
