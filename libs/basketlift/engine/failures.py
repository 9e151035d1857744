"""What Spark's errors say, without their traces."""

import re

from pyspark.errors import AnalysisException, PySparkException, UnsupportedOperationException

SPARK_ERRORS: tuple[type[Exception], ...]
try:
    from py4j.protocol import Py4JJavaError

    SPARK_ERRORS = (Py4JJavaError, PySparkException)
except ModuleNotFoundError:  # Connect's own client has no JVM to talk to.
    SPARK_ERRORS = (PySparkException,)

REFUSALS = (AnalysisException, UnsupportedOperationException)
"""How a platform says that it does not offer something."""


def causes_of(error: Exception) -> str:
    """The messages of a Java exception and of those that caused it."""
    trace = f"{error}\n{getattr(error, '_stackTrace', '')}"
    causes = re.findall(r"^(?:: |Caused by: )\S+: (.+)", trace, re.MULTILINE)
    return " ".join(dict.fromkeys(causes)) or message_of(error)


def message_of(error: Exception) -> str:
    """Without the query plan or trace that follows, which means nothing to a user."""
    return re.split("SQLSTATE|JVM stacktrace", str(error))[0].strip()
