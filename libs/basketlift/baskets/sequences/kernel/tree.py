"""Sequences as a tree, in which each is its parent and one item more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows, offsets_of
from basketlift.models.jit import in_place

# A `code` is twice the item's number, plus one if the item begins a step. The last three fields
# are those of the rule that ends with the item, once it is measured: how many holders of the
# parent went on to it from their first occurrence, how many would by chance, and the median delay.
NODE = np.dtype(
    [(name, "i4") for name in ("parent", "code", "count", "length", "followed")]
    + [("expected", "f4"), ("delay", "f8")]
)
ITEMS_PER_PLACE = 20
"""A longer sequence takes up several places of the budget, which so bounds the memory too."""


class Tree(NamedTuple):
    """A parent comes before its children. That of a single item is -1."""

    nodes: Array

    @property
    def places(self) -> Array:
        """What each sequence takes of the budget."""
        return np.maximum(self.nodes["length"] / ITEMS_PER_PLACE, 1)

    @property
    def rules(self) -> Array:
        """The nodes whose last step is one item, and is not their only step."""
        return np.flatnonzero((self.nodes["parent"] >= 0) & (self.nodes["code"] & 1 == 1))

    def above(self, floor: int) -> "Tree":
        """No sequence is commoner than its parent, so what remains is a tree."""
        kept = self.nodes["count"] >= floor
        nodes = self.nodes.compress(kept)
        nodes["parent"] = np.append(np.cumsum(kept) - 1, -1)[nodes["parent"]]
        return Tree(nodes)

    def codes(self, chosen: Array) -> Rows:
        """All codes of each chosen node's sequence."""
        offsets = offsets_of(self.nodes["length"][chosen])
        codes = np.empty(offsets[-1], np.int32)
        _climb(self.nodes, chosen.astype(np.int64), offsets, codes)
        return Rows(codes, offsets)


def merged(trees: Sequence[Tree]) -> Tree:
    nodes, start = np.concatenate([np.zeros(0, NODE), *(tree.nodes for tree in trees)]), 0
    for tree in trees:
        parents = nodes["parent"][start : start + len(tree.nodes)]
        parents[parents >= 0] += start
        start += len(tree.nodes)
    return Tree(nodes)


@in_place
def _climb(nodes: Array, chosen: Array, offsets: Array, codes: Array) -> None:
    for row in range(len(chosen)):
        node = chosen[row]
        for at in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            codes[at], node = nodes[node]["code"], nodes[node]["parent"]
