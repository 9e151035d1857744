"""Values that every task needs."""

import hashlib
import pickle
import tempfile
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pyspark.sql import SparkSession

from basketlift.engine.connect import is_connect

Shared = TypeVar("Shared", covariant=True)
# A query is sent to a Connect server again for every action, and may have 128 MB at most.
_BYTES_IN_A_QUERY = 1 << 20


class Broadcast(Protocol[Shared]):
    @property
    def value(self) -> Shared:
        """For tasks to read."""

    def destroy(self) -> None: ...


def broadcast(spark: SparkSession, shared: Shared) -> Broadcast[Shared]:  # type: ignore[misc]
    """Sends a value to each worker once, rather than with every task."""
    if not is_connect(spark):
        return spark.sparkContext.broadcast(shared)
    pickled = pickle.dumps(shared, pickle.HIGHEST_PROTOCOL)
    return _InQuery(pickled) if len(pickled) <= _BYTES_IN_A_QUERY else _Uploaded(spark, pickled)


class _InQuery:
    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self._pickled)

    def destroy(self) -> None:
        """The server holds nothing."""


class _Uploaded:
    """A file of the session's. It is named by its content, so that the server keeps it once."""

    def __init__(self, spark: SparkSession, pickled: bytes) -> None:
        self._name = f"basketlift-{hashlib.sha256(pickled).hexdigest()}"
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, self._name)
            file.write_bytes(pickled)
            spark.addArtifacts(str(file), file=True)

    @property
    def value(self) -> Any:
        return _loaded(self._name)

    def destroy(self) -> None:
        """Connect deletes a session's files only when it ends."""


@lru_cache(maxsize=2)
def _loaded(name: str) -> Any:
    from pyspark import SparkFiles

    with Path(SparkFiles.get(name)).open("rb") as file:
        return pickle.load(file)
