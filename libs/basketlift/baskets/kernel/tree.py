"""FP-trees in flat arrays (Han, Pei and Yin 2000).

A tree is a run of `entries`, its header table, and a run of `nodes`. Conditional trees are
stacked after their parent in the same two arrays, so a search allocates nothing as it goes.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from basketlift.baskets.kernel.prefixes import Prefixes
from basketlift.baskets.kernel.rows import WEIGHT, Array, add_weight, hash_slots, mix, set_weight
from basketlift.models.jit import compiled

NONE = -1
# `link` leads to the previous node of the same entry, and `head` to the entry's newest node.
# `visit` numbers the latest visit to the node, among all those of a search.
NODE = np.dtype([("entry", "i4"), ("parent", "i4"), ("link", "i4"), *WEIGHT.descr, ("visit", "i8")])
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
def child_of(
    parent: int,
    entry: int,
    weight: Any,
    entries: Array,
    nodes: Array,
    slots: Array,
    mask: int,
    size: int,
) -> int:
    """Add `weight` to the node of `entry` below `parent`. If that is new, it is number `size`."""
    slot = _slot(parent, entry) & mask
    found = slots[slot]
    while found != NONE:
        node = nodes[np.uint32(found)]  # Unsigned, to spare the check for wrapping.
        if node["parent"] == parent and node["entry"] == entry:
            add_weight(node, weight)
            return found
        slot = (slot + 1) & mask
        found = slots[slot]
    node, header = nodes[np.uint32(size)], entries[np.uint32(entry)]
    node["entry"], node["parent"], node["link"], node["visit"] = entry, parent, header["head"], 0
    set_weight(node, weight["count"], weight["focus"], weight["later"])
    slots[np.uint32(slot)] = header["head"] = size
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
        node, weight = NONE, weights[row]
        for at in range(offsets[row], offsets[row + 1]):
            node = child_of(node, items[at], weight, entries, nodes, slots, len(slots) - 1, size)
            size += node == size
            add_weight(entries[items[at]], weight)
    return size


@compiled
def _rehash(nodes: Array, size: int, slots: Array) -> None:
    mask = len(slots) - 1
    for node in range(size):
        slot = _slot(nodes[node]["parent"], nodes[node]["entry"]) & mask
        while slots[slot] != NONE:
            slot = (slot + 1) & mask
        slots[slot] = node
