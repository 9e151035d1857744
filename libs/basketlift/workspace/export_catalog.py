"""An export as a Delta table of Spark's catalog, which one commit makes or replaces."""

from pyspark.sql import DataFrame, SparkSession

from basketlift.engine.columns import quoted
from basketlift.engine.connect import is_connect
from basketlift.engine.failures import SPARK_ERRORS, causes_of
from basketlift.engine.outages import store_fault
from basketlift.engine.settings import setting
from basketlift.errors import ProjectError
from basketlift.project.model import Project
from basketlift.workspace.destinations import Destination

_MAKER = "basketlift.project"
_SESSION_CATALOG = "spark_catalog"


def require_lasting(spark: SparkSession, to: Destination) -> None:
    """For a session that ends with the command. Unless told otherwise, so does its catalog."""
    catalog = to.parts[0] if len(to.parts) > 2 else spark.catalog.currentCatalog()
    is_in_memory = setting(spark, "spark.sql.catalogImplementation") == "in-memory"
    if is_in_memory and catalog.lower() == _SESSION_CATALOG and not is_connect(spark):
        raise ProjectError(
            f"--to: this Spark has no metastore, so {to} would be gone when the command ends.",
            "Give it one under `spark`, as with `spark.sql.catalogImplementation: hive`. For a "
            "table of a database, write --to DATABASE:TABLE.",
        )


def write_catalog(rows: DataFrame, to: Destination, project: Project) -> None:
    spark, name = rows.sparkSession, ".".join(map(quoted, to.parts))
    try:
        if not spark.catalog.tableExists(name):
            rows.writeTo(name).using("delta").tableProperty(_MAKER, project.name).create()
            return
        _require_replaceable(spark, name, to, project)
        # Unlike REPLACE TABLE, an overwrite keeps the table's properties.
        has_other_columns = spark.table(name).dtypes != rows.dtypes
        writer = rows.write.format("delta").mode("overwrite")
        writer = writer.options(overwriteSchema=has_other_columns, partitionOverwriteMode="static")
        writer.saveAsTable(name)
    except SPARK_ERRORS as error:
        raise store_fault(error) or to.unwritable(causes_of(error)) from None


def _require_replaceable(spark: SparkSession, name: str, to: Destination, project: Project) -> None:
    is_table = spark.catalog.getTable(name).tableType not in ("VIEW", "TEMPORARY")
    detail = spark.sql(f"DESCRIBE DETAIL {name}").collect()[0] if is_table else None
    if detail is None or detail["format"] != "delta":
        raise ProjectError(
            f"--to: {to} is no Delta table, so it cannot be replaced in one step.",
            "Name another table.",
        )
    location = f"{detail['location'].removeprefix('file:')}/"
    if location.startswith(f"{project.workspace}/"):
        raise ProjectError(f"--to: {to} is a table of the workspace.", "Name another table.")
    to.require_leave(is_ours=detail["properties"].get(_MAKER) == project.name)
