"""An export as a table of a database.

Tasks fill a staging table, each in a transaction of its own. One more transaction then moves those
rows into the real table, which is not dropped, and so keeps its grants, indexes and views.
"""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import ArrayType, StringType, StructField

from basketlift.engine import jdbc
from basketlift.engine.columns import quoted
from basketlift.engine.failures import SPARK_ERRORS
from basketlift.engine.outages import outage_in
from basketlift.errors import ProjectError, ServiceFailure
from basketlift.project.tables import is_postgres
from basketlift.workspace.destinations import Destination
from basketlift.workspace.exporting import NESTED, Arranged

_WRITING = {"batchsize": "10000", "numPartitions": "4"}
# A failed batch would be quoted in the message, with all that it says about people.
_WRITING_TO_POSTGRES = {"reWriteBatchedInserts": "true", "logServerErrorDetail": "false"}
_DESCRIPTION = """(
    SELECT CAST(c.relkind AS text) AS kind, obj_description(c.oid, 'pg_class') AS remark,
        CAST(a.attname AS text) AS name, format_type(a.atttypid, a.atttypmod) AS type, a.attnum
    FROM pg_class c
    LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.oid = to_regclass({table})
) described"""


def write_database(export: Arranged, to: Destination, project: str) -> None:
    login, spark = to.database, export.rows.sparkSession
    assert login is not None
    try:
        writer = _Writer(spark, jdbc.options_of(spark, login.url, login), to)
        if is_postgres(login.url):
            _to_postgres(writer, export, f"Written by basketlift for the project '{project}'.")
        else:
            _to_any(writer, export)
    except SPARK_ERRORS as error:
        cause = jdbc.cause_of(error, login.url, login.password)
        if outage_in(error):
            raise ServiceFailure(
                f"--to: {to} is out of reach. {cause}.",
                "If its address is right, run again once it is back.",
            ) from None
        raise to.unwritable(cause) from None


@dataclass(frozen=True)
class _Writer:
    spark: SparkSession
    options: Mapping[str, str]
    to: Destination

    def execute(self, *statements: str) -> None:
        jdbc.transact(self.spark, self.options, statements)

    def read(self, relation: str) -> DataFrame:
        return self.spark.read.format("jdbc").options(**self.options, dbtable=relation).load()

    def create(self, table: str, rows: DataFrame, more: Mapping[str, str]) -> None:
        rows.write.format("jdbc").options(**self.options, **more, dbtable=table).save()

    def discard(self, table: str) -> None:
        """It may never have been made."""
        quietly = "IF EXISTS " * is_postgres(self.options["url"])
        with suppress(*SPARK_ERRORS):
            self.execute(f"DROP TABLE {quietly}{table}")

    @contextmanager
    def staged(self, table: str, export: Arranged, more: Mapping[str, str]) -> Iterator[None]:
        """Within the block the table holds every row once, which a retried task may not leave."""
        try:
            self.create(table, export.rows, {**_WRITING, **more})
            counted = self.read(f"(SELECT COUNT(*) AS n FROM {table}) counted").collect()[0][0]
            if counted != export.total:
                raise ServiceFailure(
                    f"--to: {counted:,.0f} rows reached the database, not {export.total:,}, so "
                    f"{self.to} is left as it was.",
                    "Run again.",
                )
            yield
        finally:
            self.discard(table)


class _Described(NamedTuple):
    is_table: bool
    remark: str
    columns: dict[str, str]
    """Each one's type, by its quoted name."""


