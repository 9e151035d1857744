"""What DataFrames can do only through Spark's private modules, or only in some versions."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

_GLOB_CHARACTERS = str.maketrans({char: f"\\{char}" for char in "\\*?[]{}"})


def parquet_rows(spark: SparkSession, files: Iterable[Path], schema: StructType) -> DataFrame:
    """The rows of exactly these files. A column that one lacks is null there."""
    paths = [str(file).translate(_GLOB_CHARACTERS) for file in files]
    return spark.read.schema(schema).parquet(*paths)


def is_repeatable(rows: DataFrame) -> bool:
    """False where the query draws random numbers, or the like."""
    return bool(rows._jdf.queryExecution().analyzed().deterministic())


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema)


def arrow_schema(schema: StructType) -> pa.Schema:
    """Instants are in UTC."""
    return to_arrow_schema(schema, timezone="UTC")


def partitioned_by_number(rows: DataFrame, partitions: int, number: Column) -> DataFrame:
    """Each row in the partition of its number. A hash would leave some empty and double others."""
    return rows.repartitionById(partitions, number.cast("int"))
