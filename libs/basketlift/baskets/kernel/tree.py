"""FP-trees in flat arrays (Han, Pei and Yin 2000).

A tree is a run of `entries`, its header table, and a run of `nodes`. Conditional trees are
stacked after their parent in the same two arrays, so a search allocates nothing as it goes.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from basketlift.baskets.kernel.prefixes import Prefixes
from basketlift.baskets.kernel.rows import WEIGHT, Array, add_weight, hash_slots, mix, set_weight
from basketlift.jit import compiled

NONE = -1
# `link` leads to the previous node of the same entry, and `head` to the entry's newest node.
NODE = np.dtype([("entry", "i4"), ("parent", "i4"), ("link", "i4"), *WEIGHT.descr])
ENTRY = np.dtype([("item", "i4"), ("head", "i4"), *WEIGHT.descr])


class Tree:
    """The tree of a shard's prefixes, in which entry `i` is item `i`."""

    def __init__(self, prefixes: Iterable[Prefixes], items: int) -> None:
        self.entries = np.zeros(items, ENTRY)
        self.entries["item"], self.entries["head"] = np.arange(items), NONE
        self.nodes = np.empty(0, NODE)
        self.slots = hash_slots(0)
        self.size = 0
        self.height = 0
        for rows, weights in prefixes:
            self._reserve(self.size + len(rows.items))
            self.size = _plant(*rows, weights, self.entries, self.nodes, self.slots, self.size)
            self.height = max(self.height, int(rows.lengths.max(initial=0)))

    def _reserve(self, size: int) -> None:
        self.nodes = enlarged(self.nodes, size)
        if 2 * size > len(self.slots):
            self.slots = hash_slots(size)
            _rehash(self.nodes, self.size, self.slots)


def enlarged(array: Array, size: int) -> Array:
    """`array`, or where it is shorter than `size` a copy with room to spare."""
    if len(array) >= size:
        return array
    larger = np.zeros(2 * size, array.dtype)
    larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return larger


@compiled
def insert(
    path: Array,
    start: int,
    stop: int,
    weight: Any,
    entries: Array,
    nodes: Array,
    slots: Array,
    mask: int,
    size: int,
) -> int:
    """Add the entries `path[start:stop]` below the root, and return the new number of nodes."""
    parent = NONE
    for index in range(start, stop):
        entry = path[index]
        slot = _slot(parent, entry) & mask
        node = slots[slot]
        while node != NONE and (nodes[node]["parent"] != parent or nodes[node]["entry"] != entry):
            slot = (slot + 1) & mask
            node = slots[slot]
        if node == NONE:
            node = slots[slot] = size
            new = nodes[size]
            new["entry"], new["parent"], new["link"] = entry, parent, entries[entry]["head"]
            set_weight(new, weight["count"], weight["focus"], weight["later"])
            entries[entry]["head"] = size
            size += 1
        else:
            add_weight(nodes[node], weight)
        parent = node
    return size


@compiled
def _slot(parent: int, entry: int) -> int:
    return mix(np.int64(parent) << 32, np.int64(entry)) >> 8


@compiled
def _plant(
    items: Array,
    offsets: Array,
    weights: Array,
    entries: Array,
    nodes: Array,
    slots: Array,
    size: int,
) -> int:
    for row in range(len(weights)):
        start, stop, weight = offsets[row], offsets[row + 1], weights[row]
        size = insert(items, start, stop, weight, entries, nodes, slots, len(slots) - 1, size)
        for index in range(start, stop):
            add_weight(entries[items[index]], weight)
    return size


@compiled
def _rehash(nodes: Array, size: int, slots: Array) -> None:
    mask = len(slots) - 1
    for node in range(size):
        slot = _slot(nodes[node]["parent"], nodes[node]["entry"]) & mask
        while slots[slot] != NONE:
            slot = (slot + 1) & mask
        slots[slot] = node
