"""One Spark session with Delta: embedded and sized for this machine, or spark-submit's."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing import cpu_count
from pathlib import Path
from typing import Any

from py4j.java_gateway import JavaGateway
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from basketlift.engine.class_archive import ClassArchive
from basketlift.engine.jars import DELTA_EXTENSION, cache_folder, delta_jars, jars_of, spark_jars
from basketlift.engine.java import heap_megabytes, java_program
from basketlift.engine.settings import PARTITIONS

# Planning calls thousands of methods a few thousand times each. At Java's usual thresholds,
# compiling those takes half of a small run's processor time; loops over rows still pass these.
_JVM_OPTIONS = (
    "-XX:+UseParallelGC",
    "-XX:MetaspaceSize=400m",
    # Arrow would check bounds and nulls once more for each cell on its way to or from Python.
    "-Darrow.enable_unsafe_memory_access=true",
    "-Darrow.enable_null_check_for_get=false",
    "-XX:Tier3InvocationThreshold=1000",
    "-XX:Tier3MinInvocationThreshold=500",
    "-XX:Tier3CompileThreshold=5000",
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=400000",
)
# Megabytes. Growing to this, or making room for classes, would take several full collections.
_FIRST_HEAP = 2048
_JARS = "spark.jars"
_DELTA = {"spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog"}
# Noting the line of Python behind each expression takes a dozen calls to the JVM for every one.
_NO_CALL_SITES = {"spark.python.sql.dataFrameDebugging.enabled": "false"}


def start_spark(
    name: str,
    log: Path,
    settings: Mapping[str, object] | None = None,
    packages: Sequence[str] = (),
) -> SparkSession:
    """The running session if there is one, else a new one whose log goes to a file.

    `packages` are Maven coordinates needed besides Delta. Settings rank: the project's, then
    spark-submit's, then those chosen here.
    """
    if running := SparkSession.getActiveSession():
        _adopt(running, log, packages)
        return running
    own = {key: str(value) for key, value in (settings or {}).items()}
    gateway = start_jvm(log, own)
    conf = configuration(own)
    conf.setIfMissing("spark.master", "local[*]").setAppName(f"basketlift {name}")
    local = conf.get("spark.master", "").startswith("local")
    if local:
        _log_to_file(gateway.jvm, log)
        os.environ["PYSPARK_PYTHON"] = sys.executable
    _add_jars(gateway, conf, packages, ship=not local)
    for key, value in (_DELTA | _NO_CALL_SITES | (_one_machine() if local else {})).items():
        conf.setIfMissing(key, value)
    _extend(conf, "spark.sql.extensions", [DELTA_EXTENSION])
    return SparkSession.builder.config(conf=conf).getOrCreate()


def configuration(own: Mapping[str, str]) -> SparkConf:
    """The launcher's settings under the project's `own`, whose JARs add to the launcher's.

    The launcher lists there all that it has resolved, such as the Delta of `--packages`.
    """
    conf = SparkConf()
    launched = conf.get(_JARS, "")
    conf.setAll(list(own.items()))
    _extend(conf, _JARS, launched.split(","))
    return conf


def _extend(conf: SparkConf, key: str, more: Sequence[str]) -> None:
    """Adds to a setting that is a list."""
    entries = map(str.strip, [*conf.get(key, "").split(","), *more])
    if joined := ",".join(dict.fromkeys(filter(None, entries))):
        conf.set(key, joined)


def start_jvm(log: Path, own: Mapping[str, str]) -> JavaGateway:
    """The driver's JVM. Until it has a session, it asks the cluster for nothing."""
    log.parent.mkdir(parents=True, exist_ok=True)
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    gateway = SparkContext._gateway
    if gateway is None:
        gateway = launch_gateway() if submitted else _embed(log, own)
        if not submitted:
            _log_to_file(gateway.jvm, log)
    SparkContext._ensure_initialized(gateway=gateway)
    return gateway


def _adopt(running: SparkSession, log: Path, packages: Sequence[str]) -> None:
    """A later project in one process has its own log, and perhaps drivers that the first lacked."""
    jvm: Any = running._jvm
    current = jvm.System.getProperty("basketlift.log")
    if current and (current != str(log) or not log.exists()):
        # Log4j would keep a deleted file open, if it were given the same name again.
        _log_to_file(jvm, Path(os.devnull))
        _log_to_file(jvm, log)
    added = str(running._jsc.sc().listJars())
    for jar in (jar for package in packages for jar in jars_of(package)):
        if jar.name not in added:
            with suppress(
                Py4JError
            ):  # A managed cluster's class path is closed, and its own affair.
                loader = jvm.Thread.currentThread().getContextClassLoader()
                loader.addURL(jvm.java.net.URL(jar.as_uri()))
                running._jsc.addJar(jar.as_uri())


def _one_machine() -> dict[str, str]:
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        PARTITIONS: str(2 * cpu_count()),
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.autoBroadcastJoinThreshold": "32m",
        # Each query would else get a class loader of its own, and compile the same code again.
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.codegen.cache.maxEntries": "5000",
        # Listing local files is quicker than a task for each.
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000000",
        # A shuffle's files are deleted only once it is collected as garbage.
        "spark.cleaner.periodicGC.interval": "2min",
    }


def _embed(log: Path, own: Mapping[str, str]) -> JavaGateway:
    """Starts the JVM. Heap size and class path cannot be changed later."""
    heap, delta = heap_megabytes(), delta_jars()
    first_heap = [] if "spark.driver.memory" in own else [f"-Xms{min(heap, _FIRST_HEAP)}m"]
    # Only what the launcher needs goes on its command line, where other users can read it.
    launcher_keys = ("spark.driver.", "spark.jars", "spark.master")
    given = {key: value for key, value in own.items() if key.startswith(launcher_keys)}

    def launch(options: list[str]) -> JavaGateway:
        chosen = {
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.memory": f"{heap}m",
            "spark.driver.extraJavaOptions": shlex.join([*_JVM_OPTIONS, *first_heap, *options]),
            "spark.python.daemon.module": "basketlift.engine.daemon",
            "spark.driver.extraClassPath": os.pathsep.join(map(str, delta)),
        }
        conf = SparkConf(loadDefaults=False).setAll(list((chosen | given).items()))
        with log.open("ab") as file:
            return launch_gateway(conf, popen_kwargs={"stdout": file, "stderr": file})

    if any(key.startswith("spark.driver.extra") for key in own):
        return launch([])
    archive = ClassArchive(cache_folder(), java_program().resolve(), delta + spark_jars())
    return archive.start(launch)


def _add_jars(gateway: JavaGateway, conf: SparkConf, packages: Sequence[str], ship: bool) -> None:
    """Puts missing JARs within reach of a JVM that is already running, and of its executors."""
    jvm: Any = gateway.jvm
    loader = jvm.Thread.currentThread().getContextClassLoader()
    has_delta = loader.getResource(DELTA_EXTENSION.replace(".", "/") + ".class") is not None
    embedded = "PYSPARK_GATEWAY_PORT" not in os.environ
    delta = delta_jars() if not has_delta or (embedded and ship) else []
    jars = [jar.as_uri() for own in (*map(jars_of, packages), delta) for jar in own]
    for jar in jars:
        loader.addURL(jvm.java.net.URL(jar))
    _extend(conf, _JARS, jars)


def _log_to_file(jvm: Any, log: Path) -> None:
    jvm.System.setProperty("basketlift.log", str(log))
    settings = Path(__file__).with_name("log4j2.properties").as_uri()
    jvm.org.apache.logging.log4j.core.config.Configurator.reconfigure(jvm.java.net.URI(settings))
