"""Baskets in blocks of integers. Names are hashed once, here, and every later pass is cheap."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.engine import payloads
from basketlift.engine.dealing import dealt
from basketlift.engine.driver import collect_if_small, driver_threads
from basketlift.engine.frames import spark_schema

ITEM_COUNTS = pa.schema({"segment": "string", "item": "string", "count": "int64", "later": "int64"})
BASKET_SIZES = pa.schema({"size": "int64", "count": "int64"})


class Block(NamedTuple):
    """Its numbers for items hold only within it, and stand for a name in a segment."""

    baskets: Rows
    later: Array
    """For each basket, whether it falls in the later period."""
    names: pa.Array
    segment_of: Array
    segments: pa.Array

    def up_to(self, size: int, prefix: str = "") -> "Block":
        """Without the baskets of more than `size` items whose names have this prefix."""
        counted = np.asarray(pc.starts_with(self.names, prefix))[self.baskets.items]
        small = np.flatnonzero(self.baskets.keep(counted).lengths <= size)
        return self._replace(baskets=self.baskets.take(small), later=self.later[small])

    def item_counts(self) -> pa.RecordBatch:
        """The baskets that hold each item and, under a null item, all those of each segment."""
        items, size = self.baskets.items, len(self.names) + len(self.segments)
        totals = len(self.names) + self.segment_of[items[self.baskets.offsets[:-1]]]
        count = np.bincount(items, minlength=size) + np.bincount(totals, minlength=size)
        later = np.bincount(self.baskets.take(np.flatnonzero(self.later)).items, minlength=size)
        columns = {
            "segment": pa.concat_arrays([self.segments.take(self.segment_of), self.segments]),
            "item": pa.concat_arrays([self.names, pa.nulls(len(self.segments), self.names.type)]),
            "count": count,
            "later": later + np.bincount(totals[self.later], minlength=size),
        }
        return pa.record_batch(columns).filter(count > 0)

    def basket_sizes(self) -> pa.RecordBatch:
        return pa.record_batch(
            [*np.unique(self.baskets.lengths, return_counts=True)], BASKET_SIZES.names
        )


class HeldBlocks(NamedTuple):
    """Baskets so few that the driver holds them, and mines them on its own `threads`."""

    blocks: list[Any]
    threads: int


# A DataFrame has one payload per `Block`.
Blocks = HeldBlocks | DataFrame


@contextmanager
def in_blocks(
    rows: DataFrame, keys: Sequence[str], block: Callable[[pa.Table], object]
) -> Iterator[Blocks]:
    """The rows made into blocks, so that all with the same `keys` are in one."""
    if (few := collect_if_small(rows)) is not None:
        yield HeldBlocks([block(few)] if len(few) else [], driver_threads(rows.sparkSession))
        return
    with dealt(rows, keys, block) as spread:
        yield spread


def summed(
    blocks: Blocks, counted: Callable[[Any], pa.RecordBatch], schema: pa.Schema, limit: int
) -> pa.Table:
    """What is `counted` in each block, summed by its first columns, in `limit` rows at most."""
    sums = [name for name in schema.names if name in ("count", "later", "lines")]
    keys = [name for name in schema.names if name not in sums]
    if isinstance(blocks, HeldBlocks):
        counts = pa.Table.from_batches(map(counted, blocks.blocks), schema)
        total = counts.group_by(keys, use_threads=False).aggregate([(n, "sum") for n in sums])
        return total.rename_columns(schema.names).slice(0, limit)
    rows = blocks.mapInArrow(lambda each: map(counted, payloads.unwrap(each)), spark_schema(schema))
    return rows.groupBy(*keys).agg(*(F.sum(n).alias(n) for n in sums)).limit(limit).toArrow()


def block_of(lines: pa.Table) -> Block:
    """From one line or more, in any order.

    The lines have `item` and perhaps `later`. All other columns identify the basket, and one of
    them may be its `segment`.
    """
    batch = pa.concat_batches(lines.to_batches())
    for name in _basket_columns(batch):
        codes = pc.dictionary_encode(batch[name]).indices
        batch = batch.take(np.argsort(np.asarray(codes), kind="stable"))
    return _block(batch, _basket_offsets(batch))


def _basket_columns(lines: pa.RecordBatch) -> list[str]:
    return [name for name in lines.column_names if name not in ("item", "later")]


def _basket_offsets(lines: pa.RecordBatch) -> Array:
    is_edge = np.zeros(len(lines) + 1, bool)
    is_edge[[0, -1]] = True
    for name in _basket_columns(lines):
        is_edge[1:-1] |= np.asarray(pc.not_equal(lines[name][1:], lines[name][:-1]), bool)
    return np.flatnonzero(is_edge)


def _block(lines: pa.RecordBatch, offsets: Array) -> Block:
    coded = pc.dictionary_encode(lines["item"])
    names, items = coded.dictionary, np.array(coded.indices)
    segments, segment_of = pa.array([""]), np.zeros(len(names), np.int64)
    if "segment" in lines.column_names:
        coded = pc.dictionary_encode(lines["segment"])
        pairs = pc.dictionary_encode(np.asarray(coded.indices, np.int64) * len(names) + items)
        segment_of, name_of = np.divmod(np.asarray(pairs.dictionary), len(names))
        segments, names, items = coded.dictionary, names.take(name_of), np.array(pairs.indices)
    later = np.zeros(len(offsets) - 1, bool)
    if "later" in lines.column_names:
        later = np.logical_and.reduceat(np.asarray(lines["later"]), offsets[:-1])
    baskets = Rows(items, offsets).renumbered(np.arange(len(names), dtype=np.int32))
    return Block(baskets, later, names, segment_of, segments)
