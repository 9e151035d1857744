"""A workspace table's rows in the order of an export, by Spark."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DoubleType, FloatType, MapType, StructType

from basketlift.engine import payloads
from basketlift.engine.columns import condition, named, only, sql_on_data
from basketlift.engine.frames import arrow_schema
from basketlift.engine.sizes import row_bytes
from basketlift.errors import DataRefused, ProjectError
from basketlift.workspace.export_files import Outgoing, write_file
from basketlift.workspace.export_order import AS_USUAL, Arrangement

NESTED = ArrayType | MapType | StructType
_PARTITION_BYTES = 32 << 20


class Arranged(NamedTuple):
    rows: DataFrame
    """In order, and in partitions that each fit the driver."""
    total: int

    def outgoing(self) -> Outgoing:
        return Outgoing(arrow_schema(self.rows.schema), _batches(self.rows), self.total)


def export(
    rows: DataFrame, name: str, file: Path, where: str | None, arrangement: Arrangement = AS_USUAL
) -> int:
    """Returns the number of rows."""
    chosen = arranged(rows, name, where, arrangement)
    write_file(file, name, chosen.outgoing())
    return chosen.total


def arranged(rows: DataFrame, name: str, where: str | None, arrangement: Arrangement) -> Arranged:
    nested = [field.name for field in rows.schema if isinstance(field.dataType, NESTED)]
    shown, keys = arrangement.shown(rows.columns), arrangement.order(name, rows.columns, nested)
    rows = rows.where(condition(rows, where, "--where")) if where else rows
    rows = only(rows, dict.fromkeys([*shown, *dict(keys)]))
    with _judging_the_condition():
        count, size = rows.agg(F.count("*"), F.sum(row_bytes(rows))).collect()[0]
    order = [*(_sort_key(rows, column, way) for column, way in keys), F.asc("_stored")]
    parts = 1 + (size or 0) // _PARTITION_BYTES
    numbered = rows.withColumn("_stored", F.monotonically_increasing_id())
    ordered = numbered.repartitionByRange(parts, *order).sortWithinPartitions(*order)
    return Arranged(only(ordered, shown), count)


def one_list(scores: DataFrame, where: str | None) -> tuple[DataFrame, str]:
    """The latest date's scores, or nobody would be on a list just once; and their date in words."""
    if where is None or not re.search(r"\bas_of\b", where, re.IGNORECASE):
        latest = scores.agg(F.max("as_of")).collect()[0][0]
        return scores.where(F.col("as_of") == latest), f" as of {latest}"
    marked = scores.withColumn("_wanted", condition(scores, where, "--where"))
    by_day = marked.groupBy(F.col("as_of").cast("string")).agg(F.bool_or("_wanted"))
    with _judging_the_condition():
        days = dict(sorted(map(tuple, by_day.collect())))
    if chosen := [day for day in days if days[day]]:
        return scores, f" as of {chosen[0]}" + (f" to {chosen[-1]}" if chosen[1:] else "")
    return scores, f"; the latest dates with scores are {', '.join(list(days)[-5:])}"


@contextmanager
def _judging_the_condition() -> Iterator[None]:
    """Some mistakes, such as `rank = 'best'`, show only on the rows."""
    try:
        with sql_on_data():
            yield
    except DataRefused as refusal:
        raise ProjectError(f"--where: {refusal.cause}", "Correct the condition.") from None


def _sort_key(rows: DataFrame, name: str, way: str) -> Column:
    """Missing values come last either way, and NaN is one of them."""
    column = named(name)
    if isinstance(rows.schema[name].dataType, DoubleType | FloatType):
        column = F.nanvl(column, F.lit(None))
    return column.desc_nulls_last() if way == "descending" else column.asc_nulls_last()


def _batches(rows: DataFrame) -> Iterator[pa.RecordBatch]:
    """In order, and one partition in memory at a time."""
    for (payload,) in rows.mapInArrow(
        lambda batches: map(payloads.wrap, batches), payloads.SCHEMA
    ).toLocalIterator():
        yield payloads.opened(payload)
