"""Rows measured in bytes, since a limit on their number bounds nothing."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import (
    ArrayType,
    BinaryType,
    DataType,
    MapType,
    NumericType,
    StringType,
    StructType,
)

from basketlift.engine.columns import named, quoted

SAMPLE_BYTES = 128 << 20
_FIXED_BYTES = 8


def row_bytes(rows: DataFrame) -> Column:
    """About what each row takes in Arrow."""
    parts = [size for field in rows.schema for size in _sizes(quoted(field.name), field.dataType)]
    # A chain of additions would overflow the planner's stack on a wide table.
    sizes = F.expr(f"array({', '.join([str(_FIXED_BYTES * len(rows.columns)), *parts])})")
    return F.aggregate(
        sizes, F.lit(0).cast("long"), lambda total, size: total + F.nvl(size, F.lit(0))
    )


def narrow_row_bytes(rows: DataFrame) -> Column:
    """The same for a few columns, in a form that Spark compiles."""
    parts = [size for field in rows.schema for size in _sizes(quoted(field.name), field.dataType)]
    fixed = f"{_FIXED_BYTES * len(rows.columns)}L"
    return F.expr(" + ".join([fixed, *(f"nvl({part}, 0)" for part in parts)]))


def _sizes(column: str, kind: DataType) -> list[str]:
    if isinstance(kind, StringType | BinaryType):
        return [f"octet_length({column})"]
    if isinstance(kind, StructType):
        fields = {f"{column}.{quoted(field.name)}": field.dataType for field in kind}
        return [size for field in fields.items() for size in _sizes(*field)]
    if isinstance(kind, ArrayType) and isinstance(kind.elementType, NumericType):
        return [f"{_FIXED_BYTES} * array_size({column})"]
    return [f"octet_length(to_json({column}))"] if isinstance(kind, ArrayType | MapType) else []


def first_rows(rows: DataFrame, order: str, columns: Sequence[Column], limit: int) -> pa.Table:
    """The `columns` of the first rows: `limit` of them, or as many as fit a sample's bytes."""
    narrow = rows.select(*columns, named(order).alias("_place"))
    fitting = SAMPLE_BYTES // (_FIXED_BYTES * len(columns))
    first = narrow.orderBy("_place").limit(min(limit, fitting))
    so_far = Window.orderBy("_place").rowsBetween(Window.unboundedPreceding, Window.currentRow)
    measured = first.withColumn("_bytes", F.sum(row_bytes(first)).over(so_far))
    return measured.where(F.col("_bytes") <= SAMPLE_BYTES).drop("_place", "_bytes").toArrow()
