"""Independent pieces of work as Spark tasks."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pyspark.sql import SparkSession

from basketlift.engine import payloads
from basketlift.engine.broadcasts import broadcast

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")


class TaskPool(Generic[Shared]):
    """Workers that each receive `shared` once, however many jobs they then do."""

    def __init__(self, spark: SparkSession, shared: Shared) -> None:
        self.spark, self.shared = spark, shared
        self._sent = broadcast(spark, shared)

    def __enter__(self) -> "TaskPool[Shared]":
        return self

    def __exit__(self, *_: Any) -> None:
        self._sent.destroy()

    def map(self, work: Callable[[Shared, Job], Result], jobs: Sequence[Job]) -> list[Result]:
        """One task a job, started in this order."""
        sent = self._sent

        done = payloads.fan_out(
            self.spark, jobs, lambda job: [payloads.wrap(work(sent.value, job))]
        )
        return payloads.collect(done)
