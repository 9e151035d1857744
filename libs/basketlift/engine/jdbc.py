"""What a database can be asked only through the JVM."""

from typing import Any

from pyspark.sql import SparkSession


def quoted_name(spark: SparkSession, url: str, column: str) -> str:
    jvm: Any = spark._jvm
    return str(jvm.org.apache.spark.sql.jdbc.JdbcDialects.get(url).quoteIdentifier(column))