def _to_postgres(writer: _Writer, export: Arranged, mark: str) -> None:
    """Lists become arrays, and maps jsonb. A comment on the table says that it is ours."""
    *schema, name = map(_identifier, writer.to.stored(str.lower))
    table, staging = ".".join([*schema, name]), ".".join([*schema, _staging_name()])
    before = _described(writer, table)
    if before and not before.is_table:
        raise ProjectError(f"--to: {writer.to} exists, and is no table.", "Name another.")
    if before:
        writer.to.require_leave(is_ours=mark in before.remark)
    as_json = [field.name for field in export.rows.schema if _is_more_than_a_list(field)]
    cells = [f"to_json({quoted(c)})" if c in as_json else quoted(c) for c in export.rows.columns]
    rows = export.rows.selectExpr(*cells).toDF(*export.rows.columns)
    with writer.staged(staging, export._replace(rows=rows), _WRITING_TO_POSTGRES):
        for column in map(_identifier, as_json):
            writer.execute(f"ALTER TABLE {staging} ALTER {column} TYPE jsonb USING {column}::jsonb")
        if before is None:
            comment = f"COMMENT ON TABLE {staging} IS {_text(mark)}"
            writer.execute(comment, f"ALTER TABLE {staging} RENAME TO {name}")
            return
        staged = _described(writer, staging)
        assert staged is not None
        # Someone else's table keeps its definition, if that has a place for every column.
        stays = mark not in before.remark and staged.columns.keys() <= before.columns.keys()
        writer.execute(
            "SET LOCAL lock_timeout = '2min'",
            # Readers go on. A second export waits, or neither would delete the other's rows.
            f"LOCK TABLE {table} IN EXCLUSIVE MODE",
            f"DELETE FROM {table}",
            *([] if stays else _reshaping(table, before.columns, staged.columns)),
            _copying(staging, list(staged.columns), table, list(staged.columns)),
        )


def _described(writer: _Writer, table: str) -> _Described | None:
    found = writer.read(_DESCRIPTION.format(table=_text(table))).collect()
    if not found:
        return None
    present = sorted((row for row in found if row["name"]), key=lambda row: row["attnum"])
    columns = {_identifier(row["name"]): row["type"] for row in present}
    return _Described(found[0]["kind"] in ("r", "p"), found[0]["remark"] or "", columns)


def _reshaping(table: str, old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """A change of type would rewrite the table, which older snapshots then see as empty."""
    changes = [f"DROP {name}" for name, kind in old.items() if new.get(name) != kind]
    changes += [f"ADD {name} {kind}" for name, kind in new.items() if old.get(name) != kind]
    return [f"ALTER TABLE {table} {', '.join(changes)}"] if changes else []


def _to_any(writer: _Writer, export: Arranged) -> None:
    """In standard SQL, which has no lists, and no comment by which to know a table as ours."""
    rows = export.rows.selectExpr(*map(_flattened, export.rows.schema)).toDF(*export.rows.columns)
    with jdbc.connected(writer.spark, {**writer.options, "dbtable": "any"}) as database:
        if not isinstance(database, jdbc.Connection):
            raise ProjectError(
                "--to: through Spark Connect, only PostgreSQL can be written in one transaction.",
                "Export from a session of basketlift's own, or to a catalog table.",
            )
        *schema, name = map(database.quoted, writer.to.stored(database.folded))
        table, staging = ".".join([*schema, name]), ".".join([*schema, _staging_name()])
        present = {column.lower(): database.quoted(column) for column in _names(database, table)}
        own = [database.quoted(column) for column in rows.columns]
    if present:
        writer.to.require_leave(is_ours=False)
    if present and (lacking := [column for column in rows.columns if column not in present]):
        raise ProjectError(
            f"--to: {writer.to} has no column {', '.join(lacking)}.",
            "Choose others with --columns, or drop the table.",
        )
    theirs = [present[column] for column in rows.columns] if present else own
    with writer.staged(staging, export._replace(rows=rows), {}):
        if not present:
            writer.create(table, rows.limit(0), {})
        try:
            writer.execute(f"DELETE FROM {table}", _copying(staging, own, table, theirs))
        except BaseException:
            if not present:
                writer.discard(table)
            raise


def _names(database: jdbc.Connection, table: str) -> list[str]:
    """None of a table that cannot be read. If it exists all the same, making it will fail."""
    try:
        return [column.name for column in database.columns(table)]
    except SPARK_ERRORS as error:
        if outage_in(error):
            raise
        return []


def _copying(source: str, own: Sequence[str], table: str, theirs: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(theirs)}) SELECT {', '.join(own)} FROM {source}"


def _flattened(field: StructField) -> str:
    """As in a CSV export."""
    kind, column = field.dataType, quoted(field.name)
    if isinstance(kind, ArrayType) and isinstance(kind.elementType, StringType):
        return f"array_join({column}, ' | ')"
    return f"to_json({column})" if isinstance(kind, NESTED) else column


def _is_more_than_a_list(field: StructField) -> bool:
    kind = field.dataType
    return isinstance(kind.elementType if isinstance(kind, ArrayType) else kind, NESTED)


def _staging_name() -> str:
    return f"basketlift_{uuid.uuid4().hex[:16]}"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(value: str) -> str:
    """With an E, whatever the server's `standard_conforming_strings`."""
    return "E'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
