"""The features that come from events. All groups' events meet their examples in one shuffle."""

from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, GroupedData
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DoubleType, StructField, StructType

from basketlift.engine.frames import partitioned_by_number
from basketlift.engine.settings import shuffle_partitions
from basketlift.features import rollups, transposition
from basketlift.features.clock import micros, shifted
from basketlift.features.events import narrow_events, wanted_events
from basketlift.features.examples import Tables
from basketlift.features.plan import FeaturePlan, GroupPlan
from basketlift.features.windows import EARLIEST, LATEST, History, bound_column
from basketlift.mart.values.dates import INSTANT
from basketlift.project.features import FromEvents, Rollup, Rules, Transpose

# A task takes its entities a bucket at a time, which bounds its memory.
_BUCKETS_PER_PARTITION = 4


def with_histories(
    examples: DataFrame, groups: dict[str, GroupPlan], plan: FeaturePlan, tables: Tables
) -> DataFrame:
    """The examples, which are read twice, with the inputs of these groups."""
    sources = {name: tables(group.table) for name, group in groups.items()}
    bounds = {n: _bounds(n, group, sources[n], plan.dated) for n, group in groups.items()}
    reach = _reach(examples, bounds) if plan.dated else dict.fromkeys(groups, (EARLIEST, LATEST))
    streams = []
    for position, (name, group) in enumerate(groups.items()):
        start, end = reach[name]
        earlier = wanted_events(sources[name], name, group, plan).where(F.col("_time") < end)
        # Only now, since a basket may have begun before the window and been completed in it.
        seen = narrow_events(earlier, group, plan).where(F.col("_time") >= start)
        streams.append(seen.withColumn("_group", F.lit(position)))
    events = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), streams)
    added = [field for group in groups.values() for field in _fields(group)]
    examples = examples.drop(*(field.name for field in added))
    kept, dated = examples.columns, plan.dated

    def sweep(these: pa.Table, their_events: pa.Table) -> pa.Table:
        columns = {name: _in_utc(these[name]) for name in kept}
        for position, (name, group) in enumerate(groups.items()):
            own = their_events.filter(pc.field("_group") == position)
            columns |= _features_of(group, History(name, group, own, these), dated)
        return pa.table(columns)

    bounded = examples.withColumns({c: at for own in bounds.values() for c, at in own.items()})
    fields = [StructField(field.name, field.dataType) for field in examples.schema.fields]
    paired = _by_bucket(bounded).cogroup(_by_bucket(events))
    return paired.applyInArrow(sweep, StructType(fields + added))


def _reach(examples: DataFrame, bounds: dict[str, dict[str, Column]]) -> dict[str, tuple[int, int]]:
    """For each group, the span of time outside which no example sees any event."""
    spans = [
        F.struct(F.min(F.least(*own.values())), F.max(F.greatest(*own.values())))
        for own in bounds.values()
    ]
    return dict(zip(bounds, examples.agg(*spans).collect()[0], strict=True))


def _by_bucket(rows: DataFrame) -> GroupedData:
    partitions = shuffle_partitions(rows.sparkSession)
    bucket = F.pmod(F.xxhash64("_entity"), F.lit(_BUCKETS_PER_PARTITION * partitions)).cast("int")
    bucketed = rows.withColumn("_bucket", bucket)
    return partitioned_by_number(bucketed, partitions, F.col("_bucket")).groupBy("_bucket")


def _fields(group: GroupPlan) -> list[StructField]:
    is_rollup = isinstance(group.settings, Rollup)
    kind = DoubleType() if is_rollup else DataType.fromDDL(transposition.SPARSE)
    return [StructField(each.column, kind) for each in group.inputs]


def _in_utc(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times arrive in the session's zone, and are expected back in UTC."""
    return values.cast(INSTANT) if getattr(values.type, "tz", None) else values


def _features_of(group: GroupPlan, history: History, dated: bool) -> dict[str, pa.Array]:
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
