"""What a driver must mind when it runs in a container of YARN's, as in cluster mode."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from basketlift.errors import ProjectError


def _is_in_container() -> bool:
    return {"SPARK_YARN_STAGING_DIR", "CONTAINER_ID"} <= os.environ.keys()


def require_lasting(workspace: str) -> None:
    """The project file is shipped into the container, and its default workspace is beside it."""
    if _is_in_container() and Path(workspace).is_relative_to(Path.cwd()):
        raise ProjectError(
            f"The workspace {workspace} is in YARN's container, which is deleted after the run.",
            "Set `workspace` to a location such as hdfs:// or s3a://.",
        )


@contextmanager
def known_to_yarn() -> Iterator[None]:
    """YARN fails a job that never starts Spark, as when it is not due, and drops its status."""
    try:
        yield
    finally:
        if _is_in_container():
            from pyspark import SparkConf, SparkContext

            no_wait = ("spark.scheduler.minRegisteredResourcesRatio", "0")
            SparkContext._ensure_initialized()
            SparkContext.getOrCreate(SparkConf().setAll([no_wait]))
