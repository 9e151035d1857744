"""Pattern growth over the sequences that begin with one shard's items, a batch at a time.

One scan of a sequence's holders counts every item that could end it, in its last step or in a
later one. A second scan hands the frequent ones their own bits. As for itemsets, the recursion is
an explicit stack, so the search can stop when its batch is full and go on with a higher threshold.
"""

from typing import Any, NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array, sort_span
from basketlift.baskets.sequences.kernel.baseline import Baseline
from basketlift.baskets.sequences.kernel.bitmaps import (
    END,
    ENTITY_WORD,
    ITEM_WORD,
    Bitmaps,
    bitmaps_of,
    deliver,
    inherit_deadlines,
    list_ends,
    mark_followers,
    mark_later,
    narrow,
    occurrences,
    tally,
)
from basketlift.baskets.sequences.kernel.measuring import Gauge, gauge_of, measure, open_windows
from basketlift.baskets.sequences.kernel.steps import Bounds, Order, Steps, bounds_of
from basketlift.baskets.sequences.kernel.tree import NODE
from basketlift.models.jit import in_place
from basketlift.project.sequences import SequenceControls

# A sequence that waits to be grown: its node, the items in its last step, and its words.
_WAITING = np.dtype(
    [(name, "i8") for name in ("node", "code", "count", "length", "width", "start", "stop")]
)
# The children of one sequence: the `next` to grow and their `end`, where their `words` and the
# `narrowed` words of their holders end, and where the sequence's own ends lie.
_LEVEL = np.dtype([(name, "i8") for name in ("next", "end", "words", "narrowed", "low", "high")])
_ENDLESS = 2**30
# A unit of work is a word that is scanned.
_WORK_PER_ENTITY, _WORK_PER_BATCH = 20, 100_000_000


class Database(NamedTuple):
    """What the searches of all shards can share. Items are numbered from the commonest."""

    steps: Steps
    bitmaps: Bitmaps
    bounds: Bounds
    counts: Array
    """Of each item, among all entities."""
    controls: SequenceControls

    @classmethod
    def of(
        cls, steps: Steps, counts: Array, controls: SequenceControls, order: Order
    ) -> "Database":
        return cls(steps, bitmaps_of(steps), bounds_of(steps, controls, order), counts, controls)


class _Scope(NamedTuple):
    needed: int
    needed_to_grow: int
    frequent_items: int
    longest: int
    widest: int
    has_limits: bool
    has_gap: bool
    has_span: bool
    is_measured: bool


class _Memory(NamedTuple):
    levels: Array
    waiting: Array
    words: Array
    narrowed: Array
    ends: Array
    masks: Array
    """For one entity, the steps at which the sequence ends, and those that may follow."""
    tallies: Array
    seen: Array


