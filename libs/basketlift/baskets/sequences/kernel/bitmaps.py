"""Where items and sequences occur, as a bit for each of an entity's steps.

Only words with a bit set are kept, so no list is longer than the events that it tells of. A
sequence's bits are all the steps at which an occurrence of it ends. The first would not do: under
`max_gap`, only a later one may be near enough to what follows.
"""

from typing import Any, NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array, offsets_of
from basketlift.baskets.sequences.kernel.steps import Bounds, Steps
from basketlift.models.jit import in_place, popcount

ITEM_WORD = np.dtype([("item", "u4"), ("word", "u4"), ("bits", "i8")])
# From `start` to `stop` lie those of the entity's item words that may yet extend the sequence.
ENTITY_WORD = np.dtype(
    [("entity", "u4"), ("word", "u4"), ("bits", "i8"), ("start", "i8"), ("stop", "i8")]
)
# The last step of an occurrence, and the `deadline` of the latest beginning that leads there.
END = np.dtype([("step", "i4"), ("deadline", "i4")])


class Bitmaps(NamedTuple):
    """Entity `e` has the `words` from `starts[e]` to `starts[e + 1]`, the commonest item first."""

    words: Array
    starts: Array
    offsets: Array
    """Each entity's first step."""


def bitmaps_of(steps: Steps) -> Bitmaps:
    items, step = steps.items.items, steps.items.row_of_item
    entity = steps.entity_of_step[step]
    keys = entity << 32 | items
    order = np.argsort(keys, kind="stable")
    keys, place = keys[order], (step - steps.offsets[entity])[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1) | np.diff(place >> 6, prepend=0))
    words = np.empty(len(firsts), ITEM_WORD)
    words["item"], words["word"] = keys[firsts] & 0xFFFFFFFF, place[firsts] >> 6
    words["bits"] = np.bitwise_or.reduceat(1 << (place & 63), firsts)
    starts = offsets_of(np.bincount(keys[firsts] >> 32, minlength=steps.entities))
    return Bitmaps(words, starts, steps.offsets)


def occurrences(bitmaps: Bitmaps, wanted: Array) -> tuple[Array, Array]:
    """The words of the `wanted` items, item by item, and where each item's begin."""
    chosen = np.flatnonzero(wanted[bitmaps.words["item"]])
    chosen = chosen[np.argsort(bitmaps.words["item"][chosen], kind="stable")]
    entities = np.repeat(np.arange(len(bitmaps.starts) - 1), np.diff(bitmaps.starts))
    words = bitmaps.words.take(chosen)
    starts = offsets_of(np.bincount(words["item"], minlength=len(wanted)))
    found, entity = np.empty(len(words), ENTITY_WORD), entities[chosen]
    found["entity"], found["word"], found["bits"] = entity, words["word"], words["bits"]
    found["start"], found["stop"] = bitmaps.starts[entity], bitmaps.starts[entity + 1]
    return found, starts


@in_place
def step_of(word: Any, bits: int, offsets: Array) -> int:
    """The step of the lowest of these bits of an entity's word."""
    return int(offsets[word["entity"]] + 64 * word["word"] + popcount((bits & -bits) - 1))


@in_place
def list_ends(words: Array, offsets: Array, bounds: Bounds, only_first: bool, ends: Array) -> int:
    """Lists a sequence's bits as `ends`, as if it began at each, and returns their number."""
    size, entity = 0, -1
    for word in words:
        if only_first and word["entity"] == entity:
            continue
        bits, entity = word["bits"], word["entity"]
        while bits:
            step = step_of(word, bits, offsets)
            ends[size]["step"], ends[size]["deadline"] = step, bounds.deadline[step]
            size += 1
            bits = 0 if only_first else bits & (bits - 1)
    return size


@in_place
def inherit_deadlines(parents: Array, begins_step: bool, first: Array, ends: Array) -> None:
    """Of the parent's ends that can lead to an end, the last has the latest beginning."""
    at = 0
    for end in ends:
        while at + 1 < len(parents):
            step = parents[at + 1]["step"]
            if (first[step] if begins_step else step) > end["step"]:
                break
            at += 1
        end["deadline"] = parents[at]["deadline"]


@in_place
def too_late(end: Any, bounds: Bounds) -> int:
    """The first step that is too late to follow an occurrence."""
    return int(min(bounds.stop[end["step"]], end["deadline"]))


@in_place
def mark_followers(ends: Array, at: int, base: int, stop: int, bounds: Bounds, mask: Array) -> int:
    """Sets the bits of the steps that may follow an entity's ends, and returns the next end."""
    low = high = base
    while at < len(ends) and ends[at]["step"] < stop:
        first = bounds.first[ends[at]["step"]]
        if first > high:
            _set_bits(mask, low - base, high - base)
            low = first
        high = max(high, too_late(ends[at], bounds))
        at += 1
    _set_bits(mask, low - base, high - base)
    return at


@in_place
def mark_later(own: Array, size: int, mask: Array) -> None:
    """Without gaps, whatever comes after the first of the `own` bits may follow."""
    later = 0
    for word in range(size):
        mask[word] = later | (own[word] ^ -own[word])
        later = -1 if own[word] else later


@in_place
def _set_bits(mask: Array, low: int, high: int) -> None:
    while low < high:
        word = low >> 6
        beyond = -1 << (high & 63) if high >> 6 == word else 0
        mask[word] |= (-1 << (low & 63)) & ~beyond
        low = 64 * (word + 1)


@in_place
def tally(words: Array, mask: Array, items: Any, tallies: Array, seen: Array, size: int) -> int:
    """Counts the codes that one entity has under the mask. `items` is (least, limit, parity).

    A tally has entities in its upper half, and words in its lower. Codes that had none are added
    to `seen`, whose new `size` is returned. No branch here depends on a bit.
    """
    least, limit, parity = items
    counted: Any = -1
    for word in words:
        item = np.int64(word["item"])
        if item >= limit:
            break
        hit = ((word["bits"] & mask[word["word"]]) != 0) & (item >= least)
        code = np.uint64(2 * item + parity)
        seen[np.uint64(size)] = code
        size += hit & (tallies[code] == 0)
        tallies[code] += hit + (np.int64(hit & (item != counted)) << 32)
        counted = item if hit else counted
    return size


@in_place
def narrow(words: Array, masks: Array, limit: int, places: Array, out: Array) -> int:
    """Copies the words by which one entity holds a code that has a place. Returns their number."""
    size = 0
    for word in words:
        item, at, bits = np.int64(word["item"]), word["word"], word["bits"]
        if item >= limit:
            break
        joins = ((bits & masks[0, at]) != 0) & (places[np.uint64(2 * item)] != 0)
        follows = ((bits & masks[1, at]) != 0) & (places[np.uint64(2 * item + 1)] != 0)
        new = out[np.uint64(size)]
        new["item"], new["word"], new["bits"] = item, at, bits
        size += joins | follows
    return size


@in_place
def deliver(words: Array, mask: Array, items: Any, holder: Any, places: Array, out: Array) -> None:
    """Adds one entity's words under the mask to their codes' lists.

    `holder` is (entity, start, stop). Place 0 takes whatever is unwanted.
    """
    _, limit, parity = items
    entity, start, stop = holder
    for word in words:
        item = np.int64(word["item"])
        if item >= limit:
            break
        bits, code = word["bits"] & mask[word["word"]], np.uint64(2 * item + parity)
        place = places[code] * (bits != 0)
        new = out[np.uint64(place)]
        new["entity"], new["word"], new["bits"] = entity, word["word"], bits
        new["start"], new["stop"] = start, stop
        places[code] += place > 0
