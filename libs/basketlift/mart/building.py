"""Bringing each table of the mart up to date in the workspace."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import Lock

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import named
from basketlift.errors import DataRefused
from basketlift.mart import checks, increments
from basketlift.mart.audits import FileAudit, TableRecord
from basketlift.mart.databases import read_database, typed_table
from basketlift.mart.derived import derive
from basketlift.mart.extracts import Extract
from basketlift.mart.files import Arrival, plan_reading
from basketlift.mart.loading import Load
from basketlift.project.model import Project
from basketlift.project.references import identity_of
from basketlift.workspace.tables import Workspace

_VIEWS = Lock()
"""Temporary views belong to the session, which the threads that build tables share."""


@dataclass
class Build:
    """One table's load. `before` is its last record, and `record` becomes the next."""

    spark: SparkSession
    project: Project
    workspace: Workspace
    mart: Callable[[str], DataFrame]
    name: str
    before: TableRecord
    record: TableRecord
    extracts: list[Extract] | None
    """None for a source that is no files."""
    replaced: list[str] = field(default_factory=list)
    """The files whose earlier audits, rejects and, under `append`, rows are outdated."""

    def __post_init__(self) -> None:
        self.table = self.project.tables[self.name]
        self.load = Load(self.project, self.name, self.mart, self.record)
        self.continues = self.table.load != "replace" and bool(self.before.files)

    def run(self) -> TableRecord:
        due = self._due()
        arriving, read = self._arriving(due)
        extends = self._can_extend(arriving)
        with cached(self.load.checked(arriving, None if extends else self._stored())) as rows:
            audits = self.load.audit(rows, due, read)
            own = [column for column in arriving.columns if not column.startswith("_")]
            rejected = checks.rejects(rows, own)
            self.load.judge(rejected, audits)
            self._write_rows(rows, audits, extends)
            self._write_rejects(rejected, audits)
        return self.record

    def _due(self) -> list[Extract]:
        extracts, loaded = self.extracts or [], self.before.files
        if self.continues and self.before.settings == self.record.settings:
            extracts = increments.new_or_changed(extracts, loaded)
        if self.extracts == [] and not self.continues:
            raise DataRefused(
                f"tables.{self.name}.source: no file is found.",
                "Put an extract there or correct the path, which is relative to the project file.",
            )
        self.replaced = (
            [extract.name for extract in extracts] if self.extracts is not None else [self.name]
        )
        self.replaced += increments.moved(self.extracts or [], loaded)
        return sorted(extracts, key=lambda extract: extract.recency)

    def _arriving(self, due: list[Extract]) -> tuple[DataFrame, Mapping[str, int] | None]:
        """The rows with `_file`, `_row`, `_reason` and `_text`, and the survey's counts."""
        table, zone = self.table, self.project.timezone
        same_source = self.continues or self.before.origin == self.record.origin
        earlier = self.before.settled if same_source and not table.sql else {}
        self.record.settled = dict(earlier) if self.continues else {}
        arrival: Arrival
        if table.sql:
            with _VIEWS:
                inputs = {other: self.mart(other) for other in self.record.needs}
                rows = derive(self.spark, self.name, table.sql, inputs)
            if not table.columns:
                return _with_bookkeeping(rows, self.name), None
            arrival = typed_table(rows, self.name, table, zone, earlier)
        elif self.extracts is None:
            rows = read_database(self.spark, self.name, table)
            arrival = typed_table(rows, self.name, table, zone, earlier)
        elif due:
            arrival = plan_reading(self.spark, self.name, table, due, zone, earlier).arrival(
                self.spark
            )
        else:
            return _with_bookkeeping(self._own_columns().limit(0), self.name), {}
        self.record.settled |= arrival.schema.settled
        self.record.titles = self.before.titles | arrival.titles
        self.record.notes += arrival.schema.notes
        self.load.explanations = arrival.schema.retyped
        return arrival.rows, arrival.read

    def _own_columns(self) -> DataFrame:
        rows = self.workspace.read(f"mart/{self.name}").drop(*self.before.looked_up)
        return _with_bookkeeping(rows, self.name).drop("_reason", "_text")

    def _stored(self) -> DataFrame | None:
        if not self.continues:
            return None
        rows = self._own_columns()
        return (
            rows.where(~F.col("_file").isin(self.replaced)) if self.table.load == "append" else rows
        )

    def _can_extend(self, arriving: DataFrame) -> bool:
        """Whether new files can be added without a look at the rows that are stored."""
        before, now = self.before, self.record
        return (
            self.continues
            and self.table.load == "append"
            and not self.table.key
            and (before.settings, before.lookups) == (now.settings, now.lookups)
            and not any(file in before.files for file in self.replaced)
            and set(arriving.dtypes[:-2]) == set(self._own_columns().dtypes)
            and self.workspace.is_as_published(f"mart/{self.name}")
        )

    def _write_rows(self, rows: DataFrame, audits: dict[str, FileAudit], extends: bool) -> None:
        record, before = self.record, self.before
        staying = {
            f: audit
            for f, audit in before.files.items()
            if self.continues and f not in self.replaced
        }
        record.files = dict(sorted((staying | audits).items()))
        if self.table.load == "merge":
            rows = increments.newest_per_key(
                rows, identity_of(self.project, self.name), before.files, audits
            )
        rows = rows.where(F.col("_fate").isin("kept", "stored"))
        if self.table.load == "merge":
            self.load.audit(rows.withColumn("_fate", F.lit("stored")), [], {})
        if extends:
            record.rows += before.rows
            record.orphans = {o: n + before.orphans.get(o, 0) for o, n in record.orphans.items()}
            record.nulls = {c: n + before.nulls.get(c, 0) for c, n in record.nulls.items()}
        self.load.require_little_loss(before)
        self.workspace.write(f"mart/{self.name}", self._presented(rows), append=extends)

    def _presented(self, rows: DataFrame) -> DataFrame:
        """The columns as stored, in files of about a million rows."""
        origin = ["_file", "_row"] if self.extracts is not None else []
        titles = self.before.titles | self.record.titles
        columns = [
            named(c).alias(c, metadata={"title": titles[c]}) if titles.get(c) else named(c)
            for c in rows.columns
            if not c.startswith("_")
        ]
        return rows.select(*columns, *origin).coalesce(1 + self.record.rows // 700_000)

    def _write_rejects(self, rejected: DataFrame, audits: dict[str, FileAudit]) -> None:
        name = f"rejects/{self.name}"
        existed = name in self.workspace.manifest.published()
        if existed and self.continues:
            earlier = self.workspace.read(name).where(~F.col("_file").isin(self.replaced))
            rejected = rejected.unionByName(earlier)
        if self.before.total("rejected") or any(audit.rejected for audit in audits.values()):
            self.workspace.write(name, rejected.coalesce(1))
        elif existed:
            self.workspace.keep(name)


def _with_bookkeeping(rows: DataFrame, name: str) -> DataFrame:
    nothing = F.lit(None).cast("string")
    columns = {
        "_file": F.lit(name),
        "_row": F.lit(None).cast("long"),
        "_reason": nothing,
        "_text": nothing,
    }
    return rows.withColumns({c: value for c, value in columns.items() if c not in rows.columns})
