"""Inputs that users write as SQL over an example's columns and other features."""

import re

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.columns import users_sql
from basketlift.errors import ProjectError
from basketlift.features.plan import FeaturePlan, GroupPlan
from basketlift.features.screening import kind_of
from basketlift.inputs import Input
from basketlift.project.features import Constructed
from basketlift.project.target import ColumnTarget

_STRICT = "spark.sql.ansi.enabled"


def with_constructed(
    examples: DataFrame, name: str, group: GroupPlan, plan: FeaturePlan
) -> DataFrame:
    """Also fills in the group's inputs, whose kinds only the SQL can tell."""
    assert isinstance(group.settings, Constructed)
    target, settings = plan.target, examples.sparkSession.conf
    hidden = [*target.exclude, *(column for column in examples.columns if column.startswith("_"))]
    if isinstance(target, ColumnTarget):
        hidden += [target.column, str(target.until)]
    was_strict, inputs = settings.get(_STRICT), []
    # A ratio with nothing below the line is missing, rather than the end of the run.
    settings.set(_STRICT, "false")
    try:
        for column, sql in group.settings.sql.items():
            place = f"features.{name}.sql.{column}"
            if (
                column in (*examples.columns, "label", "split", "cutoff", "score")
                and not group.inputs
            ):
                raise ProjectError(f"{place}: that name is taken.", "Choose another.")
            with users_sql(place):
                alone = examples.drop(*hidden).select(F.expr(sql).alias(column))
            step = alone._jdf.queryExecution().analyzed()
            if step.nodeName() != "Project" or re.search(
                r"(?i)\bover\s*\(|\bselect\b|\bexplode", sql
            ):
                raise ProjectError(
                    f"{place} reads other rows, and so could see the future.", "Use a rollup."
                )
            if (kind := kind_of(alone, column)) is None:
                raise ProjectError(
                    f"{place} is neither a number nor text.", "Use `datediff` or `month` on dates."
                )
            examples = examples.withColumn(column, F.expr(sql))
            inputs.append(Input(column=column, group=name, title=column, kind=kind))
    finally:
        settings.set(_STRICT, was_strict or "true")
    group.inputs = group.inputs or inputs
    return examples
