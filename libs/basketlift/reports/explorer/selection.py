"""Which rules go on the page, where there are more than it can hold."""

from collections.abc import Sequence

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.models.jit import in_place, prefetch

_SHARE_FOR_THE_BEST = 0.02


def rules_for_page(sides: Sequence[Rows], order: Array, name_of: Array, room: int) -> Array:
    """The part of `order` that gives each item its best rules, on each side and in each segment.

    Every list gets its first rule before any gets a second. Only the best rule of each name and
    side is taken whatever the `room`, so that no item is ever lost. `name_of` numbers the name of
    each item, which is the same in all segments.
    """
    if len(order) <= room:
        return order
    places = _best_places(sides, order, np.arange(len(name_of), dtype=name_of.dtype))
    is_shared = np.bincount(name_of[name_of >= 0]).max() > 1
    is_needed = (_best_places(sides, order, name_of) if is_shared else places) == 0
    places[: int(room * _SHARE_FOR_THE_BEST)] = 0  # The page opens on the best of all.
    places[is_needed] = -1
    taken = np.argsort(places, kind="stable")[: max(room, is_needed.sum())]
    return order[np.sort(taken)]


def _best_places(sides: Sequence[Rows], order: Array, list_of: Array) -> Array:
    """For each rule in `order`, the best place that it has in the list of any of its items."""
    # NumPy sorts 16 bits in linear time, and places beyond those need not be told apart.
    places = np.full(len(order), np.iinfo(np.int16).max, np.int16)
    for side in sides:
        lengths, last = np.zeros((2, list_of.max() + 1), np.int64)
        spans = side.offsets[order], side.offsets[1:][order]
        _line_up(side.items, *spans, list_of, lengths, last - 1, places)
    return places


@in_place
def _line_up(
    items: Array,
    starts: Array,
    stops: Array,
    list_of: Array,
    lengths: Array,
    last: Array,
    places: Array,
) -> None:
    """Adds each rule to the lists of its items, once. A list has its length and its last rule."""
    for rule in range(len(places)):
        prefetch(items, starts[min(rule + 16, len(places) - 1)])
        for item in items[starts[rule] : stops[rule]]:
            own = list_of[item]
            if last[own] != rule:
                places[rule] = min(places[rule], lengths[own])
                lengths[own] += 1
                last[own] = rule