class Growth:
    """A resumable search, which can be started any number of times."""

    def __init__(self, database: Database, roots: Array, baseline: Baseline | None = None) -> None:
        steps, items = database.steps, len(database.counts)
        words, starts = occurrences(database.bitmaps, roots)
        self._roots = np.ones(np.count_nonzero(roots), _WAITING)
        self._roots["node"] = np.arange(len(self._roots))
        self._roots["code"] = 2 * np.flatnonzero(roots) + 1
        self._roots["count"] = database.counts[roots]
        self._roots["start"], self._roots["stop"] = starts[:-1][roots] + 1, starts[1:][roots] + 1
        self._memory = _Memory(
            levels=np.zeros(steps.by_entity.lengths.max(initial=0) + 2, _LEVEL),
            waiting=self._roots.copy(),
            words=np.concatenate([np.zeros(1, ENTITY_WORD), words]),
            narrowed=np.zeros(0, ITEM_WORD),
            ends=np.zeros(0, END),
            masks=np.zeros((2, np.diff(steps.offsets).max(initial=0) // 64 + 1), np.int64),
            tallies=np.zeros(2 * items, np.int64),
            seen=np.zeros(2 * items + 1, np.int32),
        )
        self._memory.levels[0] = 0, len(self._roots), len(words) + 1, 0, 0, 0
        self._database, self._gauge = database, gauge_of(steps, baseline)
        self._widest = int(steps.items.lengths.max(initial=1))
        self._is_root, self._is_measured = roots, baseline is not None
        self._depth = self._nodes = self.work = 0

    @property
    def finished(self) -> bool:
        return self._depth < 0

    @property
    def is_in_first_branch(self) -> bool:
        """Whether it has yet to get past its first sequence of three items."""
        levels = self._memory.levels[:3]
        return bool((levels["next"] <= np.append(0, levels["end"][:-1]) + 1).all())

    def twin(self) -> "Growth":
        return Growth(self._database, self._is_root)

    def start(self) -> Array:
        """The first nodes of the tree, which are the shard's single items."""
        self._memory.levels[0]["next"] = self._depth = self.work = 0
        self._nodes = len(self._roots)
        nodes = np.zeros(len(self._roots), NODE)
        nodes["parent"], nodes["length"] = -1, 1
        nodes["code"], nodes["count"] = self._roots["code"], self._roots["count"]
        return nodes

    def advance(self, size: int, needed: int, needed_to_grow: int = 0) -> Array:
        """About `size` more nodes whose count is `needed`, or those that a moment's work finds."""
        steps, bitmaps, bounds, counts, controls = self._database
        memory, level = self._memory, self._memory.levels[self._depth]
        self._memory = memory = memory._replace(
            waiting=_with_room(memory.waiting, level["end"], len(memory.tallies)),
            words=_with_room(memory.words, level["words"], 2 * len(bitmaps.words)),
            narrowed=_with_room(memory.narrowed, level["narrowed"], len(bitmaps.words)),
            ends=_with_room(memory.ends, level["high"], len(steps.times)),
        )
        scope = _Scope(
            needed=int(needed),
            needed_to_grow=int(max(needed, needed_to_grow)),
            frequent_items=int(np.count_nonzero(counts >= needed)),
            longest=controls.max_length or _ENDLESS,
            widest=min(controls.max_step_size or _ENDLESS, self._widest),
            has_limits=bool(controls.gaps),
            has_gap=controls.max_gap is not None,
            has_span=controls.max_span is not None,
            is_measured=self._is_measured,
        )
        out = np.zeros(size + len(memory.tallies), NODE)
        self._depth, size, work = _grow(
            memory, self._depth, scope, bitmaps, bounds, self._gauge, self._nodes, out
        )
        self._nodes += size
        self.work += work
        return out[:size].copy()


def _with_room(stack: Array, used: int, room: int) -> Array:
    """Pages that are never written cost nothing."""
    if len(stack) >= used + room:
        return stack
    larger = np.empty(2 * (used + room), stack.dtype)
    larger[:used].view(np.uint8)[:] = stack[:used].view(np.uint8)
    return larger


@in_place
def _grow(
    memory: _Memory,
    depth: int,
    scope: _Scope,
    bitmaps: Bitmaps,
    bounds: Bounds,
    gauge: Gauge,
    first_node: int,
    out: Array,
) -> tuple[int, int, int]:
    """Returns the depth reached, the number of nodes written, and that of words scanned."""
    levels, waiting, words, narrowed, all_ends, _, tallies, seen = memory
    size = work = 0
    while depth >= 0:
        level, child = levels[depth], levels[depth + 1]
        if level["next"] == level["end"]:
            depth -= 1
            continue
        if (
            work > _WORK_PER_BATCH
            or size + len(tallies) >= len(out)
            or level["end"] + len(tallies) > len(waiting)
            or level["words"] + 2 * len(bitmaps.words) > len(words)
            or level["narrowed"] + len(bitmaps.words) > len(narrowed)
            or level["high"] + len(bounds.first) > len(all_ends)
        ):
            break
        parent = waiting[level["next"]]
        level["next"] += 1
        if parent["count"] < scope.needed_to_grow or parent["length"] >= scope.longest:
            continue

        own, ends = words[parent["start"] : parent["stop"]], all_ends[level["high"] :]
        is_unbounded = not (scope.has_gap or scope.has_span)
        are_read = scope.has_limits or scope.is_measured
        ends = ends[
            : list_ends(own, bitmaps.offsets, bounds, is_unbounded, ends) if are_read else 0
        ]
        if scope.has_span and depth > 0:
            before = all_ends[level["low"] : level["high"]]
            inherit_deadlines(before, parent["code"] & 1 == 1, bounds.first, ends)
        child["low"], child["high"] = level["high"], level["high"] + len(ends)
        child["next"], child["end"], child["words"] = level["end"], level["end"], level["words"]
        child["narrowed"] = level["narrowed"]

        codes, scanned = _scan(parent, ends, child, False, scope, bitmaps, bounds, memory)
        work += scanned + len(ends)
        kept = _choose(parent, codes, scope.needed, first_node + size, child, memory, out[size:])
        if kept and (scope.is_measured or parent["length"] + 1 < scope.longest):
            _scan(parent, ends, child, True, scope, bitmaps, bounds, memory)
        for code in seen[:kept]:
            tallies[code] = 0

        if kept and scope.is_measured:
            cells = open_windows(own, ends, bitmaps.offsets, bounds, gauge)
            for index in range(kept):
                rule = waiting[child["next"] + index]
                if rule["code"] & 1:
                    held = words[rule["start"] : rule["stop"]]
                    measure(out[size + index], held, ends, cells, bitmaps.offsets, bounds, gauge)
        size += kept
        depth += 1
    return depth, size, work


@in_place
def _scan(
    parent: Any,
    ends: Array,
    child: Any,
    delivering: bool,
    scope: _Scope,
    bitmaps: Bitmaps,
    bounds: Bounds,
    memory: _Memory,
) -> tuple[int, int]:
    """Tallies or delivers the parent's extensions. Returns the codes seen and the words scanned."""
    _, _, words, narrowed, _, masks, tallies, seen = memory
    at, limit = parent["start"], scope.frequent_items
    end = codes = work = 0
    source = bitmaps.words if scope.has_gap or parent["length"] == 1 else narrowed
    first_parity = 0 if parent["width"] < scope.widest else 1
    while at < parent["stop"]:
        entity, start, stop = words[at]["entity"], words[at]["start"], words[at]["stop"]
        base, beyond = bitmaps.offsets[entity], bitmaps.offsets[entity + 1]
        size = (beyond - base + 63) >> 6
        for word in range(size):
            masks[0, word] = masks[1, word] = 0
        while at < parent["stop"] and words[at]["entity"] == entity:
            masks[0, words[at]["word"]] = words[at]["bits"]
            at += 1
        if scope.has_limits:
            end = mark_followers(ends, end, base, beyond, bounds, masks[1])
        else:
            mark_later(masks[0], size, masks[1])
        its = source[start:stop]
        work += len(its) + _WORK_PER_ENTITY
        # An item that cannot extend a sequence cannot extend its children, unless a step between
        # them bridges a gap that was too long.
        if delivering and not scope.has_gap:
            start = child["narrowed"]
            stop = child["narrowed"] = start + narrow(its, masks, limit, tallies, narrowed[start:])
            its = narrowed[start:stop]
        for parity in range(first_parity, 2):
            # Within a step items come in the order of their numbers, so each set is met once.
            items = 0 if parity else (parent["code"] >> 1) + 1, limit, parity
            if delivering:
                deliver(its, masks[parity], items, (entity, start, stop), tallies, words)
            else:
                codes = tally(its, masks[parity], items, tallies, seen, codes)
    return codes, work


@in_place
def _choose(
    parent: Any, codes: int, needed: int, node: int, child: Any, memory: _Memory, out: Array
) -> int:
    """Makes children of the frequent codes, which are left in `seen`, and returns their number.

    Their tallies become the places for their words, and the others are cleared.
    """
    waiting, tallies, seen = memory.waiting, memory.tallies, memory.seen
    kept = 0
    for code in seen[:codes]:
        if tallies[code] >> 32 >= needed:
            seen[kept] = code
            kept += 1
        else:
            tallies[code] = 0
    sort_span(seen, 0, kept)
    for index in range(kept):
        code, new, written = seen[index], waiting[child["end"]], out[index]
        new["node"], written["parent"] = node + index, parent["node"]
        new["code"] = written["code"] = code
        new["count"] = written["count"] = tallies[code] >> 32
        new["length"] = written["length"] = parent["length"] + 1
        new["width"] = 1 if code & 1 else parent["width"] + 1
        new["start"] = child["words"]
        new["stop"] = child["words"] = new["start"] + (tallies[code] & 0xFFFFFFFF)
        tallies[code] = new["start"]
        child["end"] += 1
    return kept
