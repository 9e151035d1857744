"""Each group's events in one narrow form: `_entity`, `_time`, and what the group reads."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.holders import holders
from basketlift.baskets.lines import item_lines
from basketlift.engine.columns import as_label, condition, named, require_columns
from basketlift.errors import ProjectError
from basketlift.features.clock import micros
from basketlift.features.plan import FeaturePlan, GroupPlan
from basketlift.features.screening import kind_of
from basketlift.project.features import FromEvents, Rollup, Transpose


def wanted_events(table: DataFrame, name: str, group: GroupPlan, plan: FeaturePlan) -> DataFrame:
    """The table's rows that the group may read, with `_entity` and `_time`."""
    settings, place = group.settings, f"features.{name}"
    assert isinstance(settings, FromEvents)
    entity = settings.entity or str(plan.target.entity)
    require_columns(table, [entity], f"{place}.entity")
    for key in ("values", "distinct", "by"):
        require_columns(table, getattr(settings, key, ()), f"{place}.{key}")
    for column in getattr(settings, "values", ()):
        if kind_of(table, column) != "number":
            raise ProjectError(
                f"{place}.values: {column} is no number.", "Give it a numeric type under `columns`."
            )
    if settings.where:
        table = table.where(condition(table, settings.where, f"{place}.where"))
    time = micros(named(group.time)) if plan.dated and group.time else F.lit(0).cast("long")
    events = table.withColumns({"_entity": as_label(table, entity), "_time": time})
    return events.dropna(subset=["_entity", "_time"])


def with_levels(events: DataFrame, settings: Transpose) -> DataFrame:
    """One row per event and level that it has, named in `_name`."""
    names: list[Column] = []
    for column in settings.by:
        value = F.coalesce(as_label(events, column), F.lit("(missing)"))
        names.append(value if len(settings.by) == 1 else F.concat(F.lit(f"{column}="), value))
    if settings.cross or len(names) == 1:
        return events.withColumn("_name", F.concat_ws(" & ", *names))
    return events.withColumn("_name", F.explode(F.array(*names)))


def narrow_events(events: DataFrame, group: GroupPlan, plan: FeaturePlan) -> DataFrame:
    """`wanted_events` cut down to `_valueN`, `_distinctN` and an integer `_level`."""
    settings = group.settings
    if not isinstance(settings, Rollup | Transpose):
        held = holders(
            item_lines(events, plan.item_levels), ["_entity", *plan.basket], group.itemsets
        )
        return held.select("_entity", "_time", F.col("_itemset").alias("_level"))
    columns = [named(c).cast("double").alias(f"_value{at}") for at, c in enumerate(settings.values)]
    if isinstance(settings, Rollup):
        hashes = [F.when(named(c).isNotNull(), F.xxhash64(named(c))) for c in settings.distinct]
        columns += [column.alias(f"_distinct{at}") for at, column in enumerate(hashes)]
        return events.select("_entity", "_time", *columns)
    numbered = list(enumerate(group.inputs[0].levels))[1:]
    vocabulary = events.sparkSession.createDataFrame(numbered, "_level int, _name string")
    events = with_levels(events, settings).join(F.broadcast(vocabulary), "_name", "left")
    return events.select(
        "_entity", "_time", F.coalesce("_level", F.lit(0)).alias("_level"), *columns
    )
