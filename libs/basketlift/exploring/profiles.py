"""A table's profile from two scans: exact totals of all columns, and a sample for their shapes."""

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_label, named, quoted, require_columns, users_sql
from basketlift.engine.connect import analysed
from basketlift.engine.sizes import SAMPLE_BYTES, row_bytes
from basketlift.exploring.oddities import oddities
from basketlift.exploring.results import ColumnProfile, CrossTable, Shape, TableProfile
from basketlift.project.operations import Pivot

SAMPLE_ROWS = 100_000
_LONG_TEXT = 200
_BARS, _TOP_LEVELS, _PIVOT_ROWS, _PIVOT_COLUMNS = 20, 6, 50, 20
_NESTED = ("array", "struct", "map", "binary")


def profile(rows: DataFrame, count: int, time: str | None, seed: int) -> TableProfile:
    kinds = {
        c: kind for c, kind in rows.dtypes if not c.startswith("_") and not kind.startswith(_NESTED)
    }
    origin = ["_row"] if "_row" in rows.columns else []
    names = {quoted(column): kind for column, kind in kinds.items()}
    shortened = [f"{_shortened(c)} AS {c}" if names[c] == "string" else c for c in names]
    rows = rows.selectExpr(*shortened, *origin)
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
        distinct = sample[name].nunique() if count <= wanted else min(distinct, filled)
        column = ColumnProfile(
            name=name,
            type=kind,
            missing=count - filled,
            distinct=distinct,
            least=least,
            greatest=greatest,
            oddities=oddities(name, sample[name]),
            **dict(_shape(sample[name].dropna())),
        )
        columns.append(column)
    volume = _volume(rows, time) if time else []
    return TableProfile(rows=count, sampled=len(sample), columns=columns, volume=volume)


def _totals(column: str) -> Column:
    """Its count, about how many values it has, and the least and greatest of them."""
    # `approx_count_distinct` would add hundreds of columns to the query for each of these.
    sketch = f"hll_sketch_agg(IF({column} IS NULL, NULL, xxhash64({column})))"
    ends = f"CAST(min({column}) AS STRING), CAST(max({column}) AS STRING)"
    return F.expr(f"struct(count({column}), hll_sketch_estimate({sketch}), {ends})")


def _shortened(text: str) -> str:
    """SQL for long text by its opening and a hash, so that different texts stay different."""
    opening = f"concat(substring({text}, 1, {_LONG_TEXT}), '… ', hex(xxhash64({text})))"
    return f"IF(length({text}) > {_LONG_TEXT}, {opening}, {text})"


def _shape(known: pd.Series) -> Shape:
    if pd.api.types.is_numeric_dtype(known) and known.nunique() > _TOP_LEVELS:
        finite = known[np.isfinite(known)]
        bars, _ = np.histogram(finite.clip(*finite.quantile([0.01, 0.99])), _BARS)
        quantiles = finite.quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        return Shape(quantiles=quantiles.tolist(), bars=bars.tolist())
    if len(known) and not hasattr(known.iloc[0], "year"):
        shares = known.astype(str).value_counts(normalize=True).head(_TOP_LEVELS)
        return Shape(levels=[(level[:60], share) for level, share in shares.items()])
    return Shape()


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


def pivot(rows: DataFrame, name: str, settings: Pivot) -> CrossTable:
    """The commonest levels of each side."""
    sides = [side for side in (settings.rows, settings.columns) if side]
    require_columns(rows, sides, f"explore.pivots.{name}")
    labels = [*(as_label(rows, side) for side in sides), F.lit("all")]
    axes = {"_down": labels[0], "_across": labels[1]}
    shown = {axis: F.expr(f"coalesce({_shortened(axis)}, '(missing)')") for axis in axes}
    rows = rows.withColumns(axes).withColumns(shown)
    down, across = (
        sorted(
            row[0] for row in rows.groupBy(side).count().orderBy(F.desc("count"), side).head(limit)
        )
        for side, limit in (("_down", _PIVOT_ROWS), ("_across", _PIVOT_COLUMNS))
    )
    with users_sql(f"explore.pivots.{name}.value"):
        found = analysed(
            rows.where(F.col("_down").isin(down) & F.col("_across").isin(across))
            .groupBy("_down", "_across")
            .agg(F.expr(settings.value).cast("double"))
        )
    cells = {(row[0], row[1]): row[2] for row in found.collect()}
    return CrossTable(
        title=f"{settings.value} of {settings.table} by {' and '.join(sides)}",
        down=settings.rows,
        across=across,
        rows=[(level, [cells.get((level, other)) for other in across]) for level in down],
    )
