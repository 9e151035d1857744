"""Which columns of a table of attributes are worth an input."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.features.auto.names import is_a_code
from basketlift.features.suitability import birth_years, kind_of

if TYPE_CHECKING:
    from basketlift.features.planning import Planner

_MOST_ATTRIBUTES, _ROWS = 200, 5000


def attribute_columns(planner: Planner, table: str, notes: list[str]) -> list[str]:
    """Without translations, and without the years of birth that become ages."""
    rows, columns = planner.tables(table), planner.suitable_columns(table)
    if len(columns) > _MOST_ATTRIBUTES:
        notes.append(f"{table} gives its first {_MOST_ATTRIBUTES} columns only")
    aged = birth_years(rows) if planner.plan.dated else []
    columns = [column for column in columns[:_MOST_ATTRIBUTES] if column not in aged]
    if planner.project.tables[table].time:  # Its later versions must have no say in the plan.
        return columns
    twins = _twins(rows, [column for column in columns if kind_of(rows, column) == "category"])
    planner.plan.left_out |= {twin: f"the same levels as {kept}" for twin, kept in twins.items()}
    return [column for column in columns if column not in twins]


def _twins(rows: DataFrame, texts: list[str]) -> dict[str, str]:
    """For each column that only renames another's levels, the one to keep: a name before a code."""
    if len(texts) < 2:
        return {}
    cells = list(map(named, texts))
    different = rows.select(cells).distinct()
    sample = different.orderBy(F.xxhash64(*cells)).limit(_ROWS).toArrow().to_pandas()
    kept: dict[bytes, str] = {}
    twins = {}
    for column in sorted(texts, key=is_a_code):
        codes, levels = pd.factorize(sample[column], use_na_sentinel=False)
        if len(levels) > 1 and (first := kept.setdefault(codes.tobytes(), column)) != column:
            twins[column] = first
    return twins
