"""From the lines of a table to baskets."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date
from functools import reduce
from operator import and_

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.blocks import Block, Blocks, block_of, in_blocks
from basketlift.engine.columns import as_label, named
from basketlift.errors import DataRefused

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


def require_items(
    lines: DataFrame, items: list[str], place: str, holder: str = "basket", table: str = "itemsets"
) -> None:
    seen = lines.where(F.col("_item").isin(items)).select("_item").distinct().collect()
    for item in sorted(set(items) - {row[0] for row in seen}):
        raise DataRefused(
            f"{place}: no {holder} holds '{item}'.", f"Spell it as in results/{table}."
        )


def in_a_basket(basket: Sequence[str]) -> Column:
    return reduce(and_, (named(column).isNotNull() for column in basket))


def segment_of(lines: DataFrame, by: str | None) -> Column:
    return F.coalesce(as_label(lines, by), F.lit(NO_SEGMENT)) if by else F.lit("")


def gathered(
    lines: DataFrame,
    basket: Sequence[str],
    by: str | None = None,
    later: tuple[str, date] | None = None,
    largest: tuple[int, str] | None = None,
) -> AbstractContextManager[Blocks]:
    """The baskets among `item_lines`, ready for several passes.

    `later` is the column of times and the day on which the later period starts. `largest` is
    the most items in a basket that is kept, and the prefix of those that count.
    """
    keys = {f"key{at}": _comparable(lines, column) for at, column in enumerate(basket)}
    keys |= {"segment": segment_of(lines, by)} if by else {}
    columns = keys | {"item": F.col("_item")}
    if later:
        columns["later"] = F.coalesce(named(later[0]) >= F.lit(later[1]), F.lit(False))
    narrow = lines.select(*(column.alias(name) for name, column in columns.items()))
    narrow = narrow.where(in_a_basket(list(keys)))

    def block(whole_baskets: pa.Table) -> Block:
        found = block_of(whole_baskets)
        return found.up_to(*largest) if largest else found

    return in_blocks(narrow, list(keys), block)


def _comparable(lines: DataFrame, column: str) -> Column:
    kind = lines.schema[column].dataType.typeName()
    as_text = kind in ("float", "double", "array", "struct")
    return as_label(lines, column) if as_text else named(column)
