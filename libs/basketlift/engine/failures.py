"""What Spark's errors say, without their traces."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pyspark.errors import AnalysisException, PySparkException, UnsupportedOperationException
from pyspark.logger import PySparkLogger

SPARK_ERRORS: tuple[type[Exception], ...]
try:
    from py4j.protocol import Py4JJavaError

    SPARK_ERRORS = (Py4JJavaError, PySparkException)
except ModuleNotFoundError:  # Connect's own client has no JVM to talk to.
    SPARK_ERRORS = (PySparkException,)

REFUSALS = (AnalysisException, UnsupportedOperationException)
"""How a platform says that it does not offer something."""


@contextmanager
def unlogged() -> Iterator[None]:
    """PySpark prints an error in SQL with its Java trace as it raises it, even if it is caught."""

    def keep(record: logging.LogRecord) -> bool:
        return False

    with ExitStack() as undoing:
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            logger = PySparkLogger.getLogger(name)
            logger.addFilter(keep)
            undoing.callback(logger.removeFilter, keep)
        yield


def causes_of(error: Exception) -> str:
    """The messages of a Java exception and of those that caused it."""
    trace = f"{error}\n{getattr(error, '_stackTrace', '')}"
    causes = re.findall(r"^(?:: |Caused by: )\S+: (.+)", trace, re.MULTILINE)
    return " ".join(dict.fromkeys(causes)) or message_of(error)


def message_of(error: Exception) -> str:
    """Without the query plan or trace that follows, which means nothing to a user."""
    return re.split("SQLSTATE|JVM stacktrace", str(error))[0].strip()
