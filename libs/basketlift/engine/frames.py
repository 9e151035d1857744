"""What DataFrames can do only through Spark's private modules, or only in some versions."""

from collections.abc import Iterable
from inspect import signature
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from basketlift.engine.connect import is_connect

_GLOB_CHARACTERS = str.maketrans({char: f"\\{char}" for char in "\\*?[]{}"})
# Before Spark 4.2, there is no zone but UTC.
_TAKES_A_ZONE = "timezone" in signature(to_arrow_schema).parameters


def literal_path(file: Path | str) -> str:
    """Spark's readers take a path as a glob."""
    return str(file).translate(_GLOB_CHARACTERS)


def arrow_rows(spark: SparkSession, table: pa.Table) -> DataFrame:
    """The table's rows. Connect would not look at the schema of a table that has none."""
    return spark.createDataFrame(table, None if len(table) else spark_schema(table.schema))


def parquet_rows(spark: SparkSession, files: Iterable[Path | str], schema: StructType) -> DataFrame:
    """The rows of exactly these files. A column that one lacks is null there."""
    return spark.read.schema(schema).parquet(*map(literal_path, files))


def is_repeatable(rows: DataFrame) -> bool:
    """False where the query draws random numbers, or the like, and where Spark cannot say."""
    if is_connect(rows.sparkSession):
        return False
    return bool(rows._jdf.queryExecution().analyzed().deterministic())


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema)


def arrow_schema(schema: StructType) -> pa.Schema:
    """Instants are in UTC."""
    return to_arrow_schema(schema, timezone="UTC") if _TAKES_A_ZONE else to_arrow_schema(schema)
