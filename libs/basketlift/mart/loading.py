"""One table's way from its source to its checked rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named, require_columns
from basketlift.errors import DataRefused, ProjectError
from basketlift.mart import checks, increments
from basketlift.mart.audits import FileAudit, TableRecord
from basketlift.mart.extracts import Extract
from basketlift.mart.lookups import look_up
from basketlift.project.model import Project
from basketlift.project.references import identity_of, is_looked_up, lookup_key
from basketlift.project.tables import Table
from basketlift.project.target import ColumnTarget


@dataclass
class Load:
    """Checks the rows that arrive, joins them with those that stay, and fills in the record."""

    project: Project
    name: str
    mart: Callable[[str], DataFrame]
    record: TableRecord
    explanations: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return self.project.tables[self.name]

    def checked(self, arriving: DataFrame, stored: DataFrame | None) -> DataFrame:
        """All rows with their lookups and `_fate`; that of the `stored` ones is "stored"."""
        table, identity = self.table, identity_of(self.project, self.name)
        own = [c for c in arriving.columns if c not in ("_file", "_row", *checks.HELPERS)]
        rows = checks.with_fates(self.with_lookups(arriving), self.name, table, identity)
        if stored is not None:
            stored = increments.in_new_types(self.name, stored, arriving)
            staying = self.with_lookups(stored).withColumn("_fate", F.lit("stored"))
            rows = rows.unionByName(staying, allowMissingColumns=True)
        if identity:
            among = [*identity, "_file", "_fate"] if table.load == "merge" else identity
            rows = checks.without_duplicates(rows, among, own)
        return rows

    def with_lookups(self, rows: DataFrame) -> DataFrame:
        """The rows with each lookup's columns, and `_found_TABLE`."""
        table, place, target = self.table, f"tables.{self.name}", self.project.target
        is_target = isinstance(target, ColumnTarget) and target.table == self.name
        cutoff = target.cutoff if isinstance(target, ColumnTarget) and is_target else None
        for other, on in table.lookup.items():
            require_columns(rows, on, f"{place}.lookup.{other}")
            time = cutoff or table.time
            before = set(rows.columns)
            rows = look_up(
                rows,
                self.mart(other),
                on=on,
                key=lookup_key(self.project.tables[other]),
                prefix=other,
                valid_from=self.project.tables[other].time,
                at=named(time) if time and time in before else None,
                strictly_before=cutoff is not None,
            ).withColumnRenamed("_matched", f"_found_{other}")
            brought = [c for c in rows.columns if c not in before and not c.startswith("_")]
            self.record.looked_up |= dict.fromkeys(brought, other)
        require_columns(rows, table.key, f"{place}.key")
        if table.time:
            require_columns(rows, [table.time], f"{place}.time")
            if not (kind := dict(rows.dtypes)[table.time]).startswith(("date", "timestamp")):
                raise ProjectError(
                    f"{place}.time: column {table.time} is {kind}, not a date or a timestamp.",
                    "Give it a type under `columns`, or convert it in the SQL.",
                )
        return rows

    def audit(
        self, rows: DataFrame, extracts: list[Extract], read: Mapping[str, int] | None
    ) -> dict[str, FileAudit]:
        """Counts the fates in one job. `read` is what the survey counted, which they must match."""
        record = self.record
        gaps = {f"_found_{other}": ~F.col(f"_found_{other}") for other in self.table.lookup}
        gaps |= {column: named(column).isNull() for column in record.looked_up}
        counts = [
            F.count("*").alias("_rows"),
            *(F.count_if(gap).alias(name) for name, gap in gaps.items()),
        ]
        file = F.col("_file") if read is not None else F.lit(self.name)
        groups = rows.groupBy(file.alias("_file"), "_fate").agg(*counts).collect()
        read = read if read is not None else {self.name: sum(group["_rows"] for group in groups)}
        audits = {name: FileAudit(read=count) for name, count in read.items()}
        for extract in extracts:
            audit = audits[extract.name]
            audit.size, audit.modified_ns, audit.recency = (
                extract.size,
                extract.modified_ns,
                extract.recency,
            )
        for group in groups:
            if group["_fate"] != "stored":
                setattr(audits[group["_file"]], group["_fate"], group["_rows"])
        for name, audit in audits.items():
            if audit.read != audit.kept + audit.filtered + audit.rejected:
                raise DataRefused(
                    f"{name} changed while it was being read.", "Run again once it is whole."
                )
        staying = [group for group in groups if group["_fate"] in ("kept", "stored")]
        record.rows = sum(group["_rows"] for group in staying)
        record.orphans = {o: sum(g[f"_found_{o}"] for g in staying) for o in self.table.lookup}
        record.nulls = {column: sum(g[column] for g in staying) for column in record.looked_up}
        return audits

    def judge(self, rejected: DataFrame, audits: dict[str, FileAudit]) -> None:
        """Refuses a load with too many rejects, or with an ambiguous key that others look up."""
        if not any(audit.rejected for audit in audits.values()):
            return
        reasons = checks.reasons_of(rejected)
        self.record.reasons = {kind: rows for kind, rows, _ in reasons}
        for kind, rows, example in reasons:
            if kind == checks.CONFLICT and is_looked_up(self.project, self.name):
                raise DataRefused(
                    f"Table {self.name} is looked up by {', '.join(self.table.key)}, but {rows:,} "
                    f"rows have duplicate keys and differ, as in {example}",
                    "Leave one row a key with `where` or a derived table, or, if the rows are "
                    "versions, name the column that dates them in `time`.",
                )
        checks.require_few_rejects(self.name, self.table, audits, reasons, self.explanations)

    def require_little_loss(self, before: TableRecord) -> None:
        """A short extract must not replace a full one. Changed settings may drop what they like."""
        now, limit = self.record.rows, self.table.max_loss
        same_question = before.settings == self.record.settings and not self.table.sql
        if same_question and now < (1 - limit) * before.rows:
            raise DataRefused(
                f"Table {self.name} would shrink from {before.rows:,} rows to {now:,}.",
                "The extract may be partial. If it is right, pass --set "
                f"tables.{self.name}.max_loss=1.",
            )
