"""Itemsets in compact form.

An item that is in every basket of an itemset, a perfect extension, changes no count. A family is
a base itemset with its perfect extensions, and stands for the base plus each subset of them. So
the 268 million itemsets of a 28-item basket are counted without being listed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import WEIGHT, Array, Rows, concatenate
from basketlift.models.jit import in_place

_COUNTLESS = 1e30


class Scope(NamedTuple):
    """What a search looks for. Arrays are indexed by item."""

    thresholds: Array  # the count that an itemset with this root must reach
    relatives: Rows  # more frequent items that may not share an itemset with this one
    pinned: Array  # items that have relatives, which must be in the base to keep those out
    longest: int


class Itemsets(NamedTuple):
    rows: Rows
    weights: Array


class Families(NamedTuple):
    """Each row is a base of `bases[row]` items followed by its perfect extensions."""

    rows: Rows
    bases: Array
    weights: Array

    def take(self, chosen: Array) -> "Families":
        return Families(self.rows.take(chosen), self.bases[chosen], self.weights[chosen])

    def sizes(self, shortest: int, longest: int) -> tuple[Array, Array]:
        """How many itemsets within these lengths each family has, and how many items in all."""
        itemsets, items = np.zeros(self.rows.size), np.zeros(self.rows.size)
        _measure(self.rows.offsets, self.bases, shortest, longest, itemsets, items)
        return itemsets, items

    def expand(self, shortest: int, longest: int) -> Itemsets:
        """The itemsets within these lengths, their items in no particular order."""
        itemsets, items = (sizes.astype(np.int64) for sizes in self.sizes(shortest, longest))
        out = Rows(np.empty(items.sum(), np.int32), np.zeros(itemsets.sum() + 1, np.int64))
        picks = np.empty(self.rows.lengths.max(initial=0), np.int64)
        _expand(*self.rows, self.bases, shortest, longest, picks, *out)
        return Itemsets(out, np.repeat(self.weights, itemsets))

    def within(self, shortest: int, longest: int) -> "Families":
        """The itemsets within these lengths. Those of a family that is cut stand alone."""
        is_whole = (self.bases >= shortest) & (self.rows.lengths <= longest)
        if is_whole.all():
            return self
        cut = self.take(np.flatnonzero(~is_whole)).expand(shortest, longest)
        return joined([self.take(np.flatnonzero(is_whole)), alone(cut)])

    def halves(self, ranks: Array) -> tuple["Families", "Families"]:
        """Each family as two, of its items of low and of high `ranks`, with like numbers of
        extensions. Its itemsets are each set of the first followed by each set of the second.
        """
        rows, row = self.rows, self.rows.row_of_item
        in_base = np.arange(len(row)) < (rows.offsets[:-1] + self.bases)[row]
        spare = Rows(ranks[rows.items], rows.offsets).keep(~in_base).sort()
        middle = np.full(rows.size, len(ranks))
        several = np.flatnonzero(spare.lengths > 1)
        middle[several] = spare.items[spare.offsets[several] + spare.lengths[several] // 2]
        is_low = ranks[rows.items] < middle[row]
        low_bases = rows.keep(is_low & in_base).lengths.astype(np.int32)
        return (
            Families(rows.keep(is_low), low_bases, self.weights),
            Families(rows.keep(~is_low), self.bases - low_bases, self.weights),
        )


def alone(itemsets: Itemsets) -> Families:
    """Each itemset as a family of one."""
    return Families(itemsets.rows, itemsets.rows.lengths.astype(np.int32), itemsets.weights)


def joined(parts: Sequence[Families]) -> Families:
    rows, bases, weights = zip(filled(blank_families(0, 0), 0), *parts, strict=True)
    return Families(concatenate(rows), np.concatenate(bases), np.concatenate(weights))


def blank_families(size: int, widest: int) -> Families:
    """Room for a search to write up to `size` families, none of more than `widest` items."""
    rows = Rows(np.empty(8 * size + widest, np.int32), np.zeros(size + 1, np.int64))
    return Families(rows, np.empty(size, np.int32), np.empty(size, WEIGHT))


def filled(families: Families, size: int) -> Families:
    return Families(families.rows.between(0, size), families.bases[:size], families.weights[:size])


@in_place
def _measure(
    offsets: Array, bases: Array, shortest: int, longest: int, itemsets: Array, items: Array
) -> None:
    for family in range(len(bases)):
        base = bases[family]
        spare = offsets[family + 1] - offsets[family] - base
        for taken in range(max(0, shortest - base), min(spare, longest - base) + 1):
            ways, step = 1.0, 0
            while step < min(taken, spare - taken) and ways < _COUNTLESS:
                ways = ways * (spare - step) / (step + 1)
                step += 1
            itemsets[family] += ways
            items[family] += ways * (base + taken)
            if ways >= _COUNTLESS:
                break


@in_place
def _expand(
    source: Array,
    starts: Array,
    bases: Array,
    shortest: int,
    longest: int,
    picks: Array,
    items: Array,
    offsets: Array,
) -> None:
    size = end = 0
    for family in range(len(bases)):
        start, base = starts[family], bases[family]
        spare = starts[family + 1] - start - base
        for taken in range(max(0, shortest - base), min(spare, longest - base) + 1):
            for index in range(base + taken):
                picks[index] = index
            while True:
                for index in range(base + taken):
                    items[end + index] = source[start + picks[index]]
                end += base + taken
                size += 1
                offsets[size] = end
                if not _next_combination(picks, base, base + taken, base + spare):
                    break


@in_place
def _next_combination(picks: Array, fixed: int, length: int, choices: int) -> bool:
    """Step `picks[fixed:length]` on to the next ascending choice below `choices`, if any."""
    moved = length - 1
    while moved >= fixed and picks[moved] == choices - length + moved:
        moved -= 1
    if moved < fixed:
        return False
    picks[moved] += 1
    for index in range(moved + 1, length):
        picks[index] = picks[index - 1] + 1
    return True
