"""Independent pieces of work as Spark tasks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import SparkSession

from basketlift import parcels

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")


class Crew(Generic[Shared]):
    """Workers that each receive `shared` once, however many jobs they then do."""

    def __init__(self, spark: SparkSession, shared: Shared) -> None:
        self.spark, self.shared = spark, shared
        self._sent: Broadcast[Shared] = spark.sparkContext.broadcast(shared)

    def __enter__(self) -> "Crew[Shared]":
        return self

    def __exit__(self, *_: Any) -> None:
        self._sent.destroy()

    def map(self, work: Callable[[Shared, Job], Result], jobs: Sequence[Job]) -> list[Result]:
        """One task a job, started in this order."""
        sent = self._sent

        def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                yield from (
                    parcels.wrap(work(sent.value, jobs[at])) for at in batch["id"].to_pylist()
                )

        if not jobs:
            return []
        numbers = self.spark.range(len(jobs), numPartitions=len(jobs))
        return parcels.collect(numbers.mapInArrow(task, parcels.PARCEL))
