"""The count that an itemset would have by chance, among baskets of the same sizes.

Within a class of sizes, items would be independent but for one thing: they compete for the
basket's places. An item of share p that is known to be there takes 1 - p places more than on
average, and the others give those up in proportion to their own p(1 - p) (after Hájek 1964).
That is exact where all items are equally common or all are rare, and close otherwise.
"""

from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.models.jit import in_place

# Where the commonest items fill nearly all places the approximation could reach zero.
_LEAST_ROOM = 0.1
_TINY = 1e-300


class SizeCounts(NamedTuple):
    """The cells that are not zero, of a table that counts items by the size of their baskets."""

    cells: Array
    counts: Array


class Shares(NamedTuple):
    """The last axis is the class of sizes."""

    of_items: Array  # the share of the segment's baskets that hold each item
    segment_of: Array
    baskets: Array  # of each segment
    spread: Array  # each segment's sum of p(1 - p) over its items
    largest: Array  # the largest size, in rising order


def expected_counts(itemsets: Rows, shares: Shares) -> Array:
    """The items of each itemset come commonest first, which is the more exact order."""
    expected = np.empty(itemsets.size)
    holding, taken, spread = np.empty((3, len(shares.largest)))
    _expect(*itemsets, shares, holding, taken, spread, expected)
    return expected


@in_place
def _expect(
    items: Array,
    offsets: Array,
    shares: Shares,
    holding: Array,
    taken: Array,
    spread: Array,
    expected: Array,
) -> None:
    """By class: the baskets `holding` the items so far, the extra places that these have `taken`,
    and the `spread` of the other items.
    """
    classes = len(shares.largest)
    for row in range(len(expected)):
        start, stop = offsets[row], offsets[row + 1]
        first = np.uint32(items[start])
        segment = np.uint32(shares.segment_of[first])
        for size in range(classes):
            share = shares.of_items[first, size]
            holding[size] = shares.baskets[segment, size] * share
            taken[size] = 1 - share
            spread[size] = shares.spread[segment, size] - share * (1 - share)
        for at in range(start + 1, stop):
            item = np.uint32(items[at])
            for size in range(classes):
                share = shares.of_items[item, size]
                room = 1 - (1 - share) * taken[size] / max(spread[size], _TINY)
                holding[size] *= share * max(room, _LEAST_ROOM)
                taken[size] += 1 - share
                spread[size] -= share * (1 - share)
        total = 0.0
        for size in range(classes):
            total += holding[size] * (shares.largest[size] >= stop - start)
        expected[row] = max(total, _TINY)


@in_place
def tally_items(items: Array, offsets: Array, classes: Array, table: Array) -> None:
    """Count each basket's items in the row of its class."""
    for basket in range(len(classes)):
        row = np.uint32(classes[basket])
        for at in range(offsets[basket], offsets[basket + 1]):
            table[row, np.uint32(items[np.uint64(at)])] += 1
