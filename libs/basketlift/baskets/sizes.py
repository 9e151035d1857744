"""How often each item is in baskets of each size, which is what rules are judged against."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from basketlift.baskets.blocks import Block
from basketlift.baskets.kernel.chance import Shares, SizeCounts, expected_counts, tally_items
from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.baskets.vocabulary import MAX_ITEMS, Vocabulary

# The largest size of each class. Within a class sizes differ by a quarter at most, which makes a
# pair of independent items about 0.4% too common.
_LARGEST = np.unique(np.r_[0:9, 8 * 1.25 ** np.arange(60), MAX_ITEMS].astype(np.int64))


class SizeTally:
    """A row for each class of sizes. Its columns count the baskets that hold each item, then all
    baskets of each segment, and then their sizes.
    """

    def __init__(self, vocabulary: Vocabulary, levels: Sequence[str] = ()) -> None:
        self._vocabulary, self._levels = vocabulary, levels
        # Most classes stay empty, and pages never written cost nothing.
        self._table = np.zeros((len(_LARGEST), _width(vocabulary)), np.int64)

    def add(self, block: Block, numbered: Rows) -> None:
        """`numbered` are the block's baskets in the vocabulary's numbers."""
        sizes, names = _sizes(block, self._levels), self._vocabulary.segments.names
        classes = np.searchsorted(_LARGEST, np.arange(sizes.max(initial=0) + 1))[sizes]
        tally_items(*numbered, classes, self._table)
        segments = np.asarray(pc.index_in(block.segments, names).fill_null(-1))
        first_items = block.baskets.items[block.baskets.offsets[:-1]]
        columns = len(self._vocabulary) + segments[block.segment_of[first_items]]
        cells = classes * self._table.shape[1] + columns
        np.add.at(self._table.ravel(), cells, 1)
        np.add.at(self._table.ravel(), cells + len(names), sizes)

    def merge(self, parts: Iterable[SizeCounts]) -> "SizeTally":
        for cells, counts in parts:
            self._table.ravel()[cells] += counts
        return self

    def counts(self) -> SizeCounts:
        cells = np.flatnonzero(self._table)
        return SizeCounts(cells, self._table.ravel()[cells])


def _width(vocabulary: Vocabulary) -> int:
    return len(vocabulary) + 2 * len(vocabulary.segments.names)


def _sizes(block: Block, levels: Sequence[str]) -> Array:
    """A basket's size is its number of items, of the level that it has most of."""
    if len(levels) < 2:
        return block.baskets.lengths
    of_level = (np.asarray(pc.starts_with(block.names, f"{level}=")) for level in levels)
    return np.max([block.baskets.keep(own[block.baskets.items]).lengths for own in of_level], 0)


def expected_by_size(
    itemsets: Rows, counted: SizeCounts, vocabulary: Vocabulary, finest: Array
) -> Array:
    """How many baskets would hold each itemset if only their sizes tied items together.

    The items of each are sorted, and `finest` marks those of the hierarchy's finest level.
    """
    row, column = np.divmod(counted.cells, _width(vocabulary))
    classes, row = np.unique(row, return_inverse=True)
    table = np.zeros((_width(vocabulary), len(classes)))
    table[column, row] = counted.counts
    shares, totals = np.split(table, [len(vocabulary)])
    baskets, sizes = np.split(totals, 2)
    shares /= np.maximum(baskets, 1)[vocabulary.segment_of]
    # The sum of p(1 - p) over all items. An infrequent one's p is too small for its square to tell.
    spread = sizes / np.maximum(baskets, 1)
    np.subtract.at(spread, vocabulary.segment_of[finest], shares[finest] ** 2)
    segment_of = vocabulary.segment_of.astype(np.int32)
    return expected_counts(itemsets, Shares(shares, segment_of, baskets, spread, _LARGEST[classes]))
