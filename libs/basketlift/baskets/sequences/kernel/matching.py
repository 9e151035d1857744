"""Where given sequences occur."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows, grouped
from basketlift.baskets.sequences.kernel.steps import Bounds, Steps


class Occurrences(NamedTuple):
    """Each step at which a sequence ends, with the latest step at which it may have begun."""

    begins: Array
    ends: Array

    def within(self, low: Array, high: Array) -> Array:
        """Whether any lies wholly in each stretch of one entity's steps."""
        return np.append(self.begins, -1)[np.searchsorted(self.ends, high) - 1] >= low


class Matcher:
    def __init__(self, steps: Steps, bounds: Bounds, items: int) -> None:
        self._steps_of = grouped(steps.items.items, steps.items.row_of_item, items)
        self._bounds = bounds

    def find(self, sequence: Sequence[Sequence[int]]) -> Occurrences:
        steps = self._holding(sequence[0])
        return reduce(self.extended, sequence[1:], Occurrences(steps, steps))

    def extended(self, found: Occurrences, items: Sequence[int]) -> Occurrences:
        """By one step. The last occurrence that is early enough for it has the most time left."""
        first, stop, deadline = self._bounds
        steps = self._holding(items)
        last = np.searchsorted(first[found.ends], steps, "right") - 1
        too_late = np.append(np.minimum(stop[found.ends], deadline[found.begins]), 0)
        in_time = steps < too_late[last]
        return Occurrences(found.begins[last[in_time]], steps[in_time])

    def _holding(self, items: Sequence[int]) -> Array:
        lists = [self._steps_of.between(item, item + 1).items for item in items]
        return reduce(np.intersect1d, lists)


def flags(
    matcher: Matcher, sequences: Sequence[Sequence[Sequence[int]]], lows: Array, high: Array
) -> Rows:
    """For each example, the flags that are up. `lows` has the starts of each window's stretches.

    A sequence has two flags for each window: that it was held but for its last step, or whole.
    """
    examples, raised = [], []
    for number, sequence in enumerate(sequences):
        beginning = matcher.find(sequence[:-1])
        whole = matcher.extended(beginning, sequence[-1])
        window, example = np.nonzero(beginning.within(lows, high))
        is_finished = whole.within(lows, high)[window, example]
        examples.append(example)
        raised.append(2 * (number * len(lows) + window) + is_finished)
    return grouped(np.concatenate(examples), np.concatenate(raised), len(high))
