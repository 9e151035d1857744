"""Adds a plan's features to examples. Training and scoring both come through here."""

from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DoubleType, StructField, StructType

from basketlift.columns import as_label, named, require_columns
from basketlift.features import rollups, transposition
from basketlift.features.clock import micros, shifted
from basketlift.features.constructed import with_constructed
from basketlift.features.events import narrow_events, wanted_events
from basketlift.features.examples import Tables
from basketlift.features.plan import FeaturePlan, GroupPlan
from basketlift.features.segments import with_segment
from basketlift.features.windows import EARLIEST, LATEST, History, bound_column
from basketlift.mart.lookups import look_up
from basketlift.mart.values.dates import INSTANT
from basketlift.project.features import (
    Columns,
    Constructed,
    FromEvents,
    Lookup,
    Rollup,
    Rules,
    Transpose,
)

# A task takes its entities a bucket at a time, which bounds its memory.
_BUCKETS_PER_PARTITION = 4


def with_features(examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
    """The examples with a column for each of the plan's inputs."""
    for name, group in plan.groups.items():
        if isinstance(group.settings, Columns):
            require_columns(examples, group.sources.values(), f"features.{name}")
            examples = examples.withColumns(
                {column: named(source) for column, source in group.sources.items()}
            )
        elif isinstance(group.settings, Lookup):
            examples = _looked_up(examples, name, group, tables(group.table), plan.dated)
    swept = {
        n: g for n, g in plan.groups.items() if isinstance(g.settings, FromEvents) and g.inputs
    }
    if swept:
        examples = _with_histories(examples, swept, plan, tables)
    for name, group in plan.groups.items():
        if isinstance(group.settings, Constructed):
            examples = with_constructed(examples, name, group, plan)
        elif group.segmenter:
            examples = with_segment(examples, group.segmenter, plan.inputs, group.inputs[0].column)
    return examples


def as_inputs(examples: DataFrame, plan: FeaturePlan) -> list[Column]:
    """The inputs in the types that models read."""
    return [
        as_label(examples, each.column).alias(each.column)
        if each.kind == "category"
        else named(each.column).try_cast("double").alias(each.column)
        if each.kind == "number"
        else named(each.column)
        for each in plan.inputs
    ]


def _looked_up(
    examples: DataFrame, name: str, group: GroupPlan, table: DataFrame, dated: bool
) -> DataFrame:
    require_columns(table, group.sources.values(), f"features.{name}")
    key = {f"_wanted{position}": column for position, column in enumerate(group.key)}
    columns = key | group.sources | ({"_since": group.time} if group.time else {})
    joined = look_up(
        examples.drop(*group.sources),
        table.select(*(named(source).alias(column) for column, source in columns.items())),
        on=group.on,
        key=list(key),
        prefix=name,
        valid_from=group.time and "_since",
        at=F.col("_at") if dated else None,
        strictly_before=True,
    )
    return joined.drop("_matched", "_since")


def _with_histories(
    examples: DataFrame, groups: dict[str, GroupPlan], plan: FeaturePlan, tables: Tables
) -> DataFrame:
    """All groups' events meet their examples in one shuffle."""
    bounds: dict[str, Column] = {}
    streams, added = [], []
    for position, (name, group) in enumerate(groups.items()):
        table = tables(group.table)
        events = narrow_events(wanted_events(table, name, group, plan), group, plan)
        streams.append(events.withColumn("_group", F.lit(position)))
        bounds |= _bounds(name, group, table, plan.dated)
        kind = (
            DoubleType()
            if isinstance(group.settings, Rollup)
            else DataType.fromDDL(transposition.SPARSE)
        )
        added += [StructField(each.column, kind) for each in group.inputs]
    examples = examples.drop(*(field.name for field in added))
    events = reduce(lambda a, b: a.unionByName(b, True), streams)
    partitions = int(examples.sparkSession.conf.get("spark.sql.shuffle.partitions") or 200)
    bucket = F.pmod(F.xxhash64("_entity"), F.lit(_BUCKETS_PER_PARTITION * partitions))
    kept, dated = examples.columns, plan.dated

    def sweep(these: pa.Table, their_events: pa.Table) -> pa.Table:
        # Times arrive in the session's zone, and are expected back in UTC.
        columns = {
            name: these[name].cast(INSTANT)
            if getattr(these[name].type, "tz", None)
            else these[name]
            for name in kept
        }
        for position, (name, group) in enumerate(groups.items()):
            own = their_events.filter(pc.field("_group") == position)
            columns |= features_of(group, History(name, group, own, these), dated)
        return pa.table(columns)

    sides = [
        rows.withColumn("_bucket", bucket).repartition(partitions, "_bucket").groupBy("_bucket")
        for rows in (examples.withColumns(bounds), events)
    ]
    fields = [StructField(field.name, field.dataType) for field in examples.schema.fields]
    return sides[0].cogroup(sides[1]).applyInArrow(sweep, StructType(fields + added))


def features_of(group: GroupPlan, history: History, dated: bool) -> dict[str, pa.Array]:
    settings = group.settings
    if isinstance(settings, Transpose | Rules):
        return {group.inputs[0].column: transposition.transpose(settings, dated, history)}
    assert isinstance(settings, Rollup)
    pairs = zip(group.inputs, rollups.statistics(settings, dated), strict=True)
    return {
        each.column: pa.array(statistic.compute(history), from_pandas=True)
        for each, statistic in pairs
    }


def _bounds(name: str, group: GroupPlan, table: DataFrame, dated: bool) -> dict[str, Column]:
    """Where each window starts and all end. An event dated by day may be from late that day."""
    assert isinstance(group.settings, FromEvents)
    by_day = dict(table.dtypes).get(group.time or "") == "date"
    end = F.col("_at").cast("date") if by_day else F.col("_at")
    bounds = {bound_column(name, None): micros(end) if dated else F.lit(LATEST)}
    for window in group.settings.windows:
        start = F.lit(EARLIEST) if window.endless else micros(shifted(end, window, -1))
        bounds[bound_column(name, window)] = start
    return bounds
