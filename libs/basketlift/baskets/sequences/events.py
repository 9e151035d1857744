"""From the rows of a table to blocks of steps, in which no entity is split."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from basketlift.baskets.blocks import Blocks, in_blocks
from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.lines import item_lines
from basketlift.baskets.sequences.kernel.steps import DAY, Order, Steps, steps_of
from basketlift.engine.columns import as_label, named, require_columns
from basketlift.errors import ProjectError
from basketlift.project.model import Project
from basketlift.project.references import order_of_sequences
from basketlift.project.sequences import SequenceControls

ITEM_COUNTS = pa.schema({"item": "string", "count": "int64", "lines": "int64"})
DAY_COUNTS = pa.schema({"day": "int64", "count": "int64"})


class Block(NamedTuple):
    """Its numbers for items hold only within it."""

    steps: Steps
    names: pa.Array

    def numbered(self, names: pa.Array) -> Steps:
        """The steps with only these items, each as its position."""
        return self.steps.renumbered(np.array(pc.index_in(self.names, names).fill_null(-1)))

    def item_counts(self) -> pa.RecordBatch:
        """The entities and steps that hold each item and, under a null item, all of them."""
        size, steps = len(self.names), self.steps
        once = steps.by_entity.renumbered(np.arange(size, dtype=np.int32))
        entities = np.append(np.bincount(once.items, minlength=size), steps.entities)
        lines = np.append(np.bincount(steps.items.items, minlength=size), len(steps.times))
        names = pa.concat_arrays([self.names, pa.nulls(1, pa.string())])
        return pa.record_batch([names, entities, lines], ITEM_COUNTS.names)

    def day_counts(self) -> pa.RecordBatch:
        days = np.unique(self.steps.times // DAY, return_counts=True)
        return pa.record_batch([*days], DAY_COUNTS.names)


def ordered_by(project: Project, rows: DataFrame) -> tuple[str, Order]:
    """The column that orders the table of `sequences`, whose settings are checked against it."""
    settings, column = project.sequences, order_of_sequences(project)
    assert settings is not None
    assert column is not None
    for key, columns in settings.columns_named().items():
        require_columns(rows, columns, f"sequences.{key}")
    return column, order_of(rows, column, settings, "sequences.")


def order_of(rows: DataFrame, column: str, controls: SequenceControls, place: str = "") -> Order:
    """Refuses gaps that cannot be measured in this column. `place` leads the setting's name."""
    kind = rows.schema[column].dataType
    if isinstance(kind, T.TimestampType):
        order = Order("time", str(rows.sparkSession.conf.get("spark.sql.session.timeZone")))
    elif isinstance(kind, T.DateType | T.TimestampNTZType):
        order = Order("time")
    else:
        order = Order("number" if isinstance(kind, T.NumericType) else "text")
    for name, gap in controls.gaps.items():
        if order.kind == "text":
            remedy = "Order by a date, a time or a number, or give the column such a type."
        elif gap.is_time and order.kind == "number":
            remedy = "Write a plain number, or order by a date or a time."
        elif not gap.is_time and order.kind == "time":
            remedy = f"Give it a unit, as in {gap}d."
        else:
            continue
        held = "text" if order.kind == "text" else f"{order.kind}s"
        raise ProjectError(f"{place}{name} is {gap}, but {column} holds {held}.", remedy)
    return order


def order_column(rows: DataFrame, column: str) -> Column:
    """In a type that `order_values` takes, and null where a row has no place in the order."""
    kind, values = rows.schema[column].dataType, named(column)
    if isinstance(kind, T.IntegralType) or (isinstance(kind, T.DecimalType) and _fits_long(kind)):
        return values.cast("long")
    if isinstance(kind, T.NumericType):
        return F.when(F.abs(values.cast("double")) < float("inf"), values.cast("double"))
    is_time = isinstance(kind, T.DateType | T.TimestampType | T.TimestampNTZType)
    return values if is_time else values.cast("string")


def _fits_long(kind: T.DecimalType) -> bool:
    return kind.scale == 0 and kind.precision <= 18


def order_values(column: pa.ChunkedArray) -> Array:
    """Times as microseconds, and text as its rank among these values."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("us"))
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz))
    elif pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = pc.rank(column, tiebreaker="dense")
    return np.array(column.cast(pa.float64() if pa.types.is_floating(column.type) else pa.int64()))


def block_of(events: pa.Table) -> Block:
    """The events have `order` and `item`, and no nulls. Other columns identify the entity."""
    entities = np.zeros(len(events), np.int64)
    for name in _entity_columns(events):
        coded = pc.dictionary_encode(events[name].combine_chunks())
        entities = entities * len(coded.dictionary) + np.asarray(coded.indices)
        entities = np.asarray(pc.dictionary_encode(entities).indices, np.int64)
    times, items = order_values(events["order"]), pc.dictionary_encode(events["item"])
    items, order = items.combine_chunks(), np.lexsort((times, entities))
    steps, _ = steps_of(entities[order], times[order], np.asarray(items.indices)[order])
    return Block(steps, items.dictionary.cast(pa.string()))


def _entity_columns(events: pa.Table) -> list[str]:
    return [name for name in events.column_names if name not in ("order", "item")]


def events_of(rows: DataFrame, entity: Sequence[str], order: str, item: str) -> DataFrame:
    """One row per row that has an item, in the columns of `block_of`. Some may be null."""
    keys = [_key(rows, column).alias(f"key{at}") for at, column in enumerate(entity)]
    others = order_column(rows, order).alias("order"), F.col("_item").alias("item")
    return item_lines(rows, [item]).select(*keys, *others)


def _key(rows: DataFrame, column: str) -> Column:
    is_whole = isinstance(rows.schema[column].dataType, T.IntegralType)
    return named(column) if is_whole else as_label(rows, column)


def gathered(events: DataFrame) -> AbstractContextManager[Blocks]:
    """The whole rows among `events_of`, ready for several passes."""
    return in_blocks(events.dropna(), events.columns[:-2], block_of)
