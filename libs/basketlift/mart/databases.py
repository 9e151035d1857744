"""Sources that Spark reads itself: JDBC, Delta and catalog tables."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from basketlift.engine import payloads
from basketlift.engine.failures import SPARK_ERRORS
from basketlift.engine.frames import arrow_schema, spark_schema
from basketlift.engine.holding import held
from basketlift.engine.jdbc import cause_of
from basketlift.engine.outages import outage_in
from basketlift.errors import DataRefused, ServiceFailure
from basketlift.mart.files import Arrival
from basketlift.mart.jdbc import read_jdbc
from basketlift.mart.schema import Schema, decide_schema
from basketlift.mart.source_stats import SourceStats, gather_stats
from basketlift.mart.values.inference import FileStats, Settled
from basketlift.mart.values.typed import typed_cells
from basketlift.mart.width import require_width
from basketlift.project.tables import Table

_BATCH_ROWS = 200_000


def read_database(
    spark: SparkSession,
    name: str,
    table: Table,
    limit: int | None = None,
    scratch: str | None = None,
) -> DataFrame:
    """The source's rows, read once and held, so that both passes see the same ones."""
    try:
        if table.is_jdbc:
            return read_jdbc(spark, name, table, limit, scratch)
        reader = spark.read.format("delta")
        rows = spark.table(table.catalog) if table.catalog else reader.load(table.source[0])
        return held(rows.limit(limit) if limit else rows, scratch)
    except SPARK_ERRORS as error:
        cause = cause_of(error, table.source[0] if table.is_jdbc else "", table.jdbc.password)
        said = f"tables.{name}: the source cannot be read. {cause}."
        if outage_in(error):
            raise ServiceFailure(
                said, "If its address is right, run again once it is back."
            ) from None
        raise DataRefused(said, "Check its address, its name and the credentials.") from None


def typed_table(
    rows: DataFrame, name: str, table: Table, timezone: str, earlier: Mapping[str, Settled]
) -> Arrival:
    """A DataFrame's rows, cleaned and typed as those of a file are."""
    require_width(f"Table {name}", sum(c not in ("_file", "_row") for c in rows.columns))
    whole = stats_of(rows, table)
    if not whole.rows:
        if not (table.allow_empty or table.sql):
            raise DataRefused(
                f"The source of table {name} is empty.",
                f"If it is meant to be, set tables.{name}.allow_empty: true.",
            )
        no_rows = pa.RecordBatch.from_pylist([], arrow_schema(rows.schema))
        whole = gather_stats([typed_cells(no_rows)], table)
    stats = FileStats(name, whole.columns, stated=whole.stated_formats())
    schema = decide_schema(name, table, timezone, [(stats, whole)], earlier)
    return Arrival(typed_as(rows, name, schema), schema, {name: whole.rows})


def stats_of(rows: DataFrame, table: Table) -> SourceStats:
    def survey_task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield payloads.wrap(
            gather_stats(map(typed_cells, payloads.rebatched(batches, _BATCH_ROWS)), table)
        )

    whole = SourceStats()
    for found in payloads.collect(rows.mapInArrow(survey_task, payloads.SCHEMA)):
        whole.add(found)
    return whole


def typed_as(rows: DataFrame, name: str, schema: Schema) -> DataFrame:
    def typing_task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        cells = map(typed_cells, payloads.rebatched(batches, _BATCH_ROWS))
        return schema.rows(cells, 0, name, rows_before=None)

    return rows.mapInArrow(typing_task, spark_schema(schema.arrow))
