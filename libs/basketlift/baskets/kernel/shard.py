"""One shard's search, with thresholds that rise for the top-k mode and the budget."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.chance import SizeCounts
from basketlift.baskets.kernel.families import Families, Scope, joined
from basketlift.baskets.kernel.growth import Growth
from basketlift.baskets.kernel.prefixes import Prefixes, Share
from basketlift.baskets.kernel.rows import Array

_FIRST_BATCH, _LARGEST_BATCH = 1_000, 250_000


class Quota(NamedTuple):
    segments: Array  # of each item
    top: int | None
    budget: int

    @property
    def comfortable(self) -> int:
        return comfortable(self.budget)


def comfortable(budget: int) -> int:
    """A number of itemsets whose rules, too, are well within the budget."""
    return max(1, budget // 50)


class Mined(NamedTuple):
    """Every family whose count reaches its segment's floor."""

    families: Families
    floors: Array
    overflowed: bool = False
    widest: tuple[int, int] = (0, 0)
    """The most items that frequent baskets were seen to share, and the number of those baskets."""
    by_size: SizeCounts | None = None

    def segment_of(self, quota: Quota) -> Array:
        rows = self.families.rows
        return quota.segments[rows.items[rows.offsets[:-1]]]

    def above(self, floors: Array, quota: Quota) -> "Mined":
        floors = np.maximum(floors, self.floors)
        kept = np.flatnonzero(self.families.weights["focus"] >= floors[self.segment_of(quota)])
        return self._replace(families=self.families.take(kept), floors=floors)

    def best(self, top: int, quota: Quota, longest: int) -> "Mined":
        """Cut to each segment's `top` commonest itemsets of several items, with their ties."""
        sizes, _ = self.families.sizes(2, longest)
        counts, segments = self.families.weights["focus"], self.segment_of(quota)
        floors = self.floors.copy()
        for segment in np.flatnonzero(np.bincount(segments, sizes) >= top):
            own = segments == segment
            count, reached = count_reaching(top, counts[own], sizes[own])
            # The last count may be shared by all the subsets of a few giant baskets.
            floors[segment] = count + (reached > max(10 * top, quota.comfortable))
        return self.above(floors, quota)

    def within(self, limit: int, quota: Quota, longest: int) -> "Mined":
        """Cut at the lowest count, the same in every segment, that leaves `limit` at most."""
        sizes, _ = self.families.sizes(1, longest)
        floor = 0
        if sizes.sum() > limit:
            floor = count_reaching(limit + 1, self.families.weights["focus"], sizes)[0] + 1
        return self.above(np.full_like(self.floors, floor), quota)


def count_reaching(wanted: int, counts: Array, sizes: Array) -> tuple[int, float]:
    """The highest count at which `wanted` itemsets are frequent, and how many then are."""
    distinct, positions = np.unique(counts, return_inverse=True)
    reached = np.cumsum(np.bincount(positions, sizes)[::-1])
    last = int(np.searchsorted(reached, wanted))
    return int(distinct[::-1][last]), float(reached[last])


def mine_shard(prefixes: Iterable[Prefixes], scope: Scope, share: Share, quota: Quota) -> Mined:
    """Past the budget the search goes on only to learn which threshold would have worked."""
    scope = scope._replace(thresholds=scope.thresholds.copy())
    growth = Growth(prefixes, scope, share)
    mined = Mined(joined([]), np.zeros(quota.segments.max() + 1, np.int64))
    pending: list[Families] = []
    size, total = _FIRST_BATCH, 0.0
    while not growth.finished:
        pending.append(batch := growth.advance(size))
        total += batch.sizes(1, scope.longest)[0].sum()
        size = min(2 * size, quota.top or _LARGEST_BATCH, _LARGEST_BATCH)
        mined = mined._replace(widest=max(mined.widest, _widest(batch)))
        if not (growth.finished or quota.top or mined.overflowed or total > quota.budget):
            continue
        mined, pending = mined._replace(families=joined([mined.families, *pending])), []
        if quota.top:
            mined = mined.best(quota.top, quota, scope.longest)
            total = mined.families.sizes(1, scope.longest)[0].sum()
        if mined.overflowed or total > quota.budget:
            mined = mined.within(quota.comfortable, quota, scope.longest)._replace(overflowed=True)
            size = min(size, max(quota.comfortable, _FIRST_BATCH))
        np.maximum(scope.thresholds, mined.floors[quota.segments], out=scope.thresholds)
    return mined


def _widest(families: Families) -> tuple[int, int]:
    if families.rows.size == 0:
        return 0, 0
    row = np.argmax(families.rows.lengths)
    return int(families.rows.lengths[row]), int(families.weights["count"][row])
