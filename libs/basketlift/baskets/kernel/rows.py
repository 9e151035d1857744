"""Lists of items, such as baskets or itemsets, laid end to end in one array."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketlift.models.jit import in_place

Array = NDArray[Any]

# What a row stands for: `count` baskets, of which `focus` hold the required items and `later`
# fall in the later period. A search prunes on `focus`, so it keeps to the required items and
# still learns the true count of every subset that their rules need.
WEIGHT = np.dtype([("count", "u4"), ("focus", "u4"), ("later", "u4")])
MAX_BASKETS = 2**32 - 1
_SHORT = 100


class Rows(NamedTuple):
    """Row `i` is `items[offsets[i]:offsets[i + 1]]`."""

    items: Array
    offsets: Array

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def row_of_item(self) -> Array:
        return np.repeat(np.arange(self.size), self.lengths)

    def take(self, chosen: Array) -> "Rows":
        """The rows at the positions `chosen`."""
        lengths = self.offsets[chosen + 1] - self.offsets[chosen]
        offsets = offsets_of(lengths)
        shift = np.repeat(self.offsets[chosen] - offsets[:-1], lengths)
        return Rows(self.items[np.arange(offsets[-1]) + shift], offsets)

    def keep(self, kept: Array) -> "Rows":
        """The same rows, with only the items where `kept` is true."""
        return Rows(self.items[kept], offsets_of(kept)[self.offsets])

    def renumbered(self, numbers: Array) -> "Rows":
        """Each item as `numbers[item]`, once in a row, and not at all where that is negative."""
        out = Rows(np.empty(len(self.items), np.int32), np.zeros(len(self.offsets), np.int64))
        _renumber(self.items, self.offsets, numbers, np.full(len(numbers), -1), *out)
        return out.between(0, self.size)

    def between(self, start: int, stop: int) -> "Rows":
        offsets = self.offsets[start : stop + 1]
        return Rows(self.items[offsets[0] : offsets[-1]], offsets - offsets[0])

    def holds_any(self, marked: Array) -> Array:
        """Whether each row has an item for which `marked[item]` is true."""
        return np.diff(offsets_of(marked[self.items])[self.offsets]) > 0

    def sort(self) -> "Rows":
        """Sort each row in place."""
        _sort_rows(self.items, self.offsets)
        return self


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def rows_of(lists: Sequence[Sequence[int]]) -> Rows:
    items = np.array([item for row in lists for item in row], np.int32)
    return Rows(items, offsets_of(np.array([len(row) for row in lists], np.int64)))


def grouped(keys: Array, values: Array, size: int) -> Rows:
    """`size` rows, of which row `k` lists the values whose key is `k`, in their given order."""
    order = np.argsort(keys, kind="stable")
    return Rows(values[order].astype(np.int32), offsets_of(np.bincount(keys, minlength=size)))


def concatenate(parts: Sequence[Rows]) -> Rows:
    items = np.concatenate([part.items for part in parts])
    return Rows(items, offsets_of(np.concatenate([part.lengths for part in parts])))


def hash_slots(entries: int) -> Array:
    """An empty open-addressing table, at most half full with `entries` in it."""
    return np.full(2 << entries.bit_length(), -1, np.int32)


@in_place
def mix(state: Any, value: Any) -> Any:
    """Fold `value` into a running hash."""
    state = (state ^ value) * 0x2545F4914F6CDD1D + 1
    return state ^ (state >> 29)


@in_place
def add_weight(total: Any, weight: Any) -> None:
    total["count"] += weight["count"]
    total["focus"] += weight["focus"]
    total["later"] += weight["later"]


@in_place
def set_weight(target: Any, count: int, focus: int, later: int) -> None:
    target["count"] = count
    target["focus"] = focus
    target["later"] = later


@in_place
def sort_span(values: Array, start: int, stop: int) -> None:
    """Shell sort: quick on the short spans met here, and far quicker to compile than NumPy's."""
    gap = 1
    while gap * 9 < stop - start:
        gap = gap * 3 + 1
    while gap > 0:
        for index in range(start + gap, stop):
            value, place = values[index], index
            while place - gap >= start and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap //= 3


@in_place
def _sort_rows(items: Array, offsets: Array) -> None:
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        if stop - start > _SHORT:
            sort_span(items, start, stop)
            continue
        # An insertion sort with no comparison for the processor to guess.
        for last in range(start + 1, stop):
            value = above = items[np.uint64(last)]
            for at in range(last, start, -1):
                below = items[np.uint64(at - 1)]
                items[np.uint64(at)], above = max(below, min(above, value)), below
            items[np.uint64(start)] = min(above, value)


@in_place
def _renumber(
    source: Array, starts: Array, numbers: Array, last_row: Array, items: Array, offsets: Array
) -> None:
    size = 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            item = np.uint32(source[np.uint64(at)])
            items[np.uint64(size)] = numbers[item]
            size += (numbers[item] >= 0) & (last_row[item] != row)
            last_row[item] = row
        offsets[row + 1] = size
