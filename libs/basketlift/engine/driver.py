"""Work that is small enough for the driver, where starting Spark tasks would be most of it."""

from threading import Lock

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from basketlift.engine.settings import cores, is_embedded, preferably
from basketlift.engine.sizes import narrow_row_bytes

DRIVER_BYTES = 128 << 20
MAX_THREADS = 4
# Spark's estimate of a source whose size it does not know is far above this.
_UNKNOWN_BYTES = 1 << 50
# Up to this size Spark converts an Arrow table on one thread, and keeps its rows in the plan.
_CONVERTED_BY_TASKS = {"spark.sql.execution.arrow.localRelationThreshold": "256k"}
_converting = Lock()


def driver_threads(spark: SparkSession) -> int:
    """How many threads may stand in for tasks. None on a cluster, whose driver has other work."""
    return min(cores(spark), MAX_THREADS) if is_embedded(spark) else 0


def collect_if_small(rows: DataFrame) -> pa.Table | None:
    """All of a narrow table, if Spark runs on this machine and the rows fit `DRIVER_BYTES`."""
    if not driver_threads(rows.sparkSession):
        return None
    estimate = int(rows._jdf.queryExecution().optimizedPlan().stats().sizeInBytes())
    if DRIVER_BYTES < estimate < _UNKNOWN_BYTES:  # Not worth a pass to measure.
        return None
    (size,) = rows.agg(F.sum(narrow_row_bytes(rows))).collect()[0]
    return rows.toArrow() if (size or 0) <= DRIVER_BYTES else None


def frame_of(spark: SparkSession, table: pa.Table) -> DataFrame:
    """The table's rows, in a partition for each core at most."""
    with _converting, preferably(spark, _CONVERTED_BY_TASKS):
        return spark.createDataFrame(table).coalesce(cores(spark))
