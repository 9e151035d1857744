"""Some of the training examples' entities: their columns in any table, and all their events."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import named
from basketlift.engine.frames import arrow_rows
from basketlift.features.clock import micros
from basketlift.features.event_rows import as_events
from basketlift.features.guard.hindsight import LAST, PERIODS, Summaries
from basketlift.features.suitability import kind_of
from basketlift.features.wording import words
from basketlift.models.rows import Array

_ENTITIES, _CELLS = 3000, 2_000_000
_CONSTANT = 0.95


class EntitySample:
    def __init__(self, training: DataFrame, widest: int) -> None:
        self._training, self._size = training, min(_ENTITIES, max(_CELLS // widest, 300))

    @cached_property
    def table(self) -> pa.Table:
        """`_entity`, and its first cutoff in `_first`."""
        firsts = self._training.groupBy("_entity").agg(F.min(micros(F.col("_at"))).alias("_first"))
        return firsts.orderBy(F.xxhash64("_entity"), "_entity").limit(self._size).toArrow()

    def columns(self, rows: DataFrame, entity: str, names: Sequence[str]) -> dict[str, Array]:
        """Those columns that have one value an entity. Dates are microseconds, and text codes."""
        types = dict(rows.dtypes)
        is_text = {name: kind_of(rows, name) == "category" for name in names}
        cells = [
            F.when(named(name).isNotNull(), F.xxhash64(named(name)) % 2**50)
            if is_text[name]
            else _as_number(name, types[name])
            for name in names
        ]
        # One array, so that the query is as small for 3,000 columns as for three.
        own = self._of_these(as_events(rows, entity, None)).select(
            "_entity", F.array(*(cell.cast("double") for cell in cells)).alias("cells")
        )
        ends = own.groupBy("_entity").agg(F.min("cells").alias("low"), F.max("cells").alias("high"))
        found = ends.toArrow()
        low, high = (self._matrix(found, end, len(names)) for end in ("low", "high"))
        same = ((low == high) | (np.isnan(low) & np.isnan(high))).mean(0)
        return {
            name: np.unique(low[:, at], return_inverse=True)[1] if is_text[name] else low[:, at]
            for at, name in enumerate(names)
            if same[at] >= _CONSTANT
        }

    def summaries(
        self, table: str, rows: DataFrame, entity: str, time: str, numbers: Mapping[str, Column]
    ) -> Summaries:
        """Counts, first and last times, and the totals, means and extremes of `numbers`."""
        values = {
            f"_value{at}": number.cast("double") for at, number in enumerate(numbers.values())
        }
        events = self._of_these(as_events(rows.withColumns(values), entity, time))
        at, occasions = F.col("_time"), F.count("*")
        measures = {
            "number of events": F.sum("_events"),
            "number of occasions": occasions,
            LAST: F.max(at),
            "time of the first event": F.min(at),
            "time from first to last event": F.max(at) - F.min(at),
        }
        for name, value in zip(map(words, numbers), values, strict=True):
            total = F.coalesce(F.sum(f"{value}_sum"), F.lit(0.0))
            measures[f"total of {name}"] = total
            measures[f"{name} per occasion"] = total / occasions
            measures[f"average {name}"] = F.try_divide(total, F.sum(f"{value}_count"))
            measures[f"highest {name}"] = F.max(f"{value}_max")
        cells = F.array(*(F.round(measure.cast("double"), 6) for measure in measures.values()))
        with cached(_occasions(events, values)) as occurred:
            by_period = _in_periods(occurred).groupBy("_entity", "_period")
            found = by_period.agg(cells.alias("cells")).toArrow()
        matrices = {
            period: self._matrix(found.filter(pc.field("_period") == n), "cells", len(measures))
            for n, period in enumerate(PERIODS)
        }
        return Summaries(table, list(measures), matrices)

    def _of_these(self, rows: DataFrame) -> DataFrame:
        return rows.join(F.broadcast(arrow_rows(rows.sparkSession, self.table)), "_entity")

    def _matrix(self, found: pa.Table, column: str, width: int) -> Array:
        """A row for each entity, which is all NaN for one that was not found."""
        matrix = np.full((len(self.table), width), np.nan)
        rows = np.array(pc.index_in(found["_entity"], self.table["_entity"].combine_chunks()), int)
        matrix[rows] = np.array(pc.list_flatten(found[column]), float).reshape(-1, width)
        return matrix


def _occasions(events: DataFrame, values: Iterable[str]) -> DataFrame:
    """One row per entity and moment, with its `_events` and each value's sum, count and max."""
    parts = {"sum": F.sum, "count": F.count, "max": F.max}
    totals = [of(value).alias(f"{value}_{part}") for value in values for part, of in parts.items()]
    return events.groupBy("_entity", "_first", "_time").agg(F.count("*").alias("_events"), *totals)


def _in_periods(occasions: DataFrame) -> DataFrame:
    """Each occasion once for every period that holds it, whose position is in `_period`."""
    at, events = F.col("_time"), F.col("_events")
    mean = F.sum(at.cast("decimal(20)") * events.cast("decimal(12)")) / F.sum(events)
    middle = occasions.agg(mean.cast("long")).collect()[0][0]
    is_before, is_late = at < F.col("_first"), at >= F.lit(middle)
    is_in = (is_before, is_before & is_late, ~is_late, is_late, F.lit(True))
    periods = F.array(*(F.when(is_in[n], n) for n in range(len(PERIODS))))
    return occasions.withColumn("_period", F.explode(periods)).dropna(subset="_period")


def _as_number(name: str, kind: str) -> Column:
    return micros(named(name)) if kind.startswith(("date", "timestamp")) else named(name)
