"""One table's way from its source to its checked rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named, quoted, require_columns
from basketlift.errors import DataRefused, ProjectError
from basketlift.mart import checks, increments
from basketlift.mart.audits import FileAudit, TableRecord
from basketlift.mart.keys import Keys, require_matches
from basketlift.mart.lookups import look_up
from basketlift.mart.width import require_width
from basketlift.project.model import Project
from basketlift.project.references import identity_of, is_looked_up, lookup_key
from basketlift.project.tables import Table
from basketlift.project.target import ColumnTarget


@dataclass(frozen=True)
class Joined:
    """A table's rows with each lookup's columns, and `_found_TABLE`."""

    rows: DataFrame
    looked_up: dict[str, str]
    """For each column that a lookup brought, the table that it came from."""


@dataclass(frozen=True)
class Counts:
    """All but `fates` count the rows that the table will hold."""

    fates: Mapping[str, Counter[str]]
    """For each file, how many of its arriving rows met each fate."""
    rows: int
    orphans: dict[str, int] = field(default_factory=dict)
    empty_keys: dict[str, int] = field(default_factory=dict)
    nulls: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Load:
    """Checks the rows that arrive, and joins them with those that stay."""

    project: Project
    name: str
    mart: Callable[[str], DataFrame]

    @property
    def table(self) -> Table:
        return self.project.tables[self.name]

    def checked(self, arriving: DataFrame, stored: DataFrame | None) -> Joined:
        """All rows with their lookups and `_fate`; that of the `stored` ones is "stored"."""
        table, identity = self.table, identity_of(self.project, self.name)
        own = [c for c in arriving.columns if c not in ("_file", "_row", *checks.HELPERS)]
        joined = self.with_lookups(arriving)
        rows, looked_up = (
            checks.with_fates(joined.rows, self.name, table, identity),
            joined.looked_up,
        )
        if stored is not None:
            staying = self.with_lookups(increments.in_new_types(self.name, stored, arriving))
            marked = staying.rows.withColumn("_fate", F.lit("stored"))
            rows = rows.unionByName(marked, allowMissingColumns=True)
            looked_up = looked_up | staying.looked_up
        if identity:
            among = [*identity, "_file", "_fate"] if table.load == "merge" else identity
            rows = checks.without_duplicates(rows, among, own)
        return Joined(rows, looked_up)

    def with_lookups(self, rows: DataFrame) -> Joined:
        table, place, target = self.table, f"tables.{self.name}", self.project.target
        is_target = isinstance(target, ColumnTarget) and target.table == self.name
        cutoff = target.cutoff if isinstance(target, ColumnTarget) and is_target else None
        looked_up: dict[str, str] = {}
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
            looked_up |= dict.fromkeys(brought, other)
        require_width(f"Table {self.name}", sum(not c.startswith("_") for c in rows.columns))
        require_columns(rows, table.key, f"{place}.key")
        if table.time:
            require_columns(rows, [table.time], f"{place}.time")
            if not (kind := dict(rows.dtypes)[table.time]).startswith(("date", "timestamp")):
                raise ProjectError(
                    f"{place}.time: column {table.time} is {kind}, not a date or a timestamp.",
                    "Give it a type under `columns`, or convert it in the SQL.",
                )
        return Joined(rows, looked_up)

    def count(self, rows: DataFrame, looked_up: Iterable[str], *, by_file: bool) -> Counts:
        """Counts fates and gaps in one job. A source that is no files counts as one."""
        gaps = {}
        for other, on in self.table.lookup.items():
            is_empty = " OR ".join(f"{quoted(column)} IS NULL" for column in on)
            gaps[f"_empty_{other}"] = is_empty
            gaps[f"_orphan_{other}"] = f"NOT ({quoted(f'_found_{other}')} OR {is_empty})"
        gaps |= {column: f"{quoted(column)} IS NULL" for column in looked_up}
        counts = [F.expr(f"count_if({gap}) AS {quoted(name)}") for name, gap in gaps.items()]
        file = F.col("_file") if by_file else F.lit(self.name)
        grouped = rows.groupBy(file.alias("_file"), "_fate")
        groups = [
            row.asDict() for row in grouped.agg(F.count("*").alias("_rows"), *counts).collect()
        ]
        fates: dict[str, Counter[str]] = defaultdict(Counter)
        for group in groups:
            if group["_fate"] != "stored":
                fates[group["_file"]][group["_fate"]] = group["_rows"]
        staying = [group for group in groups if group["_fate"] in ("kept", "stored")]
        return Counts(
            fates,
            rows=sum(group["_rows"] for group in staying),
            orphans={o: sum(g[f"_orphan_{o}"] for g in staying) for o in self.table.lookup},
            empty_keys={o: sum(g[f"_empty_{o}"] for g in staying) for o in self.table.lookup},
            nulls={column: sum(g[column] for g in staying) for column in looked_up},
        )

    def require_matches(self, rows: DataFrame, record: TableRecord) -> None:
        """Looks at the keys themselves only where most of the table's rows found no match."""
        pairs = {}
        for other, on in self.table.lookup.items():
            if 2 * (record.orphans[other] + record.empty_keys[other]) > record.rows:
                theirs = Keys(other, lookup_key(self.project.tables[other]), self.mart(other))
                pairs[f"tables.{self.name}.lookup.{other}"] = Keys(self.name, on, rows), theirs
        require_matches(pairs)

    def judge(
        self, rejected: DataFrame, audits: dict[str, FileAudit], explanations: Sequence[str]
    ) -> dict[str, int]:
        """The rejects by reason. Refuses too many, and an ambiguous key that others look up."""
        if not any(audit.rejected for audit in audits.values()):
            return {}
        reasons = checks.reasons_of(rejected)
        for kind, rows, example in reasons:
            if kind == checks.CONFLICT and is_looked_up(self.project, self.name):
                raise DataRefused(
                    f"Table {self.name} is looked up by {', '.join(self.table.key)}, but {rows:,} "
                    f"rows have duplicate keys and differ, as in {example}",
                    "Leave one row a key with `where` or a derived table, or, if the rows are "
                    "versions, name the column that dates them in `time`.",
                )
        checks.require_few_rejects(self.name, self.table, audits, reasons, explanations)
        return {kind: rows for kind, rows, _ in reasons}
