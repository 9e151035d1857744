"""The settings of a running session, changed only for as long as they are needed."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from math import ceil

from pyspark.sql import SparkSession

STRICT_SQL, PARTITIONS = "spark.sql.ansi.enabled", "spark.sql.shuffle.partitions"
_ROWS_PER_PARTITION = 2_000_000
# Inferring them compares every renamed or converted column of a query with every other.
_NO_INFERRED_FILTERS = {"spark.sql.constraintPropagation.enabled": "false"}
_PLAIN_TIMESTAMPS = {"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}


@contextmanager
def temporarily(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Leaves a borrowed session as it was."""
    before = {key: str(spark.conf.get(key)) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        with suppress(Exception):  # Spark may be what failed.
            for key, value in before.items():
                spark.conf.set(key, value)


def project_settings(spark: SparkSession, timezone: str) -> AbstractContextManager[None]:
    """What results depend on, and what wide tables need."""
    settings = {"spark.sql.session.timeZone": timezone, STRICT_SQL: "true"}
    return temporarily(spark, settings | _NO_INFERRED_FILTERS | _PLAIN_TIMESTAMPS)


def shuffle_partitions(spark: SparkSession) -> int:
    return int(str(spark.conf.get(PARTITIONS)))


def partitions_of(spark: SparkSession, rows: int) -> int:
    """So many that every core has work, and a task's memory does not grow with the table."""
    return max(ceil(rows / _ROWS_PER_PARTITION / cores(spark)), 1) * cores(spark)


def partitions_for(spark: SparkSession, rows: int) -> AbstractContextManager[None]:
    """Enough shuffle partitions for a table of this size."""
    enough = max(shuffle_partitions(spark), partitions_of(spark, rows))
    return temporarily(spark, {PARTITIONS: str(enough)})


def cores(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    return spark.sparkContext.defaultParallelism
