"""The features that come from events. All groups' events meet their examples in one shuffle."""

from collections.abc import Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, GroupedData
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DoubleType, StructField, StructType

from basketlift.engine.columns import as_id, named
from basketlift.engine.frames import partitioned_by_number
from basketlift.engine.settings import shuffle_partitions
from basketlift.features.clock import micros, shifted
from basketlift.features.kinds.contract import Tables
from basketlift.features.kinds.events import EventGroup
from basketlift.features.plan import FeaturePlan
from basketlift.features.windows import EARLIEST, LATEST, History, bound_column
from basketlift.mart.values.dates import INSTANT

SPARSE = "struct<indices: array<int>, values: array<float>>"
# A task takes its entities a bucket at a time, which bounds its memory.
_BUCKETS_PER_PARTITION = 4


def as_events(table: DataFrame, entity: str, time: str | None) -> DataFrame:
    """The rows that have an entity and a time, which are put in `_entity` and `_time`."""
    moment = micros(named(time)) if time else F.lit(0).cast("long")
    events = table.withColumns({"_entity": as_id(table, entity), "_time": moment})
    return events.dropna(subset=["_entity", "_time"])


def value_columns(columns: Sequence[str]) -> list[Column]:
    return [named(c).cast("double").alias(f"_value{at}") for at, c in enumerate(columns)]


def distinct_columns(columns: Sequence[str]) -> list[Column]:
    hashes = [F.when(named(c).isNotNull(), F.xxhash64(named(c))) for c in columns]
    return [column.alias(f"_distinct{at}") for at, column in enumerate(hashes)]


def with_histories(
    examples: DataFrame, groups: Sequence[EventGroup], plan: FeaturePlan, tables: Tables
) -> DataFrame:
    """The examples, which are read twice, with the inputs of these groups."""
    sources = {group.table: tables(group.table) for group in groups}
    bounds = [_bounds(group, sources[group.table], plan.dated) for group in groups]
    reach = _reach(examples, bounds) if plan.dated else [(EARLIEST, LATEST)] * len(groups)
    if plan.meanings > 1:
        groups = [_on_the_history_at_hand(group, sources[group.table]) for group in groups]
    streams = []
    for position, (group, (start, end)) in enumerate(zip(groups, reach, strict=True)):
        earlier = group.wanted_events(sources[group.table], plan).where(F.col("_time") < end)
        if plan.meanings > 1 and group.history_start is not None:
            earlier = earlier.where(F.col("_time") >= group.history_start)
        # Only now, since a basket may have begun before the window and been completed in it.
        seen = group.narrow(earlier, plan).where(F.col("_time") >= start)
        streams.append(seen.withColumn("_group", F.lit(position)))
    events = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), streams)
    added = [field for group in groups for field in _fields(group)]
    examples = examples.drop(*(field.name for field in added))
    kept, dated, meanings = examples.columns, plan.dated, plan.meanings

    def sweep(these: pa.Table, their_events: pa.Table) -> pa.Table:
        columns = {name: _in_utc(these[name]) for name in kept}
        for position, group in enumerate(groups):
            own = their_events.filter(pc.field("_group") == position)
            columns |= group.compute(History(group, own, these, meanings), dated)
        return pa.table(columns)

    bounded = examples.withColumns({c: at for own in bounds for c, at in own.items()})
    fields = [StructField(field.name, field.dataType) for field in examples.schema.fields]
    paired = _by_bucket(bounded).cogroup(_by_bucket(events))
    return paired.applyInArrow(sweep, StructType(fields + added))


def _on_the_history_at_hand(group: EventGroup, table: DataFrame) -> EventGroup:
    """Where the oldest events have been dropped since training, rates rest on those that remain."""
    endless = group.settings.longest_window().endless
    if group.is_fresh or group.history_start is None or not endless:
        return group
    start = max(group.history_start, history_start(table, str(group.time)) or EARLIEST)
    return group.model_copy(update={"history_start": start})


def history_start(table: DataFrame, time: str) -> int | None:
    """The midnight before a table's first event, in microseconds."""
    return table.agg(micros(F.min(named(time)).cast("date"))).collect()[0][0]


def _reach(examples: DataFrame, bounds: list[dict[str, Column]]) -> list[tuple[int, int]]:
    """For each group, the span of time outside which no example sees any event."""
    spans = [
        F.struct(F.min(F.least(*own.values())), F.max(F.greatest(*own.values()))) for own in bounds
    ]
    return list(examples.agg(*spans).collect()[0])


def _by_bucket(rows: DataFrame) -> GroupedData:
    partitions = shuffle_partitions(rows.sparkSession)
    bucket = F.pmod(F.xxhash64("_entity"), F.lit(_BUCKETS_PER_PARTITION * partitions)).cast("int")
    bucketed = rows.withColumn("_bucket", bucket)
    return partitioned_by_number(bucketed, partitions, F.col("_bucket")).groupBy("_bucket")


def _fields(group: EventGroup) -> list[StructField]:
    return [
        StructField(
            each.column, DataType.fromDDL(SPARSE) if each.kind == "sparse" else DoubleType()
        )
        for each in group.inputs
    ]


def _in_utc(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times arrive in the session's zone, and are expected back in UTC."""
    return values.cast(INSTANT) if getattr(values.type, "tz", None) else values


def _bounds(group: EventGroup, table: DataFrame, dated: bool) -> dict[str, Column]:
    """Where each window starts and all end. An event dated by day may be from late that day."""
    by_day = dict(table.dtypes).get(group.time or "") == "date"
    end = F.col("_at").cast("date") if by_day else F.col("_at")
    bounds = {bound_column(group.name, None): micros(end) if dated else F.lit(LATEST)}
    for window in group.settings.windows:
        start = F.lit(EARLIEST) if window.endless else micros(shifted(end, window, -1))
        bounds[bound_column(group.name, window)] = start
    return bounds
