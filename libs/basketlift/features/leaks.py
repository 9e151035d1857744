"""What in the finished examples suggests a leak."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.features.kinds.contract import Use
from basketlift.features.plan import FeaturePlan
from basketlift.models.inputs import Input


def suspected_leaks(
    stored: DataFrame, plan: FeaturePlan, undated_columns: Mapping[str, str]
) -> Iterator[str]:
    """`undated_columns` are those that the target's table looks up in tables without a `time`."""
    groups = {name: group for name, group in plan.groups.items() if group.inputs}
    shares = [
        F.avg(reduce(or_, map(_is_filled, g.inputs)).cast("int")).alias(f"_{n}")
        for n, g in groups.items()
    ]
    filled = {row["split"]: row for row in stored.groupBy("split").agg(*shares).collect()}
    for name, group in groups.items():
        train, test = filled["train"][f"_{name}"], filled["test"][f"_{name}"]
        if test > 0.05 and train < test / 10:
            yield (
                f"group {name} is filled in {test:.0%} of test examples but {train:.0%} of "
                "training examples: its data may start late, or have been added afterwards"
            )
        shown = [read for read in group.reads(plan) if read.use is Use.SHOWN and read.input]
        undated = [
            read.column
            for read in shown
            if (
                read.column in undated_columns
                if read.table == plan.table
                else not getattr(group, "time", None)
            )
        ]
        if plan.dated and undated:
            yield (
                f"group {name} takes {', '.join(undated)} from a table without a `time`, so "
                "it sees today's values at every cutoff: exclude any that changed since, "
                "such as lifetime totals"
            )


def _is_filled(each: Input) -> Column:
    if each.kind == "sparse":
        return F.size(named(each.column)["indices"]) > 0
    value = named(each.column)
    return (F.nullif(value, F.lit(0.0)) if each.point_in_time else value).isNotNull()
