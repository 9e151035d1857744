"""A table's profile from its scans: exact totals, a sample for shapes, and counts of oddities."""

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named, quoted
from basketlift.engine.sizes import SAMPLE_BYTES, row_bytes
from basketlift.exploring.columns import shape_of
from basketlift.exploring.oddities import Kind, Oddity, Roles, table_oddities
from basketlift.exploring.results import ColumnProfile, TableProfile
from basketlift.words import counted

SAMPLE_ROWS = 100_000
_LONG_TEXT = 200
_NESTED = ("array", "struct", "map", "binary")


def profile(
    rows: DataFrame, count: int, time: str | None, seed: int, roles: Roles
) -> tuple[TableProfile, list[tuple[Oddity, int]]]:
    """With its oddities, and for each the rows of the whole table that have it."""
    kinds = {
        c: kind for c, kind in rows.dtypes if not c.startswith("_") and not kind.startswith(_NESTED)
    }
    origin = ["_row"] if "_row" in rows.columns else []
    names = {quoted(column): kind for column, kind in kinds.items()}
    rows = rows.selectExpr(*(f"{_plain(c, kind)} AS {c}" for c, kind in names.items()), *origin)
    width, *totals = rows.agg(F.avg(row_bytes(rows)), *map(_totals, names)).collect()[0]
    wanted = min(SAMPLE_ROWS, int(SAMPLE_BYTES / (width or 1)))
    chance = F.expr(f"xxhash64({', '.join([*names, *origin, str(seed)])})")
    drawn = F.pmod(chance, F.lit(max(count, 1))) < wanted
    shown = [f"CAST({c} AS DOUBLE) AS {c}" if names[c].startswith("decimal") else c for c in names]
    sample = rows.where(drawn).selectExpr(*shown).limit(2 * wanted).toArrow().to_pandas()
    columns = []
    for (name, kind), (filled, distinct, least, greatest) in zip(
        kinds.items(), totals, strict=True
    ):
        column = ColumnProfile(
            name=name,
            type=kind,
            missing=count - filled,
            distinct=sample[name].nunique() if count <= wanted else min(distinct, filled),
            least=least,
            greatest=greatest,
            **dict(shape_of(sample[name], kind)),
        )
        columns.append(column)
    found = _counted(rows, table_oddities(columns, sample, count, roles))
    columns = [with_oddities(column, found) for column in columns]
    volume = _volume(rows, time) if time else []
    return TableProfile(rows=count, sampled=len(sample), columns=columns, volume=volume), found


def with_oddities(column: ColumnProfile, found: list[tuple[Oddity, int]]) -> ColumnProfile:
    whole = (Kind.EMPTY, Kind.CONSTANT, Kind.KEY)
    oddities = [
        oddity.words if oddity.kind in whole else f"{oddity.words} ({counted(rows, 'row')})"
        for oddity, rows in found
        if oddity.column == column.name
    ]
    return column.model_copy(update={"oddities": oddities})


def shortened(text: str) -> str:
    """SQL for long text by its opening and a hash, so that different texts stay different."""
    opening = f"concat(substring({text}, 1, {_LONG_TEXT}), '… ', hex(xxhash64({text})))"
    return f"IF(length({text}) > {_LONG_TEXT}, {opening}, {text})"


def _plain(column: str, kind: str) -> str:
    if kind in ("double", "float"):
        return f"nanvl({column}, NULL)"
    return shortened(column) if kind == "string" else column


def _totals(column: str) -> Column:
    """Its count, about how many values it has, and the least and greatest of them."""
    # `approx_count_distinct` would add hundreds of columns to the query for each of these.
    sketch = f"hll_sketch_agg(IF({column} IS NULL, NULL, xxhash64({column})))"
    ends = f"CAST(min({column}) AS STRING), CAST(max({column}) AS STRING)"
    return F.expr(f"struct(count({column}), hll_sketch_estimate({sketch}), {ends})")


def _counted(rows: DataFrame, oddities: list[Oddity]) -> list[tuple[Oddity, int]]:
    if not oddities:
        return []
    counts = rows.selectExpr(*(f"count_if({oddity.where})" for oddity in oddities)).collect()[0]
    return [(oddity, count) for oddity, count in zip(oddities, counts, strict=True) if count]


def _volume(rows: DataFrame, time: str) -> list[tuple[str, int]]:
    """Rows by day, week or month, whichever gives a readable number of bars. Gaps show as zeros."""
    found = (
        rows.groupBy(named(time).cast("date").alias("day"))
        .count()
        .where("year(day) BETWEEN 1900 AND 2200")
        .toArrow()
        .to_pandas()
    )
    if found.empty:
        return []
    days = found.set_index(pd.DatetimeIndex(found["day"]))["count"]
    span = (days.index.max() - days.index.min()).days
    totals = days.resample("D" if span <= 120 else "7D" if span <= 840 else "MS").sum()
    return [(str(start.date()), int(total)) for start, total in totals.items()]
