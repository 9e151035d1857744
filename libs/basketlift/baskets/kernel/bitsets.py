"""Dense baskets as bit sets, whose intersections are counted a word at a time (Zaki 2000).

Each set of a level is `words` long and has a bit for each basket. Besides those of the entries
there are two `masks`, for the baskets in focus and the later ones.
"""

from typing import Any

import numpy as np

from basketlift.baskets.kernel.lists import HEADER
from basketlift.baskets.kernel.rows import Array, set_weight
from basketlift.models.jit import in_place, popcount

MASKS = 2


@in_place
def words_for(baskets: int) -> int:
    return (baskets + 63) >> 6


@in_place
def rows_to_bits(
    start: int, words: int, level: Any, entries: Array, cells: Array, bits: Array
) -> None:
    """Turn `level`'s rows, which begin at `start`, into bit sets."""
    _clear_sets(words, level, entries, bits)
    row, basket = start, 0
    while row < level["cells"]:
        end = row + HEADER + cells[row]
        for copy in range(cells[row + 1]):
            word, bit = basket >> 6, 1 << (basket & 63)
            for at in range(row + HEADER, end):
                bits[np.uint64(entries[cells[np.uint64(at)]]["start"] + word)] |= bit
            # A row's baskets stay together, so it does not matter which of them a mask marks.
            for mask in range(MASKS):
                bits[level["masks"] + mask * words + word] |= bit * (copy < cells[row + 2 + mask])
            basket += 1
        row = end
    level["cells"] = start


@in_place
def tally_bits(
    number: int,
    needed: int,
    level: Any,
    entries: Array,
    bits: Array,
    tallies: Array,
    touched: Array,
) -> int:
    """Note the weight of each earlier entry that is frequent with this one; return how many."""
    entry, words, seen = entries[number], level["words"], 0
    own, in_focus, is_later = entry["start"], level["masks"], level["masks"] + words
    for other in range(level["first"], number):
        theirs = entries[other]["start"]
        count = focus = _common(bits, own, theirs, in_focus, words)
        if focus >= needed:
            if entry["count"] != entry["focus"]:
                count = _common(bits, own, theirs, theirs, words)
            later = _common(bits, own, theirs, is_later, words) if entry["later"] else 0
            set_weight(tallies[other], count, focus, later)
            touched[seen] = other
            seen += 1
    return seen


@in_place
def project_bits(
    entry: Any, sources: Array, level: Any, child: Any, entries: Array, bits: Array
) -> None:
    """Give `child` the bit sets of its entries' `sources`, within the baskets of `entry`."""
    own, words, sets = entry["start"], level["words"], child["end"] - child["first"]
    start = child["bits"]
    if entry["count"] > words:
        for index in range(sets):
            new, source = start + index * words, entries[sources[index]]["start"]
            entries[child["first"] + index]["start"] = new
            for word in range(words):
                shared = bits[np.uint64(own + word)] & bits[np.uint64(source + word)]
                bits[np.uint64(new + word)] = shared
        child["words"], child["masks"], child["bits"] = words, level["masks"], start + sets * words
        return
    # Most words would be empty, so the few baskets move together.
    _clear_sets(words_for(entry["count"]), child, entries, bits)
    basket = 0
    for word in range(words):
        left = bits[own + word]
        while left:
            lowest = left & -left
            for index in range(sets + MASKS):
                source = level["masks"] + (index - sets) * words
                if index < sets:
                    source = entries[sources[index]]["start"]
                held = np.int64(bits[source + word] & lowest != 0)
                bits[start + index * child["words"] + (basket >> 6)] |= held << (basket & 63)
            left, basket = left ^ lowest, basket + 1


@in_place
def _clear_sets(words: int, level: Any, entries: Array, bits: Array) -> None:
    start = end = level["bits"]
    for number in range(level["first"], level["end"]):
        entries[number]["start"] = end
        end += words
    level["words"], level["masks"], level["bits"] = words, end, end + MASKS * words
    for word in range(start, level["bits"]):
        bits[np.uint64(word)] = 0


@in_place
def _common(bits: Array, first: int, second: int, third: int, words: int) -> int:
    """The baskets in all three sets. Unsigned indices let the loop use vector instructions."""
    total = 0
    for word in range(words):
        both = bits[np.uint64(first + word)] & bits[np.uint64(second + word)]
        total += popcount(both & bits[np.uint64(third + word)])
    return total
