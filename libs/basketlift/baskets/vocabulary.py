"""The items worth mining, numbered from the most frequent."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.baskets.blocks import ITEM_COUNTS, Block, Blocks, summed
from basketlift.baskets.kernel.rows import MAX_BASKETS, Array, Rows, grouped, offsets_of
from basketlift.errors import DataRefused, ProjectError, suggest
from basketlift.project.baskets import Controls

MAX_ITEMS = 5_000_000
_COMMONEST_FIRST = [("segment", "ascending"), ("count", "descending"), ("item", "ascending")]
_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Segments:
    """The groups of baskets that are mined apart. Without `by` there is one, with no name."""

    names: pa.Array
    baskets: Array
    later_baskets: Array
    items: Array
    """How many different items each has, frequent or not."""
    thresholds: Array


@dataclass(frozen=True)
class Vocabulary:
    """Arrays by item number. An item has a number of its own in each segment."""

    names: pa.Array
    counts: Array
    segment_of: Array
    segments: Segments

    def __len__(self) -> int:
        return len(self.names)

    def marked(self, names: Iterable[str]) -> Array:
        return np.asarray(pc.is_in(self.names, pa.array(list(names), pa.string())))

    def numbers(self, segments: pa.Array, names: pa.Array) -> Array:
        """The number of each item, or -1."""
        if len(self.segments.names) == 1:
            return np.asarray(pc.index_in(names, self.names).fill_null(-1))
        known = _joined(self.segments.names.take(self.segment_of), self.names)
        return np.asarray(pc.index_in(_joined(segments, names), known).fill_null(-1))

    def encode(self, segments: pa.Array, baskets: pa.ListArray) -> Rows:
        """The baskets as sorted numbers, less the items that have none."""
        lengths = np.asarray(baskets.value_lengths())
        if len(self.segments.names) > 1:
            segments = segments.take(np.repeat(np.arange(len(lengths)), lengths))
        numbers = self.numbers(segments, baskets.flatten())
        return Rows(numbers, offsets_of(lengths)).keep(numbers >= 0).sort()

    def decode(self, rows: Rows) -> pa.ListArray:
        """Each row's names, sorted."""
        alphabet, position = self._alphabet
        items = Rows(position[rows.items], rows.offsets).sort().items
        return pa.ListArray.from_arrays(rows.offsets.astype(np.int32), alphabet.take(items))

    @property
    def ranks(self) -> Array:
        """Each item's place in the order of the names."""
        return self._alphabet[1]

    def related(self, pairs: pa.Table) -> Rows:
        """For each item, the `other`s that the table pairs with it as `item`."""
        segments = pairs["segment"].combine_chunks()
        item, other = (self.numbers(segments, pairs[c].combine_chunks()) for c in ("item", "other"))
        both = (item >= 0) & (other >= 0)
        return grouped(item[both], other[both], len(self))

    @cached_property
    def _alphabet(self) -> tuple[pa.Array, Array]:
        return alphabet_of(self.names)


def alphabet_of(names: pa.Array) -> tuple[pa.Array, Array]:
    """The names in order, and each one's place there."""
    order = np.asarray(pc.sort_indices(names))
    return names.take(order), np.argsort(order).astype(np.int32)


def _joined(segments: pa.Array, names: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(segments, names, _SEPARATOR)


def count_items(blocks: Blocks, controls: Controls) -> Vocabulary:
    return vocabulary_of(summed(blocks, Block.item_counts, ITEM_COUNTS, MAX_ITEMS + 1), controls)


def vocabulary_of(counts_by_item: pa.Table, controls: Controls) -> Vocabulary:
    totals, items = (
        counts_by_item.filter(test(counts_by_item["item"])) for test in (pc.is_null, pc.is_valid)
    )
    if len(counts_by_item) > MAX_ITEMS or (pc.sum(totals["count"]).as_py() or 0) > MAX_BASKETS:
        raise DataRefused(
            f"Mining takes up to {MAX_ITEMS:,} different items and {MAX_BASKETS:,} baskets.",
            "Check that `item` names products and not lines, or mine a part of the table.",
        )
    _refuse_unknown_items(items, controls)
    totals = totals.sort_by("segment")
    names, sizes = totals["segment"].combine_chunks(), totals["count"].to_numpy()
    segment_of = np.asarray(pc.index_in(items["segment"], names), np.int32)
    segments = Segments(
        names,
        sizes,
        totals["later"].to_numpy(),
        np.bincount(segment_of, minlength=len(names)),
        np.array([controls.least_count(int(size)) for size in sizes], np.int64),
    )
    barred = np.asarray(pc.is_in(items["item"], pa.array(controls.bar, pa.string())), bool)
    kept = (items["count"].to_numpy() >= segments.thresholds[segment_of]) & ~barred
    frequent = pa.table({"segment": segment_of, "count": items["count"], "item": items["item"]})
    frequent = frequent.filter(pa.array(kept, pa.bool_())).sort_by(_COMMONEST_FIRST)
    return Vocabulary(
        frequent["item"].combine_chunks(),
        frequent["count"].to_numpy(),
        frequent["segment"].to_numpy(),
        segments,
    )


def _refuse_unknown_items(items: pa.Table, controls: Controls) -> None:
    """A misspelt item would otherwise give no rules, or bar nothing, without a word."""
    for setting, names in controls:
        for name in names if setting.startswith(("require", "bar")) else ():
            if pc.index(items["item"], name).as_py() < 0:
                known = items.sort_by(_COMMONEST_FIRST)["item"]
                raise ProjectError(
                    f"baskets.{setting}: no basket holds '{name}'.",
                    suggest(name, known[:20_000].to_pylist()),
                )
