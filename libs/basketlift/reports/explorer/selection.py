"""Which rules go on the page, where there are more than it can hold."""

from collections.abc import Sequence

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.models.jit import in_place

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
    is_needed = _best_places(sides, order, name_of) == 0
    places[: int(room * _SHARE_FOR_THE_BEST)] = 0  # The page opens on the best of all.
    places[is_needed] = -1
    taken = np.argsort(places, kind="stable")[: max(room, is_needed.sum())]
    return order[np.sort(taken)]


def _best_places(sides: Sequence[Rows], order: Array, list_of: Array) -> Array:
    """For each rule in `order`, the best place that it has in the list of any of its items."""
    # NumPy sorts 16 bits in linear time, and places beyond those need not be told apart.
    places = np.full(len(order), np.iinfo(np.int16).max, np.int16)
    for side in sides:
        lengths = np.zeros(list_of.max() + 1, np.int64)
        _line_up(*side.renumbered(list_of), order, lengths, places)
    return places


@in_place
def _line_up(lists: Array, offsets: Array, order: Array, lengths: Array, places: Array) -> None:
    for rank, rule in enumerate(order):
        for at in range(offsets[rule], offsets[rule + 1]):
            places[rank] = min(places[rank], lengths[lists[at]])
            lengths[lists[at]] += 1
