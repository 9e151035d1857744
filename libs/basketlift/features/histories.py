"""The features that come from events. All groups' events meet their examples in one shuffle."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, reduce
from operator import or_
from string import digits

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, GroupedData
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DoubleType, StringType, StructField, StructType

from basketlift.engine.partitioning import in_buckets
from basketlift.engine.settings import shuffle_partitions
from basketlift.features.clock import micros, shifted
from basketlift.features.event_rows import history_start
from basketlift.features.kinds.contract import Tables
from basketlift.features.kinds.events import EventGroup
from basketlift.features.plan import FeaturePlan
from basketlift.features.windows import EARLIEST, LATEST, History, bound_column, lined_up
from basketlift.mart.values.dates import INSTANT

SPARSE = "struct<indices: array<int>, values: array<float>>"
# A task takes its entities a bucket at a time, which bounds its memory.
_BUCKETS_PER_PARTITION = 4

Reach = tuple[int, int]
"""The span of time outside which no example sees any of a group's events."""
Names = dict[str, str]
"""For each of a group's cells, the column of its stream that holds it."""


def with_histories(
    examples: DataFrame, groups: Sequence[EventGroup], plan: FeaturePlan, tables: Tables
) -> DataFrame:
    """The examples, which are read twice, with the inputs of these groups.

    Groups that read the same events share one stream of them, and so one scan of their table.
    """
    tables = cache(tables)
    for group in groups:
        group.require_columns(tables, plan)
    bounds = {group.name: _bounds(group, tables, plan.dated) for group in groups}
    reach = _reach(examples, bounds) if plan.dated else dict.fromkeys(bounds, (EARLIEST, LATEST))
    by_stream = defaultdict(list)
    for group in _on_the_history_at_hand(groups, tables) if plan.meanings > 1 else groups:
        by_stream[group.stream].append(group)
    sharing, streams = list(by_stream.values()), []
    names: dict[str, Names] = {}
    for position, own in enumerate(sharing):
        stream, own_names = _stream(own, reach, plan, tables)
        streams.append(stream.withColumn("_stream", F.lit(position)))
        names |= own_names
    events = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), streams)
    added = StructType([field for own in sharing for group in own for field in _fields(group)])
    examples = examples.drop(*added.names)
    kept, texts = examples.columns, [f.name for f in added if f.dataType == StringType()]
    bare_plan = plan.model_copy(update={"groups": {}})

    def sweep(these: pa.Table, their_events: pa.Table) -> pa.Table:
        columns = {name: _in_utc(these[name]) for name in kept}
        for position, own in enumerate(sharing):
            stream = lined_up(their_events.filter(pc.field("_stream") == position), these)
            for group in own:
                seen = group.arranged(_cells_of(stream, names[group.name]))
                columns |= group.compute(History(group, seen, these, bare_plan.meanings), bare_plan)
        return pa.table(columns | {name: columns[name].cast(pa.string()) for name in texts})

    bounded = examples.withColumns({c: at for own in bounds.values() for c, at in own.items()})
    fields = [StructField(field.name, field.dataType) for field in examples.schema.fields]
    paired = _by_bucket(bounded).cogroup(_by_bucket(events))
    return paired.applyInArrow(sweep, StructType(fields + added.fields))


def _stream(
    groups: Sequence[EventGroup], reach: Mapping[str, Reach], plan: FeaturePlan, tables: Tables
) -> tuple[DataFrame, dict[str, Names]]:
    """One row per event that any of the groups sees, with each of their cells once."""
    first, time = groups[0], F.col("_time")
    events = first.events(tables, plan).where(time < max(reach[g.name][1] for g in groups))
    starts = [group.history_start for group in groups if group.history_start is not None]
    if plan.meanings > 1 and starts:
        events = events.where(time >= min(starts))
    events = first.regrouped(events, plan)
    columns: dict[str, Column] = {}
    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    names: dict[str, Names] = {group.name: {} for group in groups}
    seen = []
    for group in groups:
        wanted = group.condition(events)
        cells = group.cells(events, plan) | ({} if wanted is None else {"_wanted": wanted})
        # Only now, since a basket may have begun before the window and been completed in it.
        is_recent = time >= reach[group.name][0]
        seen.append(is_recent if wanted is None else is_recent & wanted)
        for name, cell in cells.items():
            sort = name.rstrip(digits)
            column = spellings[sort].setdefault(str(cell), f"{sort}{len(spellings[sort])}")
            columns[column], names[group.name][name] = cell, column
    narrow = [cell.alias(name) for name, cell in columns.items()]
    return events.where(reduce(or_, seen)).select("_entity", "_time", *narrow), names


def _cells_of(stream: pa.Table, names: Names) -> pa.Table:
    """The events that a group wants, with its cells under its own names."""
    cells = {name: stream[column] for name, column in names.items()}
    events = pa.table({"_owner": stream["_owner"], "_time": stream["_time"]} | cells)
    return events.filter(cells["_wanted"]) if "_wanted" in cells else events


def _on_the_history_at_hand(groups: Sequence[EventGroup], tables: Tables) -> list[EventGroup]:
    """Where the oldest events have been dropped since training, rates rest on those that remain."""
    starts: dict[tuple[str, str], int] = {}
    found = []
    for group in groups:
        endless = group.settings.longest_window().endless
        if group.is_fresh or group.history_start is None or not endless:
            found.append(group)
            continue
        table, time = clock = group.clocks[0]
        if clock not in starts:
            starts[clock] = history_start(tables(table), time) or EARLIEST
        start = max(group.history_start, starts[clock])
        found.append(group.model_copy(update={"history_start": start}))
    return found


def _reach(examples: DataFrame, bounds: Mapping[str, dict[str, Column]]) -> dict[str, Reach]:
    spans = [
        F.struct(F.min(F.least(*own.values())), F.max(F.greatest(*own.values())))
        for own in bounds.values()
    ]
    found = examples.agg(*spans).collect()[0]
    return {name: (start or 0, end or 0) for name, (start, end) in zip(bounds, found, strict=True)}


def _by_bucket(rows: DataFrame) -> GroupedData:
    partitions = shuffle_partitions(rows.sparkSession)
    return in_buckets(rows, partitions, _BUCKETS_PER_PARTITION, F.xxhash64("_entity"))


def _fields(group: EventGroup) -> list[StructField]:
    plain = {"number": DoubleType(), "category": StringType()}
    return [
        StructField(each.column, plain.get(each.kind) or DataType.fromDDL(SPARSE))
        for each in group.inputs
    ]


def _in_utc(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times arrive in the session's zone, and are expected back in UTC."""
    return values.cast(INSTANT) if getattr(values.type, "tz", None) else values


def _bounds(group: EventGroup, tables: Tables, dated: bool) -> dict[str, Column]:
    """Where each window starts and all end. An event dated by day may be from late that day."""
    end = F.col("_at").cast("date") if dated and group.is_by_day(tables) else F.col("_at")
    bounds = {bound_column(group.name, None): micros(end) if dated else F.lit(LATEST)}
    for window in group.settings.windows:
        start = F.lit(EARLIEST) if window.endless else micros(shifted(end, window, -1))
        bounds[bound_column(group.name, window)] = start
    return bounds
