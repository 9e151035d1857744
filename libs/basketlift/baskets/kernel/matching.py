"""Which baskets hold which itemsets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows, grouped
from basketlift.models.jit import in_place

_MATCHES_PER_BATCH = 500_000


class Matcher(NamedTuple):
    """Itemsets, each filed under one of its items so that a basket tries only a few of them."""

    itemsets: Rows
    filed: Rows


def matcher_for(itemsets: Rows, items: int) -> Matcher:
    # The item that fewest itemsets share is likely the one that fewest baskets hold.
    uses = np.bincount(itemsets.items, minlength=items)
    order = np.lexsort((uses[itemsets.items], itemsets.row_of_item))
    rarest = itemsets.items[order[itemsets.offsets[:-1]]]
    return Matcher(itemsets, grouped(rarest, np.arange(itemsets.size), items))


def matches(baskets: Rows, matcher: Matcher) -> Iterator[tuple[Array, Array]]:
    """Batches of (basket, itemset that it holds in full), in the order of the baskets."""
    holder = np.full(matcher.filed.size, -1, np.int64)
    basket = 0
    while basket < baskets.size:
        found = np.empty((2, _MATCHES_PER_BATCH + matcher.itemsets.size), np.int32)
        basket, size = _match(*baskets, basket, *matcher.itemsets, *matcher.filed, holder, found)
        yield found[0, :size], found[1, :size]


@in_place
def _match(
    items: Array,
    offsets: Array,
    basket: int,
    wanted: Array,
    wanted_offsets: Array,
    filed: Array,
    filed_offsets: Array,
    holder: Array,
    found: Array,
) -> tuple[int, int]:
    size = 0
    while basket < len(offsets) - 1 and size < _MATCHES_PER_BATCH:
        for at in range(offsets[basket], offsets[basket + 1]):
            holder[items[at]] = basket
        for at in range(offsets[basket], offsets[basket + 1]):
            for place in range(filed_offsets[items[at]], filed_offsets[items[at] + 1]):
                itemset = filed[place]
                index, stop = wanted_offsets[itemset], wanted_offsets[itemset + 1]
                while index < stop and holder[wanted[index]] == basket:
                    index += 1
                if index == stop:
                    found[0, size], found[1, size] = basket, itemset
                    size += 1
        basket += 1
    return basket, size
