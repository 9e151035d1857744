"""Left joins to another table's key, at a point in time where that table has a history."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import DateType, IntegralType, TimestampNTZType, TimestampType

from basketlift.engine.columns import as_id, named, quoted


def look_up(
    rows: DataFrame,
    other: DataFrame,
    *,
    on: Sequence[str],
    key: Sequence[str],
    prefix: str,
    valid_from: str | None = None,
    at: Column | None = None,
    strictly_before: bool = False,
    same_day: bool = False,
) -> DataFrame:
    """One row per row, with the other table's columns and `_matched`.

    With `valid_from`, the other table has several rows a key. The one taken is the latest that
    had begun `at` the row's time, or the latest of all where rows have no time. Binary columns,
    such as photos, stay where they are. A row dated by day may be from late that day, so it is
    `strictly_before` no moment of it, unless `same_day`.
    """
    brought = [
        c for c, kind in other.dtypes if c not in (*key, "_file", "_row") and kind != "binary"
    ]
    names = brought_names(brought, rows.columns, prefix)
    left, right = zip(
        *(_comparable(rows, a, other, b) for a, b in zip(on, key, strict=True)), strict=True
    )
    helpers = {f"_key{position}": column for position, column in enumerate(right)}
    conditions = [column == F.col(helper) for column, helper in zip(left, helpers, strict=True)]
    if valid_from:
        helpers["_from"] = named(valid_from)
        helpers["_to"] = F.lead(named(valid_from)).over(
            Window.partitionBy(*right).orderBy(named(valid_from))
        )
        by_day = dict(other.dtypes)[valid_from] == "date"
        if at is not None and strictly_before and by_day and not same_day:
            at = at.cast("date")
        conditions.append(_is_valid(at, strictly_before))
    renamed = [f"{quoted(column)} AS {quoted(name)}" for column, name in names.items()]
    side = other.withColumns(helpers).selectExpr(*renamed, *helpers)
    joined = rows.join(side, reduce(and_, conditions), "left")
    return joined.withColumn("_matched", F.col("_key0").isNotNull()).drop(*helpers)


def brought_names(brought: Sequence[str], present: Iterable[str], prefix: str) -> dict[str, str]:
    """What each looked-up column is called beside those `present`."""
    names, taken = {}, {*present}
    for column in brought:
        names[column] = column
        while names[column] in taken or (names[column] != column and names[column] in brought):
            names[column] = f"{prefix}_{names[column]}"
        taken.add(names[column])
    return names


def _is_valid(at: Column | None, strictly_before: bool) -> Column:
    start, end = F.col("_from"), F.col("_to")
    if at is None:
        return end.isNull()
    if strictly_before:
        return (start < at) & (end.isNull() | (end >= at))
    return (start <= at) & (end.isNull() | (end > at))


def _comparable(rows: DataFrame, own: str, other: DataFrame, key: str) -> tuple[Column, Column]:
    """Ids of different types are compared as text, unless Spark's own comparison is exact."""
    left, right = rows.schema[own].dataType, other.schema[key].dataType
    kinds = (IntegralType, DateType | TimestampType | TimestampNTZType)
    alike = any(isinstance(left, kind) and isinstance(right, kind) for kind in kinds)
    if left == right or alike:
        return named(own), named(key)
    return as_id(rows, own), as_id(other, key)
