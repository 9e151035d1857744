"""Tables that only a year dates, as those of seasons, school years and annual accounts are."""

from dataclasses import replace
from datetime import date

import pyarrow as pa

from basketlift.drafting import names
from basketlift.drafting.columns import Column
from basketlift.drafting.sketches import Sketch

_PLAUSIBLE = 1800, 2200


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
