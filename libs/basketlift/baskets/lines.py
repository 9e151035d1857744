"""From the lines of a table to baskets."""

from collections.abc import Sequence
from datetime import date
from functools import reduce
from operator import and_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.columns import as_label, named

NO_SEGMENT = "(missing)"


def item_lines(lines: DataFrame, levels: Sequence[str]) -> DataFrame:
    """One row per line and level that has an item, which is in `_item`.

    With several levels an item says which it is from, as in `category=DAIRY`.
    """
    if len(levels) == 1:
        item = as_label(lines, levels[0])
    else:
        item = F.explode(F.array(*level_items(lines, levels)))
    return lines.withColumn("_item", item).where(F.col("_item") != "")


def level_items(lines: DataFrame, levels: Sequence[str]) -> list[Column]:
    return [F.concat(F.lit(f"{level}="), as_label(lines, level)) for level in levels]


def in_a_basket(basket: Sequence[str]) -> Column:
    return reduce(and_, (named(column).isNotNull() for column in basket))


def segment_of(lines: DataFrame, by: str | None) -> Column:
    return F.coalesce(as_label(lines, by), F.lit(NO_SEGMENT)) if by else F.lit("")


def gather(
    lines: DataFrame,
    basket: Sequence[str],
    by: str | None = None,
    later: tuple[str, date] | None = None,
) -> DataFrame:
    """One row per basket of `item_lines`: `segment`, its distinct `items`, and whether `later`.

    `later` is the column of times and the day on which the later period starts.
    """
    keys = [f"key{position}" for position in range(len(basket))]
    is_later = (
        F.coalesce(named(later[0]) >= F.lit(later[1]), F.lit(False)) if later else F.lit(False)
    )
    narrow = lines.where(in_a_basket(basket)).select(
        *(named(column).alias(key) for column, key in zip(basket, keys, strict=True)),
        segment_of(lines, by).alias("segment"),
        "_item",
        is_later.alias("later"),
    )
    # Shuffling first spares a partial aggregation that would build every set twice.
    grouped = narrow.repartition(*keys).groupBy(*keys, "segment")
    return grouped.agg(F.collect_set("_item").alias("items"), F.min("later").alias("later")).drop(
        *keys
    )
