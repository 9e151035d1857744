"""Examples made from events: who is eligible at each cutoff, and what they did next."""

from bisect import bisect_right
from datetime import date, timedelta

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.holders import holders
from basketlift.baskets.lines import item_lines, require_items
from basketlift.engine.columns import condition, named, require_columns, users_sql
from basketlift.engine.connect import analysed
from basketlift.features.clock import day_of, micros
from basketlift.features.plan import FeaturePlan
from basketlift.project.target import EventTarget

_LONG_AGO = date(1000, 1, 1)


def event_examples(events: DataFrame, plan: FeaturePlan, cutoffs: list[date]) -> DataFrame:
    """One row per eligible entity and cutoff: the entity's column, `cutoff`, `_until`, `_label`."""
    return event_outcomes(events, plan, cutoffs).where("_eligible").drop("_eligible")


def event_outcomes(events: DataFrame, plan: FeaturePlan, cutoffs: list[date]) -> DataFrame:
    """The same for every entity with an event in reach of the cutoff, `_eligible` or not.

    Events are first totalled between neighbouring boundaries, so they are not joined to cutoffs.
    """
    target = plan.target
    assert isinstance(target, EventTarget)
    require_columns(events, [target.entity], "target.entity")
    spans = [
        (
            _LONG_AGO if target.active.endless else target.active.after(day, -1),
            day,
            target.horizon.after(day),
        )
        for day in cutoffs
    ]
    boundaries = sorted({day for span in spans for day in span} - {_LONG_AGO})
    marks = _marks(events.dropna(subset=[target.entity, str(plan.time)]), plan, target)
    totals = marks.groupBy(
        target.entity, _stretch(F.col("_day"), boundaries).alias("_stretch")
    ).agg(
        F.max("_had").alias("_had"),
        F.max("_barred").alias("_barred"),
        F.sum("_value").alias("_value"),
    )
    windows = events.sparkSession.createDataFrame(
        [
            (cutoff, until, *(bisect_right(boundaries, day) for day in (start, cutoff, until)))
            for start, cutoff, until in spans
        ],
        "cutoff date, _until date, _first int, _next int, _stop int",
    )
    stretch = F.col("_stretch")
    before = stretch < F.col("_next")
    found = (
        totals.join(F.broadcast(windows), (stretch >= F.col("_first")) & (stretch < F.col("_stop")))
        .groupBy(target.entity, "cutoff", "_until")
        .agg(
            (F.max(before & F.col("_had")) & ~F.max(before & F.col("_barred"))).alias("_eligible"),
            F.coalesce(F.sum(F.when(~before, F.col("_value"))).cast("double"), F.lit(0.0)).alias(
                "_total"
            ),
        )
    )
    total = F.col("_total")
    label = total if target.sum else ((total == 0) if target.none else (total > 0)).cast("int")
    return found.select(target.entity, "cutoff", "_until", label.alias("_label"), "_eligible")


def _marks(events: DataFrame, plan: FeaturePlan, target: EventTarget) -> DataFrame:
    """For each event: its day, whether it makes the entity eligible or not, and its value."""
    had = condition(events, target.had, "target.had") if target.had else F.lit(True)
    barred = condition(events, target.had_not, "target.had_not") if target.had_not else F.lit(False)
    if target.sum:
        # Decimals add up alike in any order.
        value = F.expr(target.sum).cast("decimal(28, 8)")
        with users_sql("target.sum"):
            analysed(events.select(value))
    elif sql := target.any or target.none:
        value = condition(events, sql, "target.any" if target.any else "target.none").cast("int")
    else:
        value = F.lit(0)
    time = named(str(plan.time))
    day = day_of(events, str(plan.time))
    columns = {"_day": day, "_had": had, "_barred": barred, "_value": value}
    marks = events.select(target.entity, *(column.alias(name) for name, column in columns.items()))
    if not target.rule:
        return marks
    lines = item_lines(events, plan.item_levels).withColumn("_time", micros(time))
    require_items(lines, list(target.rule), "target.rule")
    held = holders(lines, list(dict.fromkeys((target.entity, *plan.basket))), [target.rule])
    day = F.timestamp_micros("_time").cast("date")
    return marks.union(held.select(target.entity, day, F.lit(False), F.lit(False), F.lit(1)))


def _stretch(day: Column, boundaries: list[date]) -> Column:
    """How many boundaries lie on or before a day, read from a table with one entry a day."""
    days = (boundaries[-1] - boundaries[0]).days + 2
    table = [
        bisect_right(boundaries, boundaries[0] + timedelta(offset - 1)) for offset in range(days)
    ]
    offset = F.datediff(day, F.lit(boundaries[0])) + 1
    entries = F.from_json(F.lit(str(table)), "array<int>")
    return entries[F.greatest(F.lit(0), F.least(offset, F.lit(days - 1)))]
