"""Tables made by SQL, and the order in which tables can be built."""

import re
from collections import Counter
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from pyspark.sql import DataFrame, SparkSession

from basketlift.engine.columns import users_sql
from basketlift.errors import ProjectError, suggest
from basketlift.project.fields import snake_case
from basketlift.project.tables import Table


def tables_read(spark: SparkSession, name: str, tables: Mapping[str, Table]) -> list[str]:
    """The tables that a table's SQL names. Any statement but a query is refused."""
    sql = tables[name].sql
    if sql is None:
        return []
    with users_sql(f"tables.{name}.sql"):
        plan = spark._jsparkSession.sessionState().sqlParser().parseQuery(_bare(sql)).treeString()
    relations = {found.lower() for found in re.findall(r"'UnresolvedRelation \[(\w+)\]", plan)}
    local = {n.lower() for names in re.findall(r"CTE \[(.*?)\]", plan) for n in names.split(", ")}
    for unknown in sorted(relations - local - set(tables)):
        raise ProjectError(
            f"tables.{name}.sql: there is no table '{unknown}'.", suggest(unknown, tables)
        )
    return sorted((relations & set(tables)) - (local & {name}))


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
    for view, rows in inputs.items():
        rows.createOrReplaceTempView(view)
    try:
        with users_sql(f"tables.{name}.sql"):
            derived = spark.sql(_bare(sql))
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


def _bare(sql: str) -> str:
    return sql.strip().rstrip(";")
