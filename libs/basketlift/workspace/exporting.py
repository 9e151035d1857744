"""A workspace table's rows in the order of an export, by Spark."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine import payloads
from basketlift.engine.columns import condition
from basketlift.engine.frames import arrow_schema
from basketlift.engine.sizes import row_bytes
from basketlift.workspace.export_files import Outgoing, write_file
from basketlift.workspace.export_order import order_of, shown

_PARTITION_BYTES = 32 << 20


def export(rows: DataFrame, name: str, file: Path, where: str | None) -> int:
    """Returns the number of rows."""
    rows = rows.where(condition(rows, where, "--where")) if where else rows
    count, size = rows.agg(F.count("*"), F.sum(row_bytes(rows))).collect()[0]
    directions = {"ascending": F.asc, "descending": F.desc}
    order = [directions[way](column) for column, way in order_of(name, rows.columns)]
    order.append(F.asc("_stored"))
    # A partition comes to the driver whole.
    parts = 1 + (size or 0) // _PARTITION_BYTES
    numbered = rows.withColumn("_stored", F.monotonically_increasing_id())
    rows = numbered.repartitionByRange(parts, *order).sortWithinPartitions(*order)
    rows = rows.drop(*set(rows.columns).difference(shown(rows.columns)))
    write_file(file, name, Outgoing(arrow_schema(rows.schema), _batches(rows), count))
    return count


def one_list(scores: DataFrame, where: str | None) -> tuple[DataFrame, str]:
    """The latest date's scores, or nobody would be on a list just once; and their date in words."""
    if where is None or not re.search(r"\bas_of\b", where, re.IGNORECASE):
        latest = scores.agg(F.max("as_of")).collect()[0][0]
        return scores.where(F.col("as_of") == latest), f" as of {latest}"
    matched = F.bool_or(condition(scores, where, "--where"))
    days = dict(
        sorted(map(tuple, scores.groupBy(F.col("as_of").cast("string")).agg(matched).collect()))
    )
    if chosen := [day for day in days if days[day]]:
        return scores, f" as of {chosen[0]}" + (f" to {chosen[-1]}" if chosen[1:] else "")
    return scores, f"; the latest dates with scores are {', '.join(list(days)[-5:])}"


def _batches(rows: DataFrame) -> Iterator[pa.RecordBatch]:
    """In order, and one partition in memory at a time."""
    for (payload,) in rows.mapInArrow(
        lambda batches: map(payloads.wrap, batches), payloads.SCHEMA
    ).toLocalIterator():
        yield payloads.opened(payload)
