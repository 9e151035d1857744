"""Counts of the finished examples, and what in them suggests a leak or makes training pointless."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.errors import DataRefused
from basketlift.features.plan import FeaturePlan
from basketlift.models.inputs import Input
from basketlift.project.features import Columns, Lookup

SPLITS = ("train", "test", "purged", "open")
_FEWEST = {"train": 10, "test": 2}
_FEWEST_OF_A_CLASS = {"train": 5, "test": 1}
_REMEDY = "Change `validation.test`, add cutoffs or data, or widen what counts as positive."

Census = dict[str, dict[str, Any]]


def count_splits(examples: DataFrame, plan: FeaturePlan) -> Census:
    """For each split: examples, positives, and the first and last cutoff."""
    counts = {"examples": F.count("*")}
    if plan.task == "binary":
        counts["positives"] = F.coalesce(F.sum("_label"), F.lit(0))
    if plan.dated:
        counts |= {
            "first": F.min("_cutoff").cast("date").cast("string"),
            "last": F.max("_cutoff").cast("date").cast("string"),
        }
    rows = (
        examples.groupBy("_split")
        .agg(*(count.alias(name) for name, count in counts.items()))
        .collect()
    )
    found = {row["_split"]: {name: row[name] for name in counts} for row in rows}
    return {split: found.get(split, dict.fromkeys(counts) | {"examples": 0}) for split in SPLITS}


def require_enough(census: Census, test_rule: str) -> None:
    sizes = ", ".join(f"{counts['examples']:,} {split}" for split, counts in census.items())
    for split, fewest in _FEWEST.items():
        examples, positives = census[split]["examples"], census[split].get("positives")
        if examples < fewest:
            raise DataRefused(
                f"Too few examples to {split} on: {sizes}. The test is {test_rule}.", _REMEDY
            )
        if (
            positives is not None
            and min(positives, examples - positives) < _FEWEST_OF_A_CLASS[split]
        ):
            raise DataRefused(
                f"Of the {examples:,} examples to {split} on, {positives:,} are positive; "
                f"each class needs at least {_FEWEST_OF_A_CLASS[split]}.",
                _REMEDY,
            )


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
        undated = []
        if isinstance(group.settings, Lookup) and not group.time:
            undated = list(group.sources)
        elif isinstance(group.settings, Columns):
            undated = [column for column in group.sources.values() if column in undated_columns]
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
