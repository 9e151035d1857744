"""FP-growth over one shard, a batch at a time.

The recursion is an explicit stack of `levels`, so the search can stop when its batch is full and
go on later with higher thresholds. The budget and the top-k mode both rest on that.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from basketlift.baskets.kernel.families import Families, Scope, blank_families, filled
from basketlift.baskets.kernel.prefixes import Prefixes, Share
from basketlift.baskets.kernel.rows import WEIGHT, Array, add_weight, set_weight, sort_span
from basketlift.baskets.kernel.tree import NONE, Tree, child_of, enlarged
from basketlift.models.jit import compiled, prefetch

# One conditional tree: its entries not yet grown (`next` to `end`), where its nodes end, the
# item being grown, and how many perfect extensions the itemset above it has.
_LEVEL = np.dtype([(name, "i8") for name in ("next", "end", "nodes", "item", "perfect")])
# Per entry, while a conditional tree is made: its weight there, and the entry it becomes.
_TALLY = np.dtype([("becomes", "i4"), *WEIGHT.descr])
# Likewise per node: the visit to its parent, the weight that reaches it, and the node it becomes.
_VISIT = np.dtype([("entry", "i4"), ("up", "i4"), ("becomes", "i4"), *WEIGHT.descr])


class _Memory(NamedTuple):
    entries: Array
    nodes: Array
    slots: Array
    tallies: Array
    touched: Array
    path: Array
    perfect: Array
    levels: Array
    visits: Array
    clock: Array
    """Its one value counts the visits so far."""


class Growth:
    """A resumable search for all frequent itemsets of a shard."""

    def __init__(self, prefixes: Iterable[Prefixes], scope: Scope, share: Share) -> None:
        items = len(scope.thresholds)
        tree = Tree(prefixes, items)
        levels = np.zeros(tree.height + 2, _LEVEL)
        levels[0]["end"], levels[0]["nodes"] = items, tree.size
        touched, path, perfect = (np.empty(n, np.int32) for n in (items, tree.height, tree.height))
        tallies = np.zeros(items, _TALLY)
        self._memory = _Memory(
            tree.entries,
            tree.nodes,
            tree.slots,
            tallies,
            touched,
            path,
            perfect,
            levels,
            np.zeros(tree.size + 1, _VISIT),
            np.zeros(1, np.int64),
        )
        self._scope, self._share, self._depth = scope, share, 0

    @property
    def finished(self) -> bool:
        return self._depth < 0

    def advance(self, size: int) -> Families:
        """Up to `size` more families, under the scope's thresholds as they now stand."""
        memory = self._memory
        # No conditional tree is larger than the shard's own.
        top, level = memory.levels[0], memory.levels[self._depth]
        self._memory = memory = memory._replace(
            entries=enlarged(memory.entries, level["end"] + top["end"]),
            tallies=enlarged(memory.tallies, level["end"] + top["end"]),
            nodes=enlarged(memory.nodes, level["nodes"] + top["nodes"]),
        )
        out = blank_families(size, len(memory.path))
        self._depth, size = _grow(memory, self._depth, self._scope, self._share, out)
        return filled(out, size)


@compiled
def _grow(
    memory: _Memory, depth: int, scope: Scope, share: Share, out: Families
) -> tuple[int, int]:
    """Search on from `depth`; return the depth reached and the number of families written."""
    entries, nodes, slots, tallies, touched, path, perfect, levels, visits, clock = memory
    items, offsets = out.rows
    size, entry_room = 0, min(len(entries), len(tallies)) - levels[0]["end"]
    while depth >= 0:
        level, child = levels[depth], levels[depth + 1]
        if level["next"] == level["end"]:
            depth -= 1
            continue
        if size == len(out.bases) or offsets[size] + len(path) > len(items):
            break
        if level["end"] > entry_room or level["nodes"] + levels[0]["nodes"] > len(nodes):
            break
        entry = entries[level["next"]]
        level["next"] += 1
        item = level["item"] = entry["item"]
        needed = scope.thresholds[levels[0]["item"]]
        if entry["focus"] < needed or (depth == 0 and not share.roots[item]):
            continue
        if depth == 1 and share.parts > 1 and item % share.parts != share.part:
            continue

        child["next"] = child["end"] = level["end"]
        child["nodes"], child["perfect"] = level["nodes"], level["perfect"]
        if depth + 1 < scope.longest and entry["head"] != NONE:
            visited = _visit(entry, nodes, path, visits, clock[0])
            clock[0] += visited
            seen = _tally(visits, visited, tallies, touched)
            # A part of a split root sees too few of its baskets to call an extension perfect.
            complete = depth > 0 or share.parts == 1
            _choose(entry, needed, complete, seen, child, scope, entries, tallies, touched, perfect)
            candidates = child["end"] - child["next"]
            if candidates > 1 and depth + 2 < scope.longest:
                _project(visits, visited, child, entries, nodes, slots, tallies)
            for index in range(candidates):
                tallies[touched[index]]["becomes"] = 0

        if depth > 0 or share.part == 0:
            _write(entry, depth, levels, perfect, size, items, offsets, out.bases, out.weights)
            size += 1
        depth += 1
    return depth, size


