"""Which columns of a table become inputs when the project file does not list them."""

import re
from collections.abc import Mapping

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, IntegralType, NumericType, StringType

from basketlift.engine.columns import quoted

_IDENTIFIER = re.compile(r"(^|_)(id|key|uuid|guid)$")
_NUMBERED = re.compile(r"(^|_)(no|nr|number|code)$")
_BIRTH_YEAR = re.compile(r"(^|_)(birth_?(year|yr)|(year|yr)_?(of_?)?(birth|born)|yob)$")
_DENSE = 3
"""Whole numbers that never repeat in so narrow a range were counted out, not measured."""
NAMING = ("an identifier", "a running number", "near-unique text")
_NEAR_UNIQUE = 0.8
_ENOUGH_TO_TELL = 20


def kind_of(rows: DataFrame, column: str) -> str | None:
    kind = rows.schema[column].dataType
    if isinstance(kind, StringType):
        return "category"
    return "number" if isinstance(kind, NumericType | BooleanType) else None


def dates_of(rows: DataFrame) -> list[str]:
    is_date = ((name, kind.startswith(("date", "timestamp"))) for name, kind in rows.dtypes)
    return [name for name, is_so in is_date if is_so and not name.startswith("_")]


def birth_years(rows: DataFrame) -> list[str]:
    return [c for c in rows.columns if _BIRTH_YEAR.search(c) and kind_of(rows, c) == "number"]


def is_identifier(column: str) -> bool:
    return _IDENTIFIER.search(column) is not None


def suitable(rows: DataFrame, reasons: Mapping[str, str]) -> list[str]:
    return [c for c in rows.columns if not c.startswith("_") and c not in reasons]


def unsuitable(rows: DataFrame, barred: Mapping[str, str]) -> dict[str, str]:
    """Why each column that does not suit is left out. `barred` holds known reasons."""
    columns = suitable(rows, {})
    reasons = {column: barred[column] for column in columns if column in barred}
    for column, kind in rows.dtypes:
        if column in columns and kind_of(rows, column) is None:
            reasons.setdefault(
                column, "a raw date" if kind.startswith(("date", "time")) else f"of type {kind}"
            )
        elif is_identifier(column):
            reasons.setdefault(column, "an identifier")
    return reasons | _near_unique(rows, suitable(rows, reasons))


def _near_unique(rows: DataFrame, columns: list[str]) -> dict[str, str]:
    countable = [
        c for c in columns if isinstance(rows.schema[c].dataType, StringType | IntegralType)
    ]
    if not countable:
        return {}
    texts = ", ".join(f"CAST({quoted(column)} AS STRING)" for column in countable)
    cells = rows.selectExpr(f"posexplode(array({texts})) AS (place, value)")
    values = cells.dropna().groupBy("place", "value").count()
    number = F.col("value").try_cast("double")
    found = values.groupBy("place").agg(
        F.sum("count"), F.count("*"), F.max(number) - F.min(number) + 1
    )
    reasons = {}
    for place, filled, distinct, span in found.collect():
        name = countable[place]
        if filled < _ENOUGH_TO_TELL:
            continue
        if kind_of(rows, name) == "category" and distinct >= _NEAR_UNIQUE * filled:
            reasons[name] = "near-unique text"
        elif distinct == filled and span and (_NUMBERED.search(name) or span <= _DENSE * filled):
            reasons[name] = "a running number"
    return reasons
