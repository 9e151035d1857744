"""Rules from a set of itemsets that holds every subset of its members.

A rule is an itemset with one of its items picked as the consequent. So it is named by a position
in `rows.items`, and the arrays here have one value for each such position.
"""

from typing import Any, NamedTuple

import numpy as np

from basketlift.baskets.kernel.families import Itemsets
from basketlift.baskets.kernel.rows import Array, Rows, hash_slots, mix, sort_span
from basketlift.models.jit import in_place, prefetch

_SCORES = 2


class Lattice(NamedTuple):
    rows: Rows
    weights: Array
    antecedents: Array  # the row of the itemset less this item; -1 for a single item
    rivals: Array  # the best confidence among more general rules; -1 where there is none
    rival_lifts: Array  # likewise, the best adjusted lift
    expected: Array  # for each row, its count by chance


def link(itemsets: Itemsets, expected: Array, parents: Rows, depths: Array) -> Lattice:
    """Find each rule's antecedent, and the best of its more general rules.

    A rule is more general if its antecedent lacks an item or has one of the item's `parents` in
    its place. A parent's depth must be below its child's. Each itemset's items are sorted.
    """
    rows, counts = itemsets.rows, itemsets.weights["count"]
    # A rule's confidence is the first of these over its antecedent's, and its lift the second.
    scores = np.column_stack([counts, counts / expected])
    general_first = rows.lengths
    if len(parents.items) and rows.size:
        general_first = np.add.reduceat(depths[rows.items] + 1, rows.offsets[:-1])
    order = np.argsort(general_first.astype(np.uint16), kind="stable")
    slots, key = hash_slots(rows.size), np.empty(rows.lengths.max(initial=0), np.int32)
    antecedents = np.full(len(rows.items), -1, np.int32)
    rivals, best = np.full((2, len(rows.items), _SCORES), -1.0)
    _link(*rows, scores, order, *parents, slots, key, antecedents, rivals, best)
    return Lattice(rows, itemsets.weights, antecedents, rivals[:, 0], rivals[:, 1], expected)


@in_place
def _link(
    items: Array,
    offsets: Array,
    scores: Array,
    order: Array,
    parents: Array,
    parent_offsets: Array,
    slots: Array,
    key: Array,
    antecedents: Array,
    rivals: Array,
    best: Array,
) -> None:
    """`best` is the higher of each rule's own scores and its rivals'."""
    for row in order:
        start, stop = offsets[row], offsets[row + 1]
        length, code = stop - start, 0
        for at in range(start, stop):
            code += _code(items[at])
        for at in range(start, stop):
            prefetch(slots, (code - _code(items[at])) & (len(slots) - 1))
        slots[_slot(code, items, start, length, items, offsets, slots)] = row
        if length == 1:
            continue
        for at in range(start, stop):
            _copy_without(items, start, length, at, key)
            lacking = code - _code(items[at])
            subset = slots[_slot(lacking, key, 0, length - 1, items, offsets, slots)]
            antecedents[at], general = subset, offsets[subset]
            for index in range(length - 1):
                rule = np.uint64(start + index + (start + index >= at))
                _face(rule, np.uint64(general + index), rivals, best)
            for parent in parents[parent_offsets[items[at]] : parent_offsets[items[at] + 1]]:
                _copy_without(items, start, length, at, key)
                key[length - 1] = parent
                sort_span(key, 0, length)
                replaced = lacking + _code(parent)
                coarser = slots[_slot(replaced, key, 0, length, items, offsets, slots)]
                if coarser >= 0:
                    _inherit(start, stop, at, offsets[coarser], items, rivals, best)
        for at in range(start, stop):
            for kind in range(_SCORES):
                own = scores[row, kind] / scores[antecedents[at], kind]
                best[at, kind] = max(rivals[at, kind], own)


@in_place
def _face(rule: Any, general: Any, rivals: Array, best: Array) -> None:
    for kind in range(_SCORES):
        rivals[rule, kind] = max(rivals[rule, kind], best[general, kind])


@in_place
def _code(item: int) -> int:
    """An itemset's hash is the sum of these, so a subset's takes one subtraction."""
    return mix(mix(0, item), 0)


@in_place
def _copy_without(items: Array, start: int, length: int, skipped: int, key: Array) -> None:
    for index in range(length - 1):
        key[index] = items[np.uint64(start + index + (start + index >= skipped))]


@in_place
def _slot(
    code: int, key: Array, start: int, length: int, items: Array, offsets: Array, slots: Array
) -> int:
    """The slot that holds the row equal to `key[start:start + length]`, or the free one for it."""
    mask = len(slots) - 1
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


@in_place
def _inherit(
    start: int, stop: int, changed: int, other: int, items: Array, rivals: Array, best: Array
) -> None:
    """Let each rule of a row face the one with its consequent in the row that starts at `other`."""
    for at in range(start, stop):
        if at != changed:
            while items[other] != items[at]:
                other += 1
            _face(at, other, rivals, best)
