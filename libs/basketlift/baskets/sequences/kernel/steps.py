"""Entities' events in steps, and which steps may follow which."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from basketlift.baskets.kernel.rows import Array, Rows, concatenate, offsets_of
from basketlift.models.jit import in_place
from basketlift.project.periods import Gap
from basketlift.project.sequences import SequenceControls

SECOND = 1_000_000
DAY = 86_400 * SECOND


class Order(NamedTuple):
    """What the values are by which events are ordered. Times are microseconds since 1970."""

    kind: Literal["time", "number", "text"]
    zone: str = "UTC"
    """The zone whose calendar counts the days."""


class Steps(NamedTuple):
    """Entity `e` has the steps from `offsets[e]` to `offsets[e + 1]`, the earliest first."""

    items: Rows
    times: Array
    sizes: Array
    """How many items each step had before the rare ones were dropped."""
    offsets: Array

    @property
    def entities(self) -> int:
        return len(self.offsets) - 1

    @property
    def entity_of_step(self) -> Array:
        return np.repeat(np.arange(self.entities), np.diff(self.offsets))

    @property
    def by_entity(self) -> Rows:
        """Each entity's items, with their repeats."""
        return Rows(self.items.items, self.items.offsets[self.offsets])

    def renumbered(self, numbers: Array) -> "Steps":
        return self._replace(items=self.items.renumbered(numbers))

    def take(self, entities: Array) -> "Steps":
        steps, offsets = Rows(np.arange(len(self.times)), self.offsets).take(entities)
        return Steps(self.items.take(steps), self.times[steps], self.sizes[steps], offsets)


def steps_of(entities: Array, times: Array, items: Array) -> tuple[Steps, Array]:
    """From events in the order of entity and time. Also gives the first event of each step."""
    starts_entity, starts_step = np.ones((2, len(items)), bool)
    starts_entity[1:] = entities[1:] != entities[:-1]
    starts_step[1:] = starts_entity[1:] | (times[1:] != times[:-1])
    firsts = np.flatnonzero(starts_step)
    as_they_are = np.arange(items.max(initial=0) + 1, dtype=np.int32)
    rows = Rows(items, np.append(firsts, len(items))).renumbered(as_they_are)
    offsets = np.append(np.flatnonzero(starts_entity[firsts]), len(firsts))
    return Steps(rows, times[firsts], rows.lengths.astype(np.int32), offsets), firsts


def joined(parts: Sequence[Steps]) -> Steps:
    items, times, sizes, offsets = zip(*parts, strict=True)
    lengths = np.concatenate([np.diff(each) for each in offsets])
    return Steps(
        concatenate(items), np.concatenate(times), np.concatenate(sizes), offsets_of(lengths)
    )


class Bounds(NamedTuple):
    """The gaps as numbers of steps, so that no search needs a calendar. None ever decreases."""

    first: Array
    """For each step, the first that may follow it."""
    stop: Array
    """The first that is too late to follow it."""
    deadline: Array
    """The first that is too late for a sequence that begins at it."""


def bounds_of(steps: Steps, controls: SequenceControls, order: Order) -> Bounds:
    def reached(gap: Gap, passed: bool) -> Array:
        found = np.empty(len(steps.times), np.int32)
        moments = _after(steps.times, gap, order.zone, passed)
        _find(steps.times, steps.offsets, moments, passed, found)
        return found

    following = np.arange(1, len(steps.times) + 1, dtype=np.int32)
    end = np.repeat(steps.offsets[1:].astype(np.int32), np.diff(steps.offsets))
    return Bounds(
        reached(controls.min_gap, False) if controls.min_gap else following,
        reached(controls.max_gap, True) if controls.max_gap else end,
        reached(controls.max_span, True) if controls.max_span else end,
    )


def _after(times: Array, gap: Gap, zone: str, is_most: bool) -> Array:
    """Days go by the calendar, so that one across a change of the clocks ends at the same hour."""
    if not gap.is_time:
        whole = math.floor(gap.count) if is_most else math.ceil(gap.count)
        return times + (gap.count if times.dtype.kind == "f" else whole)
    if (period := gap.period) is None:
        return times + round(gap.length * SECOND)
    clock = pd.DatetimeIndex(times.view("M8[us]"), tz="UTC").tz_convert(zone).tz_localize(None)
    later = clock + pd.DateOffset(months=period.months, days=period.days)
    in_summer = np.full(len(times), not is_most)  # Of an hour that comes twice, the lenient one.
    return np.array(later.tz_localize(zone, in_summer, "shift_forward").as_unit("us").asi8)


@in_place
def _find(times: Array, offsets: Array, moments: Array, passed: bool, found: Array) -> None:
    """For each step, its entity's first later one that has reached, or `passed`, its moment."""
    at = 0
    for entity in range(len(offsets) - 1):
        end = offsets[entity + 1]
        for step in range(offsets[entity], end):
            at, moment = max(at, step + 1), moments[step]
            while at < end and (times[at] <= moment if passed else times[at] < moment):
                at += 1
            found[step] = at
