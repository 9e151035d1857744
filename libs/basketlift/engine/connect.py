"""Sessions of Spark Connect, whose JVM is elsewhere and analyses a query only when it must."""

import os
import uuid
import warnings
import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, is_remote

from basketlift.errors import ProjectError, ServiceFailure

_ADDRESS = "spark.remote"
# Some 15 seconds. By itself the client would wait ten minutes for a mistyped address.
_FIRST_RETRIES = 5
_unused_views: deque[tuple[SparkSession, str]] = deque()


def is_connect(spark: SparkSession) -> bool:
    return any(kind.__module__ == "pyspark.sql.connect.session" for kind in type(spark).__mro__)


def is_wanted(settings: Mapping[str, object]) -> bool:
    """Whether a Connect session is running, or one is asked for."""
    if running := SparkSession.getActiveSession():
        return is_connect(running)
    return is_remote() or "SPARK_REMOTE" in os.environ or _ADDRESS in settings


def connected_session(settings: Mapping[str, object]) -> SparkSession:
    """The running session, else a new one with those of the `settings` that its server allows."""
    # Ours are over few rows. Elsewhere this goes to Spark's log.
    warnings.filterwarnings("ignore", "WARN WindowExpression: No Partition Defined")
    with suppress(PySparkException):
        return SparkSession.active()
    own = {key: str(value) for key, value in settings.items()}
    address = own.pop(_ADDRESS, None) or os.environ.get("SPARK_REMOTE")
    builder = SparkSession.Builder()
    try:
        spark = (builder.remote(address) if address else builder).getOrCreate()
    except ImportError as error:
        raise ProjectError(
            f"Spark Connect's client is incomplete: {error}",
            'Install it with `pip install "pyspark[connect]"`.',
        ) from None
    except PySparkException as error:
        raise ProjectError(
            f"SPARK_REMOTE cannot be used: {error}", "Write it as sc://HOST:PORT."
        ) from None
    _require_answer(spark)
    for key, value in own.items():
        with suppress(PySparkException):
            spark.conf.set(key, value)
    return spark


def _require_answer(spark: Any) -> None:
    try:
        with _few_retries(spark.client):
            _ = spark.version
    except Exception as error:
        with _few_retries(spark.client, 0):
            spark.stop()
        raise ServiceFailure(
            f"The Spark Connect server at {spark.client.host} does not answer, or refuses us.",
            "Check SPARK_REMOTE, and that the server is running. Then run again.",
        ) from error


@contextmanager
def _few_retries(client: Any, retries: int = _FIRST_RETRIES) -> Iterator[None]:
    from pyspark.sql.connect.client.retries import DefaultPolicy

    usual = client.get_retry_policies()
    client.set_retry_policies([DefaultPolicy(max_retries=retries)])
    try:
        yield
    finally:
        client.set_retry_policies(usual)


def analysed(rows: DataFrame) -> DataFrame:
    """The same rows. A mistake in their query is raised now."""
    if is_connect(rows.sparkSession):
        # A filter's own schema is copied from its input, with no question to the server.
        _ = rows.selectExpr("1").schema
    return rows


def pinned(rows: DataFrame) -> DataFrame:
    """The same rows, with the views, settings and random seeds that their query has now.

    Connect would analyse it anew for every action. A temporary view keeps one analysis, for as long
    as some DataFrame rests on it.
    """
    spark = rows.sparkSession
    if not is_connect(spark):
        return rows
    _drop_unused_views()
    name = f"basketlift_{uuid.uuid4().hex}"
    rows.createTempView(name)
    view = spark.table(name)
    # The collector may run in the midst of a call to the server, so it only takes a note.
    weakref.finalize(view._plan, _unused_views.append, (spark, name))
    return view


def _drop_unused_views() -> None:
    with suppress(IndexError):
        while True:
            spark, name = _unused_views.popleft()
            with suppress(PySparkException):  # Its session has ended.
                spark.catalog.dropTempView(name)
