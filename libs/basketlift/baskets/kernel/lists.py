"""Sparse baskets as lists, with an index of the rows that hold each entry (Uno et al. 2004).

An entry is an item within one conditional database. A row is a run of `cells`: its length, the
three numbers of its weight, and its entries in ascending order.
"""

from typing import Any

import numpy as np

from basketlift.baskets.kernel.rows import WEIGHT, Array, add_weight
from basketlift.models.jit import in_place, prefetch

HEADER = 4
# `start` is where the entry's list of `rows` begins among the cells, or else its bit set.
ENTRY = np.dtype([("start", "i8"), ("rows", "u4"), ("item", "i4"), *WEIGHT.descr], align=True)
_AHEAD = 6
# The cells past a database's end that making or reading it may touch.
SLACK = HEADER + _AHEAD


@in_place
def lay_out(items: Array, offsets: Array, weights: Array, entries: Array, cells: Array) -> int:
    """Write a shard's own rows, in which entry `i` is item `i`; return where they end."""
    end = 0
    for row in range(len(weights)):
        weight = weights[row]
        cells[end], cells[end + 1] = offsets[row + 1] - offsets[row], weight["count"]
        cells[end + 2], cells[end + 3] = weight["focus"], weight["later"]
        end += HEADER
        for at in range(offsets[row], offsets[row + 1]):
            item = cells[np.uint64(end)] = np.uint32(items[np.uint64(at)])
            add_weight(entries[item], weight)
            end += 1
    return end


@in_place
def index_rows(start: int, level: Any, entries: Array, cells: Array) -> None:
    """After `level`'s rows, which begin at `start`, list those where each entry follows another."""
    stop = level["cells"]
    for filling in range(2):  # The first pass only measures the lists.
        row = start
        while row < stop:
            end = row + HEADER + cells[row]
            for at in range(row + HEADER + 1, end):
                entry = entries[cells[np.uint64(at)]]
                if filling:
                    cells[np.uint64(entry["start"] + entry["rows"])] = row
                entry["rows"] += 1
            row = end
        for number in range(level["first"], level["first"] if filling else level["end"]):
            entry = entries[number]
            entry["start"] = level["cells"]
            level["cells"] += entry["rows"]
            entry["rows"] = 0


@in_place
def tally_rows(number: int, entry: Any, cells: Array, tallies: Array, touched: Array) -> int:
    """Total the weight that `entry` shares with each before it; return how many are `touched`."""
    seen = 0
    for place in range(entry["start"], entry["start"] + entry["rows"]):
        prefetch(cells, np.int64(cells[np.uint64(place + _AHEAD)]))
        row = np.int64(cells[np.uint64(place)])
        count, focus, later = cells[row + 1], cells[row + 2], cells[row + 3]
        at = row + HEADER
        while cells[np.uint64(at)] != number:
            other = cells[np.uint64(at)]
            tally = tallies[other]
            touched[np.uint64(seen)] = other
            seen += tally["count"] == 0
            tally["count"] += count
            tally["focus"] += focus
            tally["later"] += later
            at += 1
    return seen


@in_place
def project_rows(number: int, entry: Any, becomes: Array, child: Any, cells: Array) -> int:
    """Give `child` the rows of `entry`, renumbered by `becomes`; return the baskets in them.

    An entry that becomes 0 is left out, and so is a row that has no pair left to count.
    """
    baskets, new = 0, child["cells"]
    for place in range(entry["start"], entry["start"] + entry["rows"]):
        prefetch(cells, np.int64(cells[np.uint64(place + _AHEAD)]))
        row = np.int64(cells[np.uint64(place)])
        at, end = row + HEADER, new + HEADER
        while cells[np.uint64(at)] != number:
            renumbered = cells[np.uint64(end)] = becomes[cells[np.uint64(at)]]
            end += renumbered != 0
            at += 1
        if end - new - HEADER > 1:
            cells[new] = end - new - HEADER
            for field in range(1, HEADER):
                cells[np.uint64(new + field)] = cells[np.uint64(row + field)]
            baskets += cells[row + 1]
            new = end
    child["cells"] = new
    return baskets
