"""Mining for programs that have a DataFrame and no project."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame

from basketlift.baskets.lines import item_lines
from basketlift.baskets.mining import Found, mine
from basketlift.engine.columns import require_columns
from basketlift.project.baskets import Controls


def frequent_itemsets(
    lines: DataFrame, *, basket: str | Sequence[str], item: str, **controls: Any
) -> DataFrame:
    """One row per frequent itemset: `items` (sorted), `count` and `support`.

    `controls` are those of a project's `baskets` section, such as `min_support` or `min_count`,
    and `max_length`. The search runs at once, and raises `DataRefused` if it would be too large.
    """
    return _found(lines, basket, item, controls).itemset_table()


def association_rules(
    lines: DataFrame, *, basket: str | Sequence[str], item: str, **controls: Any
) -> DataFrame:
    """One row per rule: `antecedent` (sorted), `consequent`, `confidence`, `lift` and more.

    Takes what `frequent_itemsets` takes, and controls such as `min_confidence` and `min_lift`.
    """
    return _found(lines, basket, item, controls).rule_table()


def _found(lines: DataFrame, basket: str | Sequence[str], item: str, given: Any) -> Found:
    columns = [basket] if isinstance(basket, str) else list(basket)
    require_columns(lines, columns, "basket")
    require_columns(lines, [item], "item")
    return mine(item_lines(lines, [item]), columns, Controls.from_arguments(given))
