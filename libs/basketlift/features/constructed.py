"""Inputs that users write as SQL over an example's columns and other features."""

import re

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import users_sql
from basketlift.engine.settings import STRICT_SQL, temporarily
from basketlift.errors import ProjectError
from basketlift.features.plan import RESERVED, FeaturePlan, GroupPlan
from basketlift.features.screening import kind_of
from basketlift.models.inputs import Input
from basketlift.project.features import Constructed
from basketlift.project.target import ColumnTarget

_OTHER_ROWS = re.compile(r"\bover\s*\(|\bselect\b|\bexplode", re.IGNORECASE)


def with_constructed(
    examples: DataFrame, name: str, group: GroupPlan, plan: FeaturePlan
) -> DataFrame:
    """Also fills in the group's inputs, whose kinds only the SQL can tell."""
    assert isinstance(group.settings, Constructed)
    target, inputs = plan.target, []
    hidden = [*target.exclude, *(column for column in examples.columns if column.startswith("_"))]
    if isinstance(target, ColumnTarget):
        hidden += [target.column, str(target.until)]
    # A ratio with nothing below the line is missing, rather than the end of the run.
    with temporarily(examples.sparkSession, {STRICT_SQL: "false"}):
        for column, sql in group.settings.sql.items():
            place = f"features.{name}.sql.{column}"
            if column in (*examples.columns, *RESERVED) and not group.inputs:
                raise ProjectError(f"{place}: that name is taken.", "Choose another.")
            kind = _kind(examples.drop(*hidden), sql, place)
            examples = examples.withColumn(column, F.expr(sql))
            inputs.append(Input(column=column, group=name, title=column, kind=kind))
    group.inputs = group.inputs or inputs
    return examples


def _kind(visible: DataFrame, sql: str, place: str) -> str:
    with users_sql(place):
        alone = visible.select(F.expr(sql).alias("value"))
    if alone._jdf.queryExecution().analyzed().nodeName() != "Project" or _OTHER_ROWS.search(sql):
        raise ProjectError(
            f"{place} reads other rows, and so could see the future.", "Use a rollup."
        )
    if (kind := kind_of(alone, "value")) is None:
        raise ProjectError(
            f"{place} is neither a number nor text.", "Use `datediff` or `month` on dates."
        )
    return kind