@compiled
def _visit(entry: Any, nodes: Array, path: Array, visits: Array, earlier: int) -> int:
    """List each node above those of `entry` once, after its parent; return the list's length.

    `earlier` visits were made for other entries. The list starts with the root.
    """
    size, node = 1, entry["head"]
    while node != NONE:
        source = nodes[np.uint32(node)]
        length, above, up = 0, source["parent"], 0
        node = source["link"]
        for back in range(0, 10, 2):  # A path's own nodes lie just before its last.
            prefetch(nodes, node - back)
        while above != NONE:
            ancestor = nodes[np.uint32(above)]
            if ancestor["visit"] > earlier:
                up = ancestor["visit"] - earlier
                break
            path[np.uint32(length)] = above
            length, above = length + 1, ancestor["parent"]
        for step in range(length - 1, -1, -1):
            ancestor, visit = nodes[np.uint32(path[np.uint32(step)])], visits[np.uint32(size)]
            ancestor["visit"] = earlier + size
            visit["entry"], visit["up"] = ancestor["entry"], up
            set_weight(visit, 0, 0, 0)
            up, size = size, size + 1
        add_weight(visits[np.uint32(up)], source)
    return size


@compiled
def _tally(visits: Array, size: int, tallies: Array, touched: Array) -> int:
    """Pass the weights up, and total them by entry; return how many entries there are."""
    seen = 0
    for at in range(size - 1, 0, -1):
        visit = visits[np.uint32(at)]
        tally = tallies[np.uint32(visit["entry"])]
        touched[np.uint32(seen)] = visit["entry"]
        seen += tally["count"] == 0
        add_weight(tally, visit)
        add_weight(visits[np.uint32(visit["up"])], visit)
    return seen


@compiled
def _choose(
    entry: Any,
    needed: int,
    complete: bool,
    seen: int,
    child: Any,
    scope: Scope,
    entries: Array,
    tallies: Array,
    touched: Array,
    perfect: Array,
) -> None:
    """Make each frequent entry a perfect extension or an entry of `child`; clear the tallies."""
    relatives, starts = scope.relatives
    kept = 0
    for index in range(seen):
        tally, item = tallies[touched[index]], entries[touched[index]]["item"]
        allowed = tally["focus"] >= needed
        if allowed:
            for at in range(starts[entry["item"]], starts[entry["item"] + 1]):
                allowed &= relatives[at] != item
        if allowed and complete and tally["count"] == entry["count"] and not scope.pinned[item]:
            perfect[child["perfect"]] = item
            child["perfect"] += 1
        elif allowed:
            touched[kept] = touched[index]
            kept += 1
            continue
        set_weight(tally, 0, 0, 0)
    sort_span(touched, 0, kept)
    for index in range(kept):
        tally, new = tallies[touched[index]], entries[child["end"]]
        new["item"], new["head"] = entries[touched[index]]["item"], NONE
        set_weight(new, tally["count"], tally["focus"], tally["later"])
        set_weight(tally, 0, 0, 0)
        tally["becomes"] = child["end"]
        child["end"] += 1


@compiled
def _project(
    visits: Array,
    visited: int,
    child: Any,
    entries: Array,
    nodes: Array,
    slots: Array,
    tallies: Array,
) -> None:
    """Build `child`'s tree from the visited nodes whose entries it keeps."""
    room = min(visited, 1 << min(child["end"] - child["next"], 40))
    mask = 1
    while mask < 2 * room - 1:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        slots[np.uint32(slot)] = NONE
    size, visits[0]["becomes"] = child["nodes"], NONE
    for at in range(1, visited):
        visit = visits[np.uint32(at)]
        node = visits[np.uint32(visit["up"])]["becomes"]
        entry = tallies[np.uint32(visit["entry"])]["becomes"]
        if entry:
            node = child_of(node, entry, visit, entries, nodes, slots, mask, size)
            size += node == size
        visit["becomes"] = node
    child["nodes"] = size


@compiled
def _write(
    entry: Any,
    depth: int,
    levels: Array,
    perfect: Array,
    row: int,
    items: Array,
    offsets: Array,
    bases: Array,
    weights: Array,
) -> None:
    start, base, spare = offsets[row], depth + 1, levels[depth + 1]["perfect"]
    for index in range(base):
        items[start + index] = levels[index]["item"]
    for index in range(spare):
        items[start + base + index] = perfect[index]
    offsets[row + 1], bases[row] = start + base + spare, base
    set_weight(weights[row], entry["count"], entry["focus"], entry["later"])
