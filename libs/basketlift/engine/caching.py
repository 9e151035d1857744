"""Rows that are worked out once and used several times."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark import StorageLevel
from pyspark.sql import DataFrame


@contextmanager
def cached(rows: DataFrame) -> Iterator[DataFrame]:
    """The rows, worked out once for several uses.

    A checkpoint is several times quicker to fill than a cache, but cannot outlive an executor.
    """
    if not str(rows.sparkSession.sparkContext.master).startswith("local"):
        try:
            yield rows.persist()
        finally:
            rows.unpersist()
        return
    checkpoint = rows.localCheckpoint(eager=False, storageLevel=StorageLevel.MEMORY_AND_DISK)
    try:
        yield checkpoint
    finally:
        checkpoint._jdf.logicalPlan().rdd().unpersist(False)
