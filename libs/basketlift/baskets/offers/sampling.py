"""Purchases on their way out of Spark: a sample for the driver, and all of them for tasks."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from basketlift.baskets.lines import in_a_basket, segment_of
from basketlift.engine.columns import named
from basketlift.engine.sizes import SAMPLE_BYTES, narrow_row_bytes

_BUCKETS = 1 << 40
# However large they are, a sample has about so many recipients, and none may crowd out the rest.
_LEAST_RECIPIENTS = 25


class Sample(NamedTuple):
    rows: pa.Table
    """One per `recipient`, `item`, `segment` and day, which is both `first` and `last`."""
    first_day: int
    last_day: int


def purchase_lines(lines: DataFrame, to: Sequence[str], by: str | None, time: str) -> DataFrame:
    """One row per line with a recipient: `to`, `_item`, `_segment`, and `_day` since 1970."""
    day = F.unix_date(named(time).cast("date"))
    return lines.where(in_a_basket(to)).select(
        *map(named, to), "_item", segment_of(lines, by).alias("_segment"), day.alias("_day")
    )


def sample_of(purchases: DataFrame, to: Sequence[str], limit: int = SAMPLE_BYTES) -> Sample | None:
    """All purchases of as many recipients as fit about `limit` bytes. None if none has a date."""
    narrow = purchases.select(
        F.xxhash64(*map(named, to)).alias("recipient"),
        F.col("_item").alias("item"),
        F.col("_segment").alias("segment"),
        "_day",
    )
    first_day, last_day, lines, size, recipients = narrow.agg(
        F.min("_day"),
        F.max("_day"),
        F.count("*"),
        F.sum(narrow_row_bytes(narrow)),
        F.approx_count_distinct("recipient"),
    ).collect()[0]
    if last_day is None:
        return None
    share, fitting = max(limit / size, _LEAST_RECIPIENTS / recipients), lines * limit // size
    chosen = narrow.where(F.pmod("recipient", F.lit(_BUCKETS)) < share * _BUCKETS)
    # An item bought on an unknown day is not offered again, but is no news either.
    day = F.coalesce("_day", F.lit(first_day)).alias("last")
    days = chosen.groupBy("recipient", "item", "segment", day).agg(F.count("*").alias("lines"))
    if size > limit:
        latest_first = Window.partitionBy("recipient").orderBy(F.desc("last"), "item", "segment")
        placed = days.withColumn("place", F.row_number().over(latest_first))
        days = placed.where(F.col("place") <= fitting // _LEAST_RECIPIENTS).drop("place")
        days = days.limit(2 * fitting)
    rows = days.toArrow()
    return Sample(rows.append_column("first", rows["last"]), first_day, last_day)


def histories_of(purchases: DataFrame, to: Sequence[str], first_day: int) -> DataFrame:
    """One row per recipient: `to`, and `_bought`, a list with an entry per item and segment."""
    keys, day = list(map(named, to)), F.coalesce("_day", F.lit(first_day))
    by_item = (
        purchases.repartition(*keys)
        .groupBy(*keys, "_item", "_segment")
        .agg(F.min(day).alias("_first"), F.max(day).alias("_last"), F.count("*").alias("_lines"))
    )
    fields = (
        F.col(f"_{name}").alias(name) for name in ("item", "segment", "first", "last", "lines")
    )
    return by_item.groupBy(*keys).agg(F.collect_list(F.struct(*fields)).alias("_bought"))
