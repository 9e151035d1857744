"""Which way leads to the files at a location. None of them starts executors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from basketlift.engine.storage import LocalStorage, Storage, is_local
from basketlift.errors import ProjectError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from basketlift.engine.hadoop_storage import Hadoop


class Stores:
    """Arrow serves S3, as it does in tasks. Other stores go through Hadoop if there is a JVM."""

    def __init__(
        self,
        settings: Mapping[str, object],
        log: Callable[[], Path],
        spark: Callable[[], SparkSession],
    ) -> None:
        self._own = {key: str(value) for key, value in settings.items()}
        self._log, self._spark = log, spark
        self._opened: dict[str, Storage] = {}

    def storage(self, location: str) -> Storage:
        if is_local(location):
            return LocalStorage()
        root = "/".join(location.split("/")[:3])
        if root not in self._opened:
            self._opened[root] = self._remote(root)
        return self._opened[root]

    def _remote(self, root: str) -> Storage:
        from basketlift.engine.arrow_storage import ArrowStorage
        from basketlift.engine.s3 import S3Access, bucket_of

        bucket = bucket_of(root)
        if bucket and ":" in bucket:
            raise ProjectError(
                "An S3 address cannot hold keys or a port.",
                "Write s3a://BUCKET/PATH, and give `spark.hadoop.fs.s3a.*` settings for the rest.",
            )
        s3 = S3Access.of(bucket, self._setting) if bucket else None
        if self._hadoop is None or (s3 and not s3.needs_java):
            return ArrowStorage(s3)
        from basketlift.engine.hadoop_storage import HadoopStorage

        return HadoopStorage(self._hadoop, s3)

    @cached_property
    def _hadoop(self) -> Hadoop | None:
        from basketlift.engine import connect

        if connect.is_wanted(self._own):
            return None
        from basketlift.engine.hadoop_storage import Hadoop

        return Hadoop(self._log(), self._own)

    def _setting(self, key: str) -> str | None:
        if self._hadoop:
            return self._hadoop.setting(key)
        from basketlift.engine.settings import setting

        spark, prefixed = self._spark(), f"spark.hadoop.{key}"
        return self._own.get(prefixed) or setting(spark, key) or setting(spark, prefixed)
