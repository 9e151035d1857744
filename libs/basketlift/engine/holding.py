"""Rows of a source that may change, read once for all later uses."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NullType

from basketlift.engine.frames import parquet_rows
from basketlift.engine.settings import is_embedded


def held(rows: DataFrame, scratch: str | None) -> DataFrame:
    """The rows as they are now. Without a `scratch` folder they must be few.

    A checkpoint is lost with its executor, and a lost cache would be filled from the source as it
    is by then. So on a cluster they go into files.
    """
    spark = rows.sparkSession
    if is_embedded(spark):
        return rows.localCheckpoint()
    if scratch is None:
        return spark.createDataFrame(rows.toArrow(), rows.schema)
    # Parquet takes neither a column without a type, nor two whose names differ only in case.
    numbered = rows.toDF(*(f"c{at}" for at in range(len(rows.columns))))
    untyped = [field.name for field in numbered.schema if isinstance(field.dataType, NullType)]
    if untyped:
        numbered = numbered.withColumns({name: F.lit(None).cast("string") for name in untyped})
    numbered.write.parquet(scratch)
    return parquet_rows(spark, [scratch], numbered.schema).toDF(*rows.columns)
