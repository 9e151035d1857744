"""Rows that are worked out once and used several times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark import StorageLevel
from pyspark.sql import DataFrame

from basketlift.engine.connect import pinned
from basketlift.engine.failures import REFUSALS
from basketlift.engine.settings import is_embedded


@contextmanager
def cached(rows: DataFrame) -> Iterator[DataFrame]:
    """The rows, worked out once for several uses.

    A checkpoint is several times quicker to fill than a cache, but cannot outlive an executor.
    """
    if not is_embedded(rows.sparkSession):
        held = pinned(rows)
        with suppress(*REFUSALS):  # Serverless platforms have no cache, and repeat the work.
            held.persist()
        try:
            yield held
        finally:
            with suppress(*REFUSALS):
                held.unpersist()
        return
    checkpoint = rows.localCheckpoint(eager=False, storageLevel=StorageLevel.MEMORY_AND_DISK)
    try:
        yield checkpoint
    finally:
        checkpoint._jdf.logicalPlan().rdd().unpersist(False)
