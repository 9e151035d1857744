"""Rules from a set of itemsets that holds every subset of its members.

A rule is an itemset with one of its items picked as the consequent. So it is named by a position
in `rows.items`, and the arrays here have one value for each such position.
"""

from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.families import Itemsets
from basketlift.baskets.kernel.rows import Array, Rows, hash_slots, mix, sort_span
from basketlift.models.jit import compiled


class Lattice(NamedTuple):
    rows: Rows
    weights: Array
    antecedents: Array  # the row of the itemset less this item; -1 for a single item
    rivals: Array  # the best confidence among more general rules; -1 where there is none


def link(itemsets: Itemsets, parents: Rows, depths: Array) -> Lattice:
    """Find each rule's antecedent, and the best of its more general rules.

    A rule is more general if its antecedent lacks an item or has one of the item's `parents` in
    its place. A parent's depth must be below its child's.
    """
    rows = itemsets.rows.sort()
    counts = itemsets.weights["count"].astype(np.float64)
    general_first = rows.lengths
    if len(parents.items) and rows.size:
        general_first = np.add.reduceat(depths[rows.items] + 1, rows.offsets[:-1])
    order = np.argsort(general_first.astype(np.uint16), kind="stable")
    slots, key = hash_slots(rows.size), np.empty(rows.lengths.max(initial=0), np.int32)
    antecedents = np.full(len(rows.items), -1, np.int32)
    rivals = np.full(len(rows.items), -1.0)
    _link(*rows, counts, order, *parents, slots, key, antecedents, rivals)
    return Lattice(rows, itemsets.weights, antecedents, rivals)


@compiled
def _link(
    items: Array,
    offsets: Array,
    counts: Array,
    order: Array,
    parents: Array,
    parent_offsets: Array,
    slots: Array,
    key: Array,
    antecedents: Array,
    rivals: Array,
) -> None:
    for row in order:
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        slots[_slot(items, start, length, items, offsets, slots)] = row
        for at in range(start, start + length if length > 1 else start):
            _copy_without(items, start, length, at, key)
            subset = antecedents[at] = slots[_slot(key, 0, length - 1, items, offsets, slots)]
            _inherit(row, subset, at, items, offsets, counts, antecedents, rivals)
            for parent in range(parent_offsets[items[at]], parent_offsets[items[at] + 1]):
                _copy_without(items, start, length, at, key)
                key[length - 1] = parents[parent]
                sort_span(key, 0, length)
                coarser = slots[_slot(key, 0, length, items, offsets, slots)]
                if coarser >= 0:
                    _inherit(row, coarser, at, items, offsets, counts, antecedents, rivals)


@compiled
def _copy_without(items: Array, start: int, length: int, skipped: int, key: Array) -> None:
    for index in range(length - 1):
        key[index] = items[start + index + (start + index >= skipped)]


@compiled
def _slot(key: Array, start: int, length: int, items: Array, offsets: Array, slots: Array) -> int:
    """The slot that holds the row equal to `key[start:start + length]`, or the free one for it."""
    code, mask = length, len(slots) - 1
    for index in range(length):
        code = mix(code, key[start + index])
    slot = code & mask
    while slots[slot] >= 0:
        other, index = offsets[slots[slot]], 0
        if offsets[slots[slot] + 1] - other == length:
            while index < length and items[other + index] == key[start + index]:
                index += 1
            if index == length:
                break
        slot = (slot + 1) & mask
    return slot


@compiled
def _inherit(
    row: int,
    general: int,
    changed: int,
    items: Array,
    offsets: Array,
    counts: Array,
    antecedents: Array,
    rivals: Array,
) -> None:
    """Let each rule of `row` face that of `general` with the same consequent, and its rivals."""
    other = offsets[general]
    if antecedents[other] < 0:
        return
    for at in range(offsets[row], offsets[row + 1]):
        if at != changed:
            while items[other] != items[at]:
                other += 1
            confidence = counts[general] / counts[antecedents[other]]
            rivals[at] = max(rivals[at], confidence, rivals[other])
