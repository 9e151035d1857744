"""The session for a run, however Spark is deployed, and what basketlift needs of it."""

import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import SparkSession

from basketlift.engine import connect, payloads
from basketlift.engine.failures import SPARK_ERRORS
from basketlift.engine.frames import literal_path
from basketlift.engine.jars import DELTA_EXTENSION
from basketlift.engine.settings import cores, is_embedded, setting
from basketlift.engine.storage import is_local
from basketlift.errors import ProjectError


def session_for(
    name: str, log: Path, settings: Mapping[str, object], packages: Sequence[str] = ()
) -> SparkSession:
    """A Connect server has its own log, and must have Delta and the `packages` already."""
    if connect.is_wanted(settings):
        spark = connect.connected_session(settings)
        remedy = "Start the Connect server with Delta."
    else:
        # Connect's own client comes without the modules that this one imports.
        from basketlift.engine.session import start_spark

        spark = start_spark(name, log, settings, packages)
        remedy = "Stop it, so that basketlift can start its own, or start it with Delta."
    if not _has_delta(spark):
        raise ProjectError("The Spark session that is running lacks Delta.", remedy)
    return spark


def _has_delta(spark: SparkSession) -> bool:
    """Some platforms have it built in, or hide the setting. Only Delta parses this statement."""
    if DELTA_EXTENSION in (setting(spark, "spark.sql.extensions") or ""):
        return True
    try:
        spark.sql("DESCRIBE DETAIL '/basketlift/no-table'")
    except SPARK_ERRORS as error:
        return not isinstance(error, ParseException)
    return True


def require_shared(spark: SparkSession, workspace: str) -> None:
    """A local folder will do only if Spark finds it at the same path, in Java and in Python."""
    if is_embedded(spark) or not is_local(workspace) or not Path(workspace).is_dir():
        return
    probe = Path(workspace, f"probe-{uuid.uuid4().hex}")
    probe.touch()
    try:
        is_shared = _is_listed(spark, probe) and tasks_see(spark, [str(probe)])
    finally:
        probe.unlink()
    if not is_shared:
        raise ProjectError(
            f"The executors cannot see the workspace {workspace}.",
            "Use a shared mount, or a location such as hdfs:// or s3a://.",
        )


def _is_listed(spark: SparkSession, file: Path) -> bool:
    """Spark looks for a bare path in its default file system, which may be HDFS or DBFS."""
    try:
        connect.analysed(spark.read.text(literal_path(file)))
    except AnalysisException:
        return False
    return True


def tasks_see(spark: SparkSession, locations: Sequence[str]) -> bool:
    """Whether those of the files that are on this machine's disk are on the executors' too."""
    files = list(filter(is_local, locations))
    if not files or is_embedded(spark):
        return True
    answers = payloads.fan_out(
        spark, range(2 * cores(spark)), lambda _: [payloads.wrap(all(map(os.path.exists, files)))]
    )
    return all(payloads.collect(answers))
