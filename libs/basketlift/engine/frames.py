"""What DataFrames can do only through Spark's private modules, or only in some versions."""

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema)


def arrow_schema(schema: StructType) -> pa.Schema:
    """Instants are in UTC."""
    return to_arrow_schema(schema, timezone="UTC")


def partitioned_by_number(rows: DataFrame, partitions: int, number: Column) -> DataFrame:
    """Each row in the partition of its number. A hash would leave some empty and double others."""
    return rows.repartitionById(partitions, number.cast("int"))
