"""The settings of a running session, changed only for as long as they are needed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from math import ceil
from weakref import WeakKeyDictionary

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from basketlift.engine.connect import is_connect
from basketlift.engine.failures import SPARK_ERRORS

STRICT_SQL, PARTITIONS = "spark.sql.ansi.enabled", "spark.sql.shuffle.partitions"
_ROWS_PER_PARTITION = 2_000_000
# Inferring them compares every renamed or converted column of a query with every other.
_NO_INFERRED_FILTERS = {"spark.sql.constraintPropagation.enabled": "false"}
_PLAIN_TIMESTAMPS = {"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}
_cores_of_servers: WeakKeyDictionary[SparkSession, int] = WeakKeyDictionary()


def setting(spark: SparkSession, key: str) -> str | None:
    """None if this version has no such setting, or the platform hides it."""
    try:
        return spark.conf.get(key)
    except SPARK_ERRORS:
        return None


@contextmanager
def temporarily(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Leaves a borrowed session as it was."""
    with ExitStack() as undoing:
        for key, value in settings.items():
            before = str(spark.conf.get(key))
            if before != value:
                spark.conf.set(key, value)
                undoing.callback(_restore, spark, key, before)
        yield


def _restore(spark: SparkSession, key: str, value: str) -> None:
    with suppress(Exception):  # Spark may be what failed.
        spark.conf.set(key, value)


@contextmanager
def preferably(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """For settings that only save time. Serverless platforms allow very few."""
    with ExitStack() as allowed:
        for key, value in settings.items():
            with suppress(*SPARK_ERRORS):
                allowed.enter_context(temporarily(spark, {key: value}))
        yield


@contextmanager
def project_settings(spark: SparkSession, timezone: str) -> Iterator[None]:
    """What results depend on, and what wide tables need."""
    with (
        temporarily(spark, {"spark.sql.session.timeZone": timezone, STRICT_SQL: "true"}),
        preferably(spark, _NO_INFERRED_FILTERS | _PLAIN_TIMESTAMPS),
    ):
        yield


def shuffle_partitions(spark: SparkSession) -> int:
    """Some platforms say `auto`."""
    given = setting(spark, PARTITIONS) or ""
    return int(given) if given.isdecimal() else 2 * cores(spark)


def partitions_of(spark: SparkSession, rows: int) -> int:
    """So many that every core has work, and a task's memory does not grow with the table."""
    return max(ceil(rows / _ROWS_PER_PARTITION / cores(spark)), 1) * cores(spark)


def partitions_for(spark: SparkSession, rows: int) -> AbstractContextManager[None]:
    """Enough shuffle partitions for a table of this size."""
    enough = max(shuffle_partitions(spark), partitions_of(spark, rows))
    return preferably(spark, {PARTITIONS: str(enough)})


def is_embedded(spark: SparkSession) -> bool:
    """Whether the driver and its tasks all run here, in this process's JVM."""
    if is_connect(spark):
        return False
    return bool(re.fullmatch(r"local(\[.*\])?", str(spark.sparkContext.master)))


def cores(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    if not is_connect(spark):
        return spark.sparkContext.defaultParallelism
    if spark not in _cores_of_servers:
        # By default a range has a partition for each.
        last = spark.range(1 << 16).select(F.spark_partition_id().alias("at")).agg(F.max("at"))
        _cores_of_servers[spark] = last.collect()[0][0] + 1
    return _cores_of_servers[spark]
