"""What Spark's errors say, without their traces."""

import re

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

SPARK_ERRORS = (Py4JJavaError, PySparkException)


def causes_of(error: Exception) -> str:
    """The messages of a Java exception and of those that caused it."""
    trace = f"{error}\n{getattr(error, '_stackTrace', '')}"
    causes = re.findall(r"^(?:: |Caused by: )\S+: (.+)", trace, re.MULTILINE)
    return " ".join(dict.fromkeys(causes)) or str(error).split("SQLSTATE")[0].strip()
