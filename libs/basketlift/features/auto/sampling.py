"""The bounded samples of the training side that the plan rests on."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named, quoted
from basketlift.engine.frames import arrow_rows
from basketlift.features.auto.profiles import Profile
from basketlift.features.suitability import kind_of

_ENTITIES, _EVENTS, _CELLS = 5000, 100_000, 2_000_000
_RARE = 0.005


class Cohort(NamedTuple):
    """Training examples with one day of cutoff, and one number of days until they close."""

    day: date | None
    horizon: int | None
    examples: int


def cohorts_of(training: DataFrame, dated: bool) -> list[Cohort]:
    if not dated:
        return [Cohort(None, None, training.count())]
    by_day = training.groupBy(F.col("_cutoff").cast("date"))
    horizon = F.median(F.datediff("_until", "_cutoff")).cast("int")
    return sorted(Cohort(*row) for row in by_day.agg(horizon, F.count("*")).collect())


def dates_before_the_cutoff(training: DataFrame, dates: Sequence[str]) -> list[str]:
    """Those of the examples' own that are next to never later, and so were not filled in since."""
    if not dates:
        return []
    later = [F.avg((F.datediff(named(c), "_cutoff") > 0).cast("int")) for c in dates]
    shares = training.agg(*later).collect()[0]
    return [
        c for c, share in zip(dates, shares, strict=True) if share is not None and share < _RARE
    ]


def some_entities(training: DataFrame) -> pa.Table:
    """`_entity`, in an order that stands in for chance, and its place in `_number`."""
    entities = training.select("_entity").distinct().orderBy(F.xxhash64("_entity"), "_entity")
    found = entities.limit(_ENTITIES).toArrow()
    return found.append_column("_number", pa.array(np.arange(len(found))))


def profile_of(events: DataFrame, columns: Sequence[str], entities: pa.Table) -> Profile:
    """Of the first of these entities, as many as fit, with the latest events of the last."""
    types = dict(events.dtypes)

    def as_number(column: str) -> str:
        name = quoted(column)
        if types[column].startswith(("date", "timestamp")):
            return f"unix_micros(CAST({name} AS TIMESTAMP))"
        if kind_of(events, column) == "number":
            return name
        return f"if({name} IS NULL, NULL, xxhash64({name}) % {2**50})"

    cells = ", ".join(f"CAST({as_number(column)} AS DOUBLE)" for column in columns)
    own = events.join(F.broadcast(arrow_rows(events.sparkSession, entities)), "_entity")
    rows = own.selectExpr("_number", "_time", f"CAST(array({cells}) AS ARRAY<DOUBLE>) AS _cells")
    most = min(_EVENTS, _CELLS // max(len(columns), 1))
    found = rows.orderBy("_number", F.desc("_time"), "_cells").limit(most).toArrow()
    matrix = np.array(pc.list_flatten(found["_cells"]), float).reshape(len(found), len(columns))
    return Profile(
        np.array(found["_number"], np.int64),
        np.array(found["_time"], np.int64),
        dict(zip(columns, matrix.T, strict=True)),
    )
