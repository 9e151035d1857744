"""A database's rows as of one moment, over several connections where that is safe."""

from datetime import date
from itertools import pairwise
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from basketlift.engine.failures import SPARK_ERRORS
from basketlift.engine.holding import held
from basketlift.engine.jdbc import Connection, DatabaseColumn, connected, options_of
from basketlift.engine.outages import outage_in
from basketlift.errors import ProjectError, suggest
from basketlift.project.fields import snake_case
from basketlift.project.tables import Table

_ONE_VIEW = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
_SPLIT = "basketlift_split"
_ALL = ["1 = 1"]


def read_jdbc(
    spark: SparkSession, name: str, table: Table, limit: int | None, scratch: str | None
) -> DataFrame:
    """The rows, already fetched: the view that the connections share ends with this call."""
    settings, url = table.jdbc, table.source[0]
    query = settings.query and settings.query.strip().rstrip(";")
    relation = f"({query}\n) source_rows" if query else settings.table or name
    options = options_of(spark, url, settings)
    options |= {"fetchsize": "10000", "preferTimestampNTZ": "true"}
    is_postgres = url.startswith("jdbc:postgresql:")
    with connected(spark, options | {"dbtable": relation}) as database:
        columns = database.columns(relation)
        values = {
            (quoted := database.quoted(column.name)): _readable(quoted, column)
            if is_postgres
            else quoted
            for column in columns
        }
        chosen = [f"{value} AS {quoted}" for quoted, value in values.items()]
        # Distinct columns of one name would otherwise be read as one.
        if len(chosen) < len(columns):
            raise ProjectError(f"tables.{name}.jdbc: two columns share a name.", "Rename one.")
        split = None if limit else _split_column(name, table, columns)
        if not isinstance(database, Connection):
            # PostgreSQL is read as of one moment, which without a snapshot takes one statement.
            split = split if settings.partition_by and not is_postgres else None
        elif split and is_postgres and (snapshot := _exported_snapshot(database)):
            options["sessionInitStatement"] = f"{_ONE_VIEW}; SET TRANSACTION SNAPSHOT '{snapshot}'"
        elif not settings.partition_by:
            split = None  # Only a single statement is sure to see each row once.
        ranges = _ALL
        if split:
            value = values[database.quoted(split)]
            bounds = f"(SELECT MIN({value}) AS low, MAX({value}) AS high FROM {relation}) bounds"
            (found,) = spark.read.jdbc(url, bounds, properties=options).toArrow().to_pylist()
            low, high = found.values()
            ranges = _ranges(low, high, settings.partitions)
            # The column as it is stored, so that the database can use its index.
            chosen.append(f"{database.quoted(split)} AS {_SPLIT}")
        selection = f"(SELECT {', '.join(chosen)} FROM {relation}) chosen_rows"
        rows = spark.read.jdbc(url, selection, predicates=ranges, properties=options).drop(_SPLIT)
        return held(rows.limit(limit) if limit else rows, scratch)


def _readable(quoted: str, column: DatabaseColumn) -> str:
    """PostgreSQL's values that Spark has no type for. Infinity and NaN are missing."""
    if column.type in ("date", "timestamp", "timestamptz"):
        return f"NULLIF(NULLIF({quoted}, 'infinity'), '-infinity')"
    if column.type == "numeric" and column.precision:
        return f"NULLIF({quoted}, 'NaN')"
    if column.type in ("numeric", "float4", "float8"):
        return f"CASE WHEN {quoted} - {quoted} = 0 THEN {quoted} END"
    stand_in = {"money": "numeric(23, 4)", "time": "text", "timetz": "text"}.get(column.type)
    return f"CAST({quoted} AS {stand_in})" if stand_in else quoted


def _split_column(name: str, table: Table, columns: list[DatabaseColumn]) -> str | None:
    """A query is split only on request: each connection runs it anew, perhaps to other rows."""
    settings, names = table.jdbc, {snake_case(column.name): column for column in columns}
    if settings.partition_by and snake_case(settings.partition_by) not in names:
        raise ProjectError(
            f"tables.{name}.jdbc.partition_by: there is no column '{settings.partition_by}'.",
            suggest(settings.partition_by, names),
        )
    wanted = settings.partition_by or ("" if settings.query else next(iter(table.key), ""))
    column = names.get(snake_case(wanted))
    can_split = column and column.is_measured and column.type != "money"
    return column.name if column and can_split and settings.partitions > 1 else None


def _exported_snapshot(database: Connection) -> str | None:
    """None from a database that only speaks PostgreSQL's protocol."""
    try:
        database.execute(_ONE_VIEW)
        return database.text("SELECT pg_export_snapshot()")
    except SPARK_ERRORS as error:
        if outage_in(error):
            raise
        database.roll_back()
        return None


def _ranges(low: Any, high: Any, parts: int) -> list[str]:
    """Conditions of which each row meets exactly one, whatever its value."""
    if low is None or low == high:
        return _ALL
    steps = [(high - low) * part for part in range(1, parts)]
    if isinstance(low, int):
        edges = [low + step // parts for step in steps]
    else:
        edges = [low + step / parts for step in steps]
    mark = "'" if isinstance(low, date) else ""
    literals = [f"{mark}{edge}{mark}" for edge in sorted(set(edges))]
    between = [f"{_SPLIT} >= {start} AND {_SPLIT} < {end}" for start, end in pairwise(literals)]
    return [
        f"{_SPLIT} < {literals[0]} OR {_SPLIT} IS NULL",
        *between,
        f"{_SPLIT} >= {literals[-1]}",
    ]
