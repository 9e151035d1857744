"""Each arriving row's fate: kept, filtered or rejected."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from basketlift.engine.columns import condition, named, quoted
from basketlift.errors import DataRefused
from basketlift.mart.audits import FileAudit
from basketlift.project.tables import Table
from basketlift.words import counted

CONFLICT = "key: rows with the same key differ"
_REPEAT = "key: repeats an earlier row"
HELPERS = ("_reason", "_text", "_fate")


def with_fates(rows: DataFrame, name: str, table: Table, identity: Sequence[str]) -> DataFrame:
    """The rows with `_fate`, and a `_reason` for each rejected one.

    A row that `where` leaves out need not meet the key and the checks.
    """
    wanted = condition(rows, table.where, f"tables.{name}.where") if table.where else F.lit(True)
    failures = [F.when(named(c).isNull(), F.lit(f"key: {c} is missing")) for c in identity]
    failures += [
        F.when(~condition(rows, sql, f"tables.{name}.checks.{check}"), F.lit(f"check: {check}"))
        for check, sql in table.checks.items()
    ]
    reason = F.coalesce("_reason", *(F.when(wanted, failure) for failure in failures))
    fate = F.when(reason.isNotNull(), "rejected").when(wanted, "kept").otherwise("filtered")
    return rows.withColumns({"_fate": fate, "_reason": reason})


def without_duplicates(rows: DataFrame, among: Sequence[str], values: Sequence[str]) -> DataFrame:
    """Rejects repeats of a row, and all rows that share a key but disagree: none is the true one.

    Rows whose `_fate` is "stored" were loaded before, and stay whatever arrives.
    """
    in_play = F.col("_fate").isin("kept", "stored")
    order = (F.col("_fate") != "stored", "_file", "_row")
    same_key = Window.partitionBy(in_play, *map(named, among)).orderBy(*order)
    all_of_them = same_key.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    cells = ", ".join(f"{column}, {column} IS NULL" for column in map(quoted, values))
    hashed = rows.withColumn("_content", F.expr(f"xxhash64({cells})"))
    differ = F.min("_content").over(all_of_them) != F.max("_content").over(all_of_them)
    fault = F.when(differ, CONFLICT).when(F.row_number().over(same_key) > 1, _REPEAT)
    marked = hashed.withColumn(
        "_reason", F.when(F.col("_fate") == "kept", fault).otherwise(F.col("_reason"))
    )
    return marked.withColumn(
        "_fate", F.when(F.col("_reason").isNotNull(), "rejected").otherwise(F.col("_fate"))
    ).drop("_content")


def rejects(rows: DataFrame, own: Sequence[str]) -> DataFrame:
    as_json = F.expr(f"to_json(struct({', '.join(map(quoted, own))}))")
    text = F.coalesce(F.regexp_replace("_text", r"[\r\n]+$", ""), as_json)
    return rows.where("_fate = 'rejected'").select(
        "_file", "_row", F.col("_reason").alias("reason"), text.alias("text")
    )


def lost_rows(rejected: DataFrame) -> DataFrame:
    """The rejects that had something to say which the table does not: a key, or an address."""
    reason = F.col("reason")
    names_nobody = reason.rlike("^key: .* is missing$") & ~F.col("text").contains("@")
    return rejected.where((reason != _REPEAT) & ~names_nobody)


def reasons_of(rejected: DataFrame) -> list[tuple[str, int, str]]:
    """The commonest kinds of reason, each with its count and a first example."""
    kind = F.regexp_replace("reason", "(?s)'.*' is", "a value is").alias("kind")
    first = F.min(F.struct("_file", "_row", "text"))
    found = (
        rejected.groupBy(kind)
        .agg(F.count("*").alias("rows"), first)
        .orderBy(F.desc("rows"), "kind")
    )
    return [
        (kind, rows, f"{file}{f' row {row}' if row else ''}: {text[:100]}")
        for kind, rows, (file, row, text) in found.limit(20).collect()
    ]


def require_few_rejects(
    name: str,
    table: Table,
    audits: dict[str, FileAudit],
    reasons: list[tuple[str, int, str]],
    explanations: Sequence[str],
) -> None:
    read, rejected = (
        sum(getattr(a, count) for a in audits.values()) for count in ("read", "rejected")
    )
    limit = max(0.5, table.max_rejects)
    ruined = [file for file, audit in audits.items() if audit.rejected > limit * audit.read]
    if rejected <= table.max_rejects * read and not ruined:
        return
    lines = [f"  {rows:,} x {kind}, as in {example}" for kind, rows, example in reasons[:5]]
    where = f", most of {ruined[0]} among them" if ruined and len(audits) > 1 else ""
    raise DataRefused(
        "\n".join(
            [
                f"Table {name}: {rejected:,} of {counted(read, 'row')} would be rejected{where}.",
                *lines,
                *explanations,
            ]
        ),
        "Have the extract or `columns` corrected. To load the rest and list these in "
        f"rejects/{name}, raise tables.{name}.max_rejects, now {table.max_rejects}.",
    )
