"""Baskets in blocks of integers. Names are hashed once, here, and every later pass is cheap."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.engine import payloads

LINES_PER_BLOCK = 2_000_000
ITEM_COUNTS = "segment string, item string, count long, later long"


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
        later = np.bincount(items[np.repeat(self.later, self.baskets.lengths)], minlength=size)
        columns = {
            "segment": pa.concat_arrays([self.segments.take(self.segment_of), self.segments]),
            "item": pa.concat_arrays([self.names, pa.nulls(len(self.segments), self.names.type)]),
            "count": count,
            "later": later + np.bincount(totals[self.later], minlength=size),
        }
        return pa.record_batch(columns).filter(count > 0)


def blocks_of(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    """From lines in which each basket's lie together.

    The lines have `item` and perhaps `later`. All other columns identify the basket, and one of
    them may be its `segment`.
    """
    unfinished: list[pa.RecordBatch] = []
    for batch in payloads.rebatched(batches, LINES_PER_BLOCK):
        lines = pa.concat_batches([*unfinished, batch]) if unfinished else batch
        offsets = _basket_offsets(lines)
        if len(batch) >= LINES_PER_BLOCK:  # The last basket may go on in the next batch.
            offsets, unfinished = offsets[:-1], [lines.slice(offsets[-2])]
        else:
            unfinished = []
        if offsets[-1]:
            yield _block(lines.slice(0, offsets[-1]), offsets)
    for lines in unfinished:
        yield _block(lines, np.array([0, len(lines)]))


def _basket_offsets(lines: pa.RecordBatch) -> Array:
    is_edge = np.zeros(len(lines) + 1, bool)
    is_edge[[0, -1]] = True
    for name in set(lines.column_names) - {"item", "later"}:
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
