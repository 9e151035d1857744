"""Bringing each table of the mart up to date in the workspace."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from basketlift.engine.caching import cached
from basketlift.engine.frames import is_repeatable
from basketlift.errors import DataRefused
from basketlift.mart import checks, increments
from basketlift.mart.audits import FileAudit, TableRecord
from basketlift.mart.databases import read_database, typed_table
from basketlift.mart.derived import derive
from basketlift.mart.files import Arrival, plan_reading
from basketlift.mart.identity import Changes, KnownFile, compare, refreshed, require_uncut
from basketlift.mart.loading import Counts, Load
from basketlift.mart.staging import Staged
from basketlift.mart.values.inference import Settled
from basketlift.project.model import Project
from basketlift.project.references import identity_of
from basketlift.project.tables import Table
from basketlift.workspace.tables import Workspace


@dataclass(frozen=True)
class _Delivery:
    """The rows that arrive, with `_file`, `_row`, `_reason` and `_text`, and how they were read."""

    rows: DataFrame
    read: Mapping[str, int] | None
    """The rows of each file, as counted before they were typed; None for a query's."""
    settled: dict[str, Settled] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    retyped: Sequence[str] = ()
    staged: Staged | None = None


@dataclass(frozen=True)
class Build:
    """One table's load. `before` is its last record, and `basis` says what the next rests on."""

    spark: SparkSession
    project: Project
    workspace: Workspace
    mart: Callable[[str], DataFrame]
    name: str
    before: TableRecord
    basis: TableRecord
    files: list[KnownFile] | None
    """None for a source that is no files."""
    staging: Path | None

    @property
    def table(self) -> Table:
        return self.project.tables[self.name]

    @property
    def continues(self) -> bool:
        """Whether the rows that are stored stay."""
        return self.table.load != "replace" and bool(self.before.files)

    @property
    def same_source(self) -> bool:
        return self.continues or self.before.origin == self.basis.origin

    def run(self) -> TableRecord:
        load = Load(self.project, self.name, self.mart)
        changes = self._changes()
        delivery = self._delivery(changes.due)
        outdated = changes.outdated + self._moved_without_digest(changes, delivery)
        extends = self._can_extend(delivery.rows, outdated)
        checked = load.checked(delivery.rows, None if extends else self._stored(outdated))
        ready = delivery.staged if self._only_types(extends) else None
        is_cheap = delivery.staged and not self.table.key and is_repeatable(checked.rows)
        with nullcontext(checked.rows) if is_cheap else cached(checked.rows) as rows:
            if ready:
                counts = Counts(ready.fates, sum(f["kept"] for f in ready.fates.values()))
            else:
                counts = load.count(rows, checked.looked_up, by_file=delivery.read is not None)
            audits = self._audits(changes.due, delivery, counts)
            own = [column for column in delivery.rows.columns if not column.startswith("_")]
            rejected = checks.rejects(rows, own)
            reasons = load.judge(rejected, audits, delivery.retyped)
            if self.table.load == "merge":
                identity = identity_of(self.project, self.name)
                rows = increments.newest_per_key(rows, identity, self.before.files, audits)
                counts = load.count(rows, checked.looked_up, by_file=False)
            found = {
                **self._totals(counts, extends),
                "files": self._files(audits, outdated),
                "settled": (self.before.settled if self.continues else {}) | delivery.settled,
                "titles": self.before.titles | delivery.titles,
                "looked_up": checked.looked_up,
                "reasons": reasons,
                "notes": [*changes.notes, *delivery.notes],
            }
            record = self.basis.model_copy(update=found)
            self._require_little_loss(record)
            whole = rows
            if extends and self.table.lookup:
                stored = self.workspace.read(f"mart/{self.name}")
                whole = rows.unionByName(stored, allowMissingColumns=True)
            load.require_matches(whole, record)
            # The rejects come first, since they are read from files that the table may take.
            self._write_rejects(rejected, audits, outdated)
            presented, files = self._presented(rows, record), ready.sound if ready else ()
            self.workspace.write(f"mart/{self.name}", presented, append=extends, ready=files)
        return record

    def _only_types(self, extends: bool) -> bool:
        """Whether all rows that can be typed are stored just as they arrive, and no others."""
        table = self.table
        is_changed = table.key or table.checks or table.where or table.lookup
        return not is_changed and (extends or not self.continues)

    def _changes(self) -> Changes:
        if self.files is None:
            return Changes([], [self.name], [])
        if not self.files and not self.continues:
            raise DataRefused(
                f"tables.{self.name}.source: no file is found.",
                "Put an extract there or correct the path, which is relative to the project file.",
            )
        loaded = self.before.files if self.continues else {}
        reread = self.before.settings != self.basis.settings
        return compare(self.files, loaded, self.table.load, reread=reread)

    def _moved_without_digest(self, changes: Changes, delivery: _Delivery) -> list[str]:
        """Format 1 kept no digests, so a file that it appended is known again by its rows."""
        sizes = {file.identity.size for file in changes.due if file.name not in self.before.files}
        suspects = {
            name: audit
            for name, audit in self.before.files.items()
            if not audit.digest and audit.size in sizes and name not in changes.outdated
        }
        if not suspects or self.table.load != "append":
            return []
        newcomers = delivery.rows.where(~F.col("_file").isin(changes.outdated))
        return increments.delivered_again(self._own_columns(), newcomers, suspects)

    def _delivery(self, due: list[KnownFile]) -> _Delivery:
        table, zone = self.table, self.project.timezone
        earlier = self.before.settled if self.same_source and not table.sql else {}
        arrival: Arrival
        if table.sql:
            inputs = {other: self.mart(other) for other in self.basis.needs}
            rows = derive(self.spark, self.name, table.sql, inputs)
            if not table.columns:
                return _Delivery(_with_bookkeeping(rows, self.name), None)
            arrival = typed_table(rows, self.name, table, zone, earlier)
        elif self.files is None:
            rows = read_database(self.spark, self.name, table, scratch=self.workspace.scratch())
            arrival = typed_table(rows, self.name, table, zone, earlier)
        elif due:
            extracts = [file.extract for file in due]
            reading = plan_reading(
                self.spark, self.name, table, extracts, zone, earlier, adds=self.continues
            )
            if not reading.parts:
                return self._no_rows(reading.read)
            arrival = reading.arrival(self.spark, self.staging)
        else:
            return self._no_rows({})
        schema = arrival.schema
        return _Delivery(
            arrival.rows,
            arrival.read,
            schema.settled,
            arrival.titles,
            schema.notes,
            schema.retyped,
            arrival.staged,
        )

    def _no_rows(self, read: Mapping[str, int]) -> _Delivery:
        return _Delivery(_with_bookkeeping(self._own_columns().limit(0), self.name), read)

    def _own_columns(self) -> DataFrame:
        rows = self.workspace.read(f"mart/{self.name}").drop(*self.before.looked_up)
        return _with_bookkeeping(rows, self.name).drop("_reason", "_text")

    def _stored(self, outdated: list[str]) -> DataFrame | None:
        if not self.continues:
            return None
        rows = self._own_columns()
        return rows.where(~F.col("_file").isin(outdated)) if self.table.load == "append" else rows

    def _can_extend(self, arriving: DataFrame, outdated: list[str]) -> bool:
        """Whether new files can be added without a look at the rows that are stored."""
        before, now = self.before, self.basis
        return (
            self.continues
            and self.table.load == "append"
            and not self.table.key
            and (before.settings, before.lookups) == (now.settings, now.lookups)
            and before.empty_keys.keys() == before.orphans.keys()  # Format 1 had them as one.
            and not outdated
            and set(arriving.dtypes[:-2]) == set(self._own_columns().dtypes)
            and self.workspace.is_as_published(f"mart/{self.name}")
        )

    def _audits(
        self, due: list[KnownFile], delivery: _Delivery, counts: Counts
    ) -> dict[str, FileAudit]:
        """The fates of each file's rows, which must be as many as were first counted."""
        read = delivery.read
        if read is None:
            read = {self.name: counts.fates[self.name].total()}
        marks = {file.name: dict(file.identity, recency=file.extract.recency) for file in due}
        audits = {}
        for file, rows in read.items():
            if counts.fates[file].total() != rows:
                raise DataRefused(
                    f"{file} changed while it was being read.", "Run again once it is whole."
                )
            audit = {"read": rows, **counts.fates[file], **marks.get(file, {})}
            audits[file] = FileAudit.model_validate(audit)
        if self.same_source and self.table.max_loss < 1:
            require_uncut(self.name, audits, self.before.files)
        return audits

    def _files(self, audits: dict[str, FileAudit], outdated: list[str]) -> dict[str, FileAudit]:
        earlier = refreshed(self.before.files, self.files or []) if self.continues else {}
        staying = {file: audit for file, audit in earlier.items() if file not in outdated}
        return dict(sorted((staying | audits).items()))

    def _totals(self, counts: Counts, extends: bool) -> dict[str, object]:
        earlier = self.before if extends else TableRecord()
        return {
            "rows": counts.rows + earlier.rows,
            "orphans": _added(counts.orphans, earlier.orphans),
            "empty_keys": _added(counts.empty_keys, earlier.empty_keys),
            "nulls": _added(counts.nulls, earlier.nulls),
        }

    def _require_little_loss(self, record: TableRecord) -> None:
        """A short extract must not replace a full one. Changed settings may drop what they like."""
        earlier = self.before.rows
        same_question = self.before.settings == record.settings and not self.table.sql
        if same_question and record.rows < (1 - self.table.max_loss) * earlier:
            raise DataRefused(
                f"Table {self.name} would shrink from {earlier:,} rows to {record.rows:,}.",
                "The extract may be partial. If it is right, pass --set "
                f"tables.{self.name}.max_loss=1.",
            )

    def _presented(self, rows: DataFrame, record: TableRecord) -> DataFrame:
        """The rows that stay, with their columns as stored, in files of about a million rows."""
        origin = ["_file", "_row"] if self.files is not None else []
        titles = {name: {"title": title} for name, title in record.titles.items() if title}
        own = [column for column in rows.schema if not column.name.startswith("_")]
        columns = [
            StructField(column.name, column.dataType, metadata=titles.get(column.name))
            for column in (*own, *(rows.schema[name] for name in origin))
        ]
        staying = rows.where(F.col("_fate").isin("kept", "stored"))
        return staying.to(StructType(columns)).coalesce(1 + record.rows // 700_000)

    def _write_rejects(
        self, rejected: DataFrame, audits: dict[str, FileAudit], outdated: list[str]
    ) -> None:
        name = f"rejects/{self.name}"
        if name in self.workspace.manifest.published() and self.continues:
            earlier = self.workspace.read(name).where(~F.col("_file").isin(outdated))
            rejected = rejected.unionByName(earlier)
        if self.before.total("rejected") or any(audit.rejected for audit in audits.values()):
            self.workspace.write(name, rejected.coalesce(1))
        else:
            self.workspace.keep(name)


def _added(counts: Mapping[str, int], earlier: Mapping[str, int]) -> dict[str, int]:
    return {name: count + earlier.get(name, 0) for name, count in counts.items()}


def _with_bookkeeping(rows: DataFrame, name: str) -> DataFrame:
    nothing = F.lit(None).cast("string")
    columns = {
        "_file": F.lit(name),
        "_row": F.lit(None).cast("long"),
        "_reason": nothing,
        "_text": nothing,
    }
    return rows.withColumns({c: value for c, value in columns.items() if c not in rows.columns})
