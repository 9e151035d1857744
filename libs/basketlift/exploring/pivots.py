"""A pivot's cells and totals, each worked out from the rows, so that averages are right too."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_id, require_columns, users_sql
from basketlift.engine.connect import analysed
from basketlift.exploring.cross_tables import MISSING, Side, cross_table, is_a_total
from basketlift.exploring.profiles import shortened
from basketlift.exploring.results import CrossTable
from basketlift.project.operations import Pivot

_MOST_ROWS, _MOST_COLUMNS = 50, 24


def pivot(rows: DataFrame, name: str, settings: Pivot) -> CrossTable:
    columns = {"_down": settings.rows} | ({"_across": settings.columns} if settings.columns else {})
    require_columns(rows, columns.values(), f"explore.pivots.{name}")
    rows = rows.withColumns({axis: as_id(rows, column) for axis, column in columns.items()})
    labels = {axis: F.expr(f"coalesce({shortened(axis)}, '{MISSING}')") for axis in columns}
    rows, value = rows.withColumns(labels), F.expr(settings.value).cast("double").alias("_value")
    with users_sql(f"explore.pivots.{name}.value"):
        analysed(rows.groupBy("_down").agg(value))
    size = F.abs(F.nanvl(value, F.lit(0))) if is_a_total(settings.value) else F.count("*")
    sides = {
        axis: _side(rows, axis, column, size, most)
        for (axis, column), most in zip(columns.items(), (_MOST_ROWS, _MOST_COLUMNS), strict=False)
    }
    placed = rows.withColumns({axis: _place(axis, side) for axis, side in sides.items()})
    cells = {tuple(row[:-1]): row[-1] for row in placed.cube(*sides).agg(value).collect()}
    return cross_table(name, settings, cells, *sides.values())


def _side(rows: DataFrame, axis: str, column: str, size: Column, most: int) -> Side:
    levels = rows.groupBy(axis).agg(size.alias("_size"))
    kept = [row[0] for row in levels.orderBy(F.desc("_size"), axis).head(most + 1)]
    return Side(column, kept[:most], levels.count() - most if len(kept) > most else 0)


def _place(axis: str, side: Side) -> Column:
    """The level's position among those kept, or -1."""
    kept = F.array(*map(F.lit, side.kept)).cast("array<string>")
    return F.array_position(kept, F.col(axis)) - 1
