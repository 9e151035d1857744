"""One shard's search: for all frequent sequences within a budget, or for the commonest."""

import math
from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.kernel.shard import count_reaching
from basketlift.baskets.sequences.kernel.growth import Growth
from basketlift.baskets.sequences.kernel.tree import NODE, Tree, merged

_BATCH = 50_000
_WORK_IN_ONE_BRANCH, _WORK_OF_PROBE = 100_000_000, 2_000_000_000
_PROBE_MARGIN = 1.5
_FIRST_RATIO, _LEAST_RATIO = 0.97, 0.5


class Quota(NamedTuple):
    floor: int
    top: int | None
    budget: float
    comfortable: int
    """The places that the `top` and their ties may always take."""
    work: float = math.inf
    """After so much, fewer than the `top` will do."""


class Mined(NamedTuple):
    """Every sequence whose count reaches the floor, or no tree if they would pass the budget."""

    tree: Tree | None
    floor: int

    @property
    def places(self) -> float:
        return math.inf if self.tree is None else float(self.tree.places.sum())


def mine_shard(growth: Growth, quota: Quota) -> Mined:
    return _commonest(growth, quota) if quota.top else _all(growth, quota)


def combined(parts: list[Mined], quota: Quota) -> Mined:
    floor = max([quota.floor, *(part.floor for part in parts)])
    trees = [part.tree for part in parts if part.tree]
    if len(trees) < len(parts):
        return Mined(None, floor)
    tree = merged(trees).above(floor)
    floor = _raised(floor, _of_several(tree.nodes), quota)
    mined = Mined(tree.above(floor), floor)
    return mined if mined.places <= quota.budget else Mined(None, floor)


def _all(growth: Growth, quota: Quota) -> Mined:
    batches, may_probe = [growth.start()], quota.budget < math.inf
    places = float(len(batches[0]))
    while not growth.finished and places <= quota.budget:
        patience = _WORK_IN_ONE_BRANCH if growth.is_in_first_branch else _WORK_OF_PROBE
        if may_probe and growth.work > patience:
            if _probe_overflows(growth.twin(), quota):
                return Mined(None, quota.floor)
            may_probe = False
        batches.append(growth.advance(_BATCH, quota.floor))
        places += Tree(batches[-1]).places.sum()
    return Mined(Tree(np.concatenate(batches)) if places <= quota.budget else None, quota.floor)


def _probe_overflows(growth: Growth, quota: Quota) -> bool:
    """Most of a search's time goes to sequences near the floor, which prove to have no child.

    A probe grows none of those. What it finds is a part of the whole, and shows far sooner that
    the whole would pass the budget.
    """
    places, needed_to_grow = float(len(growth.start())), math.ceil(quota.floor * _PROBE_MARGIN)
    while not growth.finished and places <= quota.budget and growth.work < _WORK_OF_PROBE:
        places += Tree(growth.advance(_BATCH, quota.floor, needed_to_grow)).places.sum()
    return places > quota.budget


def _commonest(growth: Growth, quota: Quota) -> Mined:
    """Lowers the floor until enough is found, in longer strides while they bring little.

    From a low floor, a search would spend its time deep in the first branch.
    """
    assert quota.top
    floor, ratio, found = growth.start()["count"].max(initial=0), _FIRST_RATIO, 0
    while True:
        floor = max(quota.floor, int(floor * ratio))
        mined, before = _rising(growth, quota, floor), found
        if mined.tree is None or mined.floor > floor or floor == quota.floor:
            return mined
        found = len(_of_several(mined.tree.nodes))
        if found >= quota.top or growth.work > quota.work:
            return mined
        if found <= 2 * before or before == 0:
            ratio = max(ratio**1.5, _LEAST_RATIO)


def _rising(growth: Growth, quota: Quota, floor: int) -> Mined:
    """A search whose floor rises as soon as it has found the `top`."""
    assert quota.top
    batches, best = [growth.start()], np.zeros(0, NODE)
    while not growth.finished:
        batches.append(growth.advance(min(max(quota.top // 10, 100), _BATCH), floor))
        best = np.concatenate([best, batches[-1]])
        floor = _raised(floor, best, quota)
        best = best.compress(best["count"] >= floor)
        if min(len(best), quota.top) > quota.budget:
            return Mined(None, floor)
    return Mined(Tree(np.concatenate(batches)).above(floor), floor)


def _of_several(nodes: Array) -> Array:
    return nodes.compress(nodes["length"] > 1)


def _raised(floor: int, nodes: Array, quota: Quota) -> int:
    """To keep the `top` of these with their ties, unless a few long histories make those vast."""
    if not quota.top:
        return floor
    counts, places = nodes["count"], np.floor(Tree(nodes).places)
    if len(counts) >= quota.top:
        floor = max(floor, count_reaching(quota.top, counts, np.ones(len(counts)))[0])
    if places.sum() > (limit := max(10 * quota.top, quota.comfortable)):
        floor = max(floor, count_reaching(limit + 1, counts, places)[0] + 1)
    return floor
