"""How `append` and `merge` combine new files with the rows already stored."""

from collections.abc import Mapping, Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from basketlift.engine.columns import named, quoted
from basketlift.errors import DataRefused
from basketlift.mart.audits import FileAudit


def delivered_again(
    stored: DataFrame, arriving: DataFrame, suspects: Mapping[str, FileAudit]
) -> list[str]:
    """Those of the `suspects`, loaded files with no digest, whose rows all arrive in one file."""
    shared = sorted({*stored.columns} & {*arriving.columns} - {"_file"})
    texts = ", ".join(f"CAST({column} AS STRING) AS {column}" for column in map(quoted, shared))
    content = F.expr(f"to_json(struct({texts}))")
    old = stored.where(F.col("_file").isin(list(suspects))).select("_file", content.alias("row"))
    new = arriving.select(F.col("_file").alias("_arrival"), content.alias("row"))
    pairs = old.join(new, "row").groupBy("_file", "_arrival").count().collect()
    successors: dict[str, str] = {}
    for file, arrival, rows in sorted(pairs):
        if rows == suspects[file].kept and file not in successors.values():
            successors.setdefault(arrival, file)
    return list(successors.values())


def in_new_types(name: str, stored: DataFrame, arriving: DataFrame) -> DataFrame:
    """Stored rows in the types that `columns` now gives, provided that no value is lost."""
    stored_types = dict(stored.dtypes)
    for column, new in arriving.dtypes:
        old = stored_types.get(column, new)
        if old == new:
            continue
        converted = named(column).try_cast(new)
        for (value,) in (
            stored.where(~converted.try_cast(old).eqNullSafe(named(column)))
            .select(named(column))
            .head(1)
        ):
            raise DataRefused(
                f"Table {name}: the stored value '{value}' of {column} would change as {new}.",
                "Keep the earlier type, or rebuild the table from its files with `load: replace`.",
            )
        stored = stored.withColumn(column, converted)
    return stored


def newest_per_key(
    rows: DataFrame,
    identity: Sequence[str],
    stored: Mapping[str, FileAudit],
    arriving: Mapping[str, FileAudit],
) -> DataFrame:
    """Of the rows that share a key, that of the newest file. It may be one that `where` drops."""
    ranks = {
        recency: rank
        for rank, recency in enumerate(
            sorted({a.recency for a in (*stored.values(), *arriving.values())})
        )
    }

    def rank(files: Mapping[str, FileAudit]) -> Column:
        pairs = [
            F.lit(part) for name, audit in files.items() for part in (name, ranks[audit.recency])
        ]
        return F.create_map(*pairs)[F.col("_file")] if pairs else F.lit(0)

    is_stored = F.col("_fate") == "stored"
    order = (
        F.when(is_stored, rank(stored)).otherwise(rank(arriving)).desc(),
        is_stored,
        F.col("_fate") != "kept",
    )
    place = F.row_number().over(Window.partitionBy(*map(named, identity)).orderBy(*order))
    return (
        rows.where("_fate != 'rejected'")
        .withColumn("_place", place)
        .where("_place = 1")
        .drop("_place")
    )
