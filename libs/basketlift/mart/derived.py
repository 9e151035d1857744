"""Tables made by SQL, and the order in which tables can be built."""

from collections import Counter
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from threading import Lock

from pyspark.sql import DataFrame, SparkSession

from basketlift.engine.columns import users_sql
from basketlift.engine.connect import pinned
from basketlift.errors import ProjectError
from basketlift.project.fields import snake_case
from basketlift.project.sql import bare, tables_named
from basketlift.project.tables import Table

# Tables are built side by side, and one must not drop a view that another is about to read.
_naming_views = Lock()


def tables_read(name: str, tables: Mapping[str, Table]) -> list[str]:
    """The tables that a table's SQL names. Any statement but a query is refused."""
    query = tables[name].sql
    return [] if query is None else tables_named(query, name, tables)


def in_waves(needs: Mapping[str, list[str]]) -> list[list[str]]:
    """Groups of tables, each of which needs only the groups before it."""
    sorter, waves = TopologicalSorter(needs), []
    try:
        sorter.prepare()
    except CycleError as error:
        raise ProjectError(
            f"Tables depend on each other in a circle: {' -> '.join(error.args[1])}.",
            "Remove one of these lookups, or change the SQL.",
        ) from None
    while wave := sorter.get_ready():
        waves.append(list(wave))
        sorter.done(*wave)
    return waves


def derive(spark: SparkSession, name: str, sql: str, inputs: Mapping[str, DataFrame]) -> DataFrame:
    """The query's rows under stored column names."""
    with _naming_views:
        for view, rows in inputs.items():
            rows.createOrReplaceTempView(view)
        try:
            with users_sql(f"tables.{name}.sql"):
                derived = pinned(spark.sql(bare(sql)))
        finally:
            for view in inputs:
                spark.catalog.dropTempView(view)
    names = [snake_case(column) or f"c{at + 1}" for at, column in enumerate(derived.columns)]
    twice = [column for column, count in Counter(names).items() if count > 1]
    for column in set(twice) - {"_file", "_row"}:
        raise ProjectError(
            f"tables.{name}.sql: two columns are called {column}.", "Rename one with AS."
        )
    return derived.toDF(*names).drop(*twice)
