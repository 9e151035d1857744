"""Which shard mines which items, and the part of each basket that it needs for them.

Items are numbered from the most frequent. An itemset belongs to its rarest item, its root, so a
shard needs each basket only as far as the last root it owns (Li et al. 2008, parallel FP-growth).
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import WEIGHT, Array, Rows, add_weight, hash_slots, mix
from basketlift.models.jit import in_place

_CUT = np.dtype([("shard", "i4"), ("basket", "i4"), ("length", "i4"), ("last", "i4")])


class Prefixes(NamedTuple):
    """Basket prefixes, each with the baskets that it stands for."""

    rows: Rows
    weights: Array


class Share(NamedTuple):
    """One shard's work: itemsets of its `roots` whose second item is `part` modulo `parts`."""

    roots: Array
    part: int
    parts: int


class ShardPlan(NamedTuple):
    """Root `r` is mined by the `parts[r]` shards from `first[r]` on."""

    first: Array
    parts: Array
    shards: int

    def share(self, shard: int) -> Share:
        roots = (self.first <= shard) & (shard < self.first + self.parts)
        root = int(np.argmax(roots))
        return Share(roots, shard - int(self.first[root]), int(self.parts[root]))


def plan_shards(work: Array, shards: int, split_above: float = np.inf) -> ShardPlan:
    """Deal roots to `shards` by their `work`; one above `split_above` gets shards of its own."""
    parts = np.clip(np.ceil(work / split_above), 1, np.maximum(np.arange(len(work)), 1))
    first = np.zeros(len(work), np.int32)
    whole = np.flatnonzero(parts == 1)
    loads = [(0.0, shard) for shard in range(max(1, min(shards, len(whole))))]
    heaviest_first = whole[np.argsort(-work[whole], kind="stable")] if shards > 1 else whole[:0]
    for root, cost in zip(heaviest_first.tolist(), work[heaviest_first].tolist(), strict=True):
        load, first[root] = loads[0]
        heapq.heapreplace(loads, (load + cost, loads[0][1]))
    total = len(loads)
    for root in np.flatnonzero(parts > 1):
        first[root] = total
        total += int(parts[root])
    return ShardPlan(first, parts.astype(np.int32), total)


def route(baskets: Rows, weights: Array, plan: ShardPlan) -> Iterator[tuple[int, Prefixes]]:
    """The prefixes of sorted `baskets` for each shard that needs any."""
    if plan.shards == 1:
        yield 0, Prefixes(baskets, weights)
        return
    room = np.minimum(plan.parts[baskets.items], np.repeat(baskets.lengths, baskets.lengths))
    cuts = np.empty(room.sum(), _CUT)
    seen = np.full(plan.shards, -1, np.int64)
    cuts = cuts[: _cut(baskets.items, baskets.offsets, plan.first, plan.parts, seen, cuts)]
    order = np.argsort(cuts["shard"].astype(np.min_scalar_type(plan.shards)), kind="stable")
    sizes = np.bincount(cuts["shard"], minlength=plan.shards)
    for shard, own in enumerate(np.split(cuts[order], np.cumsum(sizes)[:-1])):
        if len(own):
            yield shard, _merged(baskets, weights, own)


def _merged(baskets: Rows, weights: Array, cuts: Array) -> Prefixes:
    items = np.empty(cuts["length"].sum() + len(cuts), np.int32)
    offsets, totals = np.zeros(len(cuts) + 1, np.int64), np.zeros(len(cuts), WEIGHT)
    slots = hash_slots(len(cuts))
    size = _merge(baskets.items, baskets.offsets, weights, cuts, slots, items, offsets, totals)
    return Prefixes(Rows(items, offsets).between(0, size), totals[:size])


@in_place
def _cut(items: Array, offsets: Array, first: Array, parts: Array, seen: Array, cuts: Array) -> int:
    """Note for each basket and shard the prefix to send: `length` items, then `last`."""
    size = 0
    for basket in range(len(offsets) - 1):
        start, stop = offsets[basket], offsets[basket + 1]
        for at in range(stop - 1, start - 1, -1):
            root = items[at]
            # A split root is cut once more for each part, after that part's last second item.
            for length in range(at - start, -1 if parts[root] > 1 else at - start - 1, -1):
                shard = first[root] + (items[start + length - 1] % parts[root] if length else 0)
                if seen[shard] != basket:
                    seen[shard] = basket
                    cut = cuts[size]
                    cut["shard"], cut["basket"] = shard, basket
                    cut["length"], cut["last"] = length, root
                    size += 1
    return size


@in_place
def _merge(
    source: Array,
    starts: Array,
    weights: Array,
    cuts: Array,
    slots: Array,
    items: Array,
    offsets: Array,
    totals: Array,
) -> int:
    size, mask = 0, len(slots) - 1
    for cut in cuts:
        start, length, code = offsets[size], cut["length"], np.int64(cut["last"])
        for index in range(length):
            items[start + index] = source[starts[cut["basket"]] + index]
            code = mix(code, items[start + index])
        items[start + length] = cut["last"]
        offsets[size + 1] = start + length + 1
        slot = mix(code, length) & mask
        while slots[slot] >= 0 and not _same(items, offsets, slots[slot], size):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot] = size
            size += 1
        add_weight(totals[slots[slot]], weights[cut["basket"]])
    return size


@in_place
def _same(items: Array, offsets: Array, one: int, other: int) -> bool:
    length = offsets[one + 1] - offsets[one]
    if length != offsets[other + 1] - offsets[other]:
        return False
    index = 0
    while index < length and items[offsets[one] + index] == items[offsets[other] + index]:
        index += 1
    return bool(index == length)
