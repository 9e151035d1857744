"""Independent pieces of work as Spark tasks."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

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

        done = parcels.fan_out(self.spark, jobs, lambda job: [parcels.wrap(work(sent.value, job))])
        return parcels.collect(done)
