"""Tables with no column of dates: some have a date in parts, and some only a year or a season."""

from dataclasses import replace
from datetime import date

import pandas as pd
import pyarrow as pa

from basketlift.drafting import names
from basketlift.drafting.columns import Column
from basketlift.drafting.sketches import Sketch

_PLAUSIBLE = 1800, 2200
_PARTS, _MADE_DATE, _SOUND = ("year", "month", "day"), "date", 0.99


def dated_by_parts(sketch: Sketch) -> Sketch:
    """The table with a date, if it had none but a `year`, a `month` and a `day`."""
    columns = sketch.columns
    has_parts = all(part in columns and columns[part].is_integer for part in _PARTS)
    has_dates = _MADE_DATE in columns or any(column.is_date for column in columns.values())
    if has_dates or not has_parts or not _holds_years(columns["year"]):
        return sketch
    days = pd.to_datetime(pd.DataFrame({p: columns[p].numbers for p in _PARTS}), errors="coerce")
    made = Column.of(_MADE_DATE, sketch.name, pa.chunked_array([days]).cast(pa.date32()))
    if made.filled_share < _SOUND:
        return sketch
    sql = "try_cast(concat(year, '-', month, '-', day) AS DATE)"
    return replace(sketch, columns=columns | {made.name: made}, made_date=(made.name, sql))


def dated_by_year(sketch: Sketch) -> Sketch:
    """The table with its years read as 1 January, as the mart reads them under `format: yyyy`."""
    has_shorter_periods = any(map(names.PART_OF_A_YEAR.fullmatch, sketch.columns))
    year = next(filter(_holds_years, sketch.columns.values()), None)
    if year is None or has_shorter_periods:
        return sketch
    firsts = pa.array([date(number, 1, 1) for number in year.levels.to_pylist()])
    columns = sketch.columns | {year.name: replace(year, levels=firsts)}
    return replace(sketch, columns=columns, year=year.name)


def _holds_years(column: Column) -> bool:
    if not (column.is_integer and column.distinct and names.YEAR.fullmatch(column.name)):
        return False
    years = column.level_numbers
    return bool(_PLAUSIBLE[0] <= years.min() and years.max() < _PLAUSIBLE[1])
