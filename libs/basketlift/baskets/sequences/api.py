"""Sequences for programs that have a DataFrame and no project."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame

from basketlift.baskets.sequences.events import events_of, order_of
from basketlift.baskets.sequences.mining import Found, mine
from basketlift.engine.columns import require_columns
from basketlift.project.sequences import SequenceControls


def frequent_sequences(
    events: DataFrame, *, entity: str | Sequence[str], order: str, item: str, **controls: Any
) -> DataFrame:
    """One row per frequent sequence: `steps` (a list of sorted lists), `count` and `support`.

    An entity's rows with equal values in `order` make one step. `controls` are those of a
    project's `sequences` section, such as `min_count`, `max_length` and `max_gap`. The search
    runs at once, and raises `DataRefused` if it would be too large.
    """
    found = _found(events, entity, order, item, controls, with_rules=False)
    return found.sequence_table(events.sparkSession)


def sequence_rules(
    events: DataFrame, *, entity: str | Sequence[str], order: str, item: str, **controls: Any
) -> DataFrame:
    """One row per rule: `antecedent`, `consequent`, `confidence`, `lift`, `median_days` and more.

    Takes what `frequent_sequences` takes, and `min_confidence`.
    """
    found = _found(events, entity, order, item, controls, with_rules=True)
    return found.rule_table(events.sparkSession)


def _found(
    rows: DataFrame,
    entity: str | Sequence[str],
    order: str,
    item: str,
    given: dict[str, Any],
    with_rules: bool,
) -> Found:
    keys = [entity] if isinstance(entity, str) else list(entity)
    for place, columns in {"entity": keys, "order": [order], "item": [item]}.items():
        require_columns(rows, columns, place)
    controls = SequenceControls.from_arguments(given)
    events = events_of(rows, keys, order, item)
    return mine(events, controls, order_of(rows, order, controls), with_rules)
