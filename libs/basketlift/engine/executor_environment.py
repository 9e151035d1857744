"""Refuses a cluster whose executors cannot run the driver's Python code."""

import json
import platform
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from basketlift.engine.failures import SPARK_ERRORS
from basketlift.engine.settings import cores, is_embedded
from basketlift.errors import ProjectError

# Those whose objects pass between the driver and tasks, or that fit models in both.
LIBRARIES = ("numpy", "pandas", "pyarrow", "scipy", "numba", "scikit-learn", "lightgbm")
REMEDY = (
    "Install the same wheel, with the same constraints, for the driver and every executor, "
    "and name that environment's Python in spark.pyspark.python."
)
# How a Python worker fails before it can answer.
_CANNOT_START = re.compile(
    r"Python in worker has different version:?.*?than that in driver:? [\d.]*\d"
    r'|Cannot run program "[^"]*"'
    r"|No module named '?[\w.]+'?"
)
Versions = Mapping[str, str | None]


def require_same_environment(spark: SparkSession) -> None:
    """One small job, whose tasks need nothing but Python itself."""
    if is_embedded(spark):
        return
    describe, tasks = _describer(), 2 * cores(spark)
    described = F.udf(describe, "string", useArrow=False)
    try:
        rows = spark.range(tasks, numPartitions=tasks).select(described()).collect()
    except SPARK_ERRORS as error:
        if not (cause := _CANNOT_START.search(str(error))):
            raise
        raise ProjectError(f"The executors' Python does not start: {cause[0]}.", REMEDY) from None
    driver = json.loads(describe())
    for answer in sorted({row[0] for row in rows}):
        executor = json.loads(answer)
        if found := list(differences(driver["versions"], executor["versions"])):
            raise ProjectError(
                f"The Python of an executor, {executor['python']} on {executor['host']}, differs "
                f"from the driver's: {'; '.join(found)}.",
                REMEDY,
            )


def differences(driver: Versions, executor: Versions) -> Iterator[str]:
    """Libraries may differ in their third number."""
    for name, own in driver.items():
        other, parts = executor[name], 2 if name in LIBRARIES else None
        if own is None:
            continue
        if other is None:
            yield f"it lacks {name}"
        elif own.split(".")[:parts] != other.split(".")[:parts]:
            yield f"it has {name} {other}, not {own}"


def _describer() -> Callable[[], str]:
    """An inner function is sent as code, so it runs where this module cannot be imported."""

    def describe() -> str:
        import importlib.metadata

        versions: dict[str, str | None] = dict.fromkeys(("basketlift", *LIBRARIES))
        # It may have come by --py-files, without the metadata of an installation.
        with suppress(ImportError, AttributeError):
            versions["basketlift"] = importlib.import_module("basketlift").__version__
        for name in LIBRARIES:
            with suppress(ImportError):
                versions[name] = importlib.metadata.version(name)
        return json.dumps({"host": platform.node(), "python": sys.executable, "versions": versions})

    return describe
