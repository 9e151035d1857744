"""Pattern growth over one shard, a batch at a time.

Each itemset has a conditional database: the baskets that hold it, cut to the commoner items that
are frequent among them. That is kept as lists while it is sparse, and then as bit sets. The
databases are stacked in the same few arrays, so a search allocates nothing as it goes.

The recursion is an explicit stack of `levels`, so the search can stop when its batch is full and
go on later with higher thresholds. The budget and the top-k mode both rest on that.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from basketlift.baskets.kernel.bitsets import (
    MASKS,
    project_bits,
    rows_to_bits,
    tally_bits,
    words_for,
)
from basketlift.baskets.kernel.families import Families, Scope, blank_families, filled
from basketlift.baskets.kernel.lists import (
    ENTRY,
    HEADER,
    SLACK,
    index_rows,
    lay_out,
    project_rows,
    tally_rows,
)
from basketlift.baskets.kernel.prefixes import Prefixes, Share
from basketlift.baskets.kernel.rows import WEIGHT, Array, concatenate, set_weight, sort_span
from basketlift.models.jit import in_place

# One conditional database: its entries (`first` to `end`) and the `next` to grow, the item being
# grown, how many perfect extensions the itemset above it has, and where its `cells` and `bits`
# end. `words` is 0 while it is kept as lists.
_FIELDS = ("first", "next", "end", "item", "perfect", "cells", "bits", "words", "masks")
_LEVEL = np.dtype([(name, "i8") for name in _FIELDS])
# Bit sets take over once they are no larger than the lists.
_CELLS_PER_WORD = 2


class _Memory(NamedTuple):
    levels: Array
    entries: Array
    cells: Array
    bits: Array
    tallies: Array
    """For each entry, the weight that it shares with the one being grown."""
    becomes: Array
    """For each entry, its number in the database being made, or 0."""
    touched: Array
    perfect: Array


class Growth:
    """A resumable search for all frequent itemsets of a shard."""

    def __init__(self, prefixes: Iterable[Prefixes], scope: Scope, share: Share) -> None:
        parts, weights = zip(*prefixes, strict=True)
        rows, items = concatenate(parts), len(scope.thresholds)
        height = int(rows.lengths.max(initial=0))
        levels, entries = np.zeros(height + 2, _LEVEL), np.zeros(items, ENTRY)
        entries["item"] = np.arange(items)
        # Room for the rows and their index three times over. Pages never written cost nothing.
        cells = np.empty(3 * (2 * len(rows.items) + HEADER * rows.size), np.uint32)
        levels[0]["end"] = items
        levels[0]["cells"] = lay_out(*rows, np.concatenate(weights), entries, cells)
        index_rows(0, levels[0], entries, cells)
        self._memory = _Memory(
            levels,
            entries,
            cells,
            bits=np.empty(3 * levels[0]["cells"] // _CELLS_PER_WORD, np.int64),
            tallies=np.zeros(0, WEIGHT),
            becomes=np.zeros(0, np.uint32),
            touched=np.empty(items + 1, np.int32),
            perfect=np.empty(height, np.int32),
        )
        self._scope, self._share, self._depth = scope, share, 0

    @property
    def finished(self) -> bool:
        return self._depth < 0

    def advance(self, size: int) -> Families:
        """Up to `size` more families, under the scope's thresholds as they now stand."""
        memory = self._memory
        # No conditional database is larger than the shard's own.
        top, level = memory.levels[0], memory.levels[self._depth]
        entries = level["end"] + top["end"]
        self._memory = memory = memory._replace(
            entries=_enlarged(memory.entries, entries),
            tallies=_enlarged(memory.tallies, entries),
            becomes=_enlarged(memory.becomes, entries),
            cells=_enlarged(memory.cells, level["cells"] + top["cells"] + SLACK),
            bits=_enlarged(memory.bits, level["bits"] + top["cells"] // _CELLS_PER_WORD),
        )
        out = blank_families(size, len(memory.perfect))
        self._depth, size = _grow(memory, self._depth, self._scope, self._share, out)
        return filled(out, size)


def _enlarged(array: Array, size: int) -> Array:
    """`array`, or where it is shorter than `size` a copy with room to spare."""
    if len(array) >= size:
        return array
    larger = np.zeros(2 * size, array.dtype)
    larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return larger


@in_place
def _grow(
    memory: _Memory, depth: int, scope: Scope, share: Share, out: Families
) -> tuple[int, int]:
    """Search on from `depth`; return the depth reached and the number of families written."""
    levels, entries, cells, bits, tallies, becomes, touched, perfect = memory
    items, offsets = out.rows
    size, top = 0, levels[0]
    entry_room = min(len(entries), len(tallies), len(becomes)) - top["end"]
    cell_room = len(cells) - top["cells"] - SLACK
    bit_room = len(bits) - top["cells"] // _CELLS_PER_WORD
    while depth >= 0:
        level, child = levels[depth], levels[depth + 1]
        if level["next"] == level["end"]:
            depth -= 1
            continue
        if size == len(out.bases) or offsets[size] + len(perfect) > len(items):
            break
        if level["end"] > entry_room or level["cells"] > cell_room or level["bits"] > bit_room:
            break
        number = level["next"]
        level["next"] += 1
        entry = entries[number]
        item = level["item"] = entry["item"]
        needed = scope.thresholds[top["item"]]
        if entry["focus"] < needed or (depth == 0 and not share.roots[item]):
            continue
        if depth == 1 and share.parts > 1 and item % share.parts != share.part:
            continue

        child["first"] = child["next"] = child["end"] = level["end"]
        child["cells"], child["bits"], child["words"] = level["cells"], level["bits"], 0
        child["perfect"] = level["perfect"]
        if depth + 1 < scope.longest and number > level["first"]:
            if level["words"]:
                seen = tally_bits(number, needed, level, entries, bits, tallies, touched)
            else:
                seen = tally_rows(number, entry, cells, tallies, touched)
            # A part of a split root sees too few of its baskets to call an extension perfect.
            complete = depth > 0 or share.parts == 1
            _choose(entry, needed, complete, seen, child, scope, entries, tallies, touched, perfect)
            if child["end"] - child["first"] > 1 and depth + 2 < scope.longest:
                if level["words"]:
                    project_bits(entry, touched, level, child, entries, bits)
                else:
                    _project(number, touched, child, entries, becomes, cells, bits)

        if depth > 0 or share.part == 0:
            _write(entry, depth, levels, perfect, size, items, offsets, out.bases, out.weights)
            size += 1
        depth += 1
    return depth, size


@in_place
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
    """Make each frequent entry a perfect extension or an entry of `child`; clear the tallies.

    `touched` is left with the source of each of `child`'s entries.
    """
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
        new["item"], new["rows"] = entries[touched[index]]["item"], 0
        set_weight(new, tally["count"], tally["focus"], tally["later"])
        set_weight(tally, 0, 0, 0)
        child["end"] += 1


@in_place
def _project(
    number: int,
    sources: Array,
    child: Any,
    entries: Array,
    becomes: Array,
    cells: Array,
    bits: Array,
) -> None:
    """Make `child`'s database from the lists of entry `number`, in whichever form is smaller."""
    start, sets = child["cells"], child["end"] - child["first"]
    for index in range(sets):
        becomes[sources[index]] = child["first"] + index
    words = words_for(project_rows(number, entries[number], becomes, child, cells))
    for index in range(sets):
        becomes[sources[index]] = 0
    if 0 < (sets + MASKS) * words * _CELLS_PER_WORD <= child["cells"] - start:
        rows_to_bits(start, words, child, entries, cells, bits)
    else:
        index_rows(start, child, entries, cells)


@in_place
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
