"""Kernels for the timing of events sorted by entity and time, as in `sweeps`."""

import numpy as np

from basketlift.features.sweeps import Integers, Numbers
from basketlift.models.jit import compiled

GAPS = ("days", "mean", "spread", "last")
NEWEST = ("total", "mean", "greatest", "event")


@compiled
def gaps(days: Integers, low: Integers, high: Integers) -> Numbers:
    """A row for each of `GAPS`: the days with events, then figures of the gaps between them."""
    found = np.full((4, len(low)), np.nan)
    for i in range(len(low)):
        count, total, squares = 0, 0.0, 0.0
        for event in range(low[i] + 1, high[i]):
            gap = days[event] - days[event - 1]
            if gap > 0:
                count, total, squares = count + 1, total + gap, squares + gap * gap
                found[3, i] = gap
        found[0, i] = count + (high[i] > low[i])
        if count > 0:
            found[1, i] = total / count
        if count > 1:
            found[2, i] = np.sqrt(max(squares - total * total / count, 0.0) / (count - 1))
    return found


@compiled
def decayed(
    values: Numbers,
    days: Integers,
    times: Integers,
    low: Integers,
    high: Integers,
    at: Integers,
    half_life: float,
) -> Numbers:
    """A row for the number of days with events, and one for the sum of the values.

    Each day is weighted by the age of its first event.
    """
    found = np.zeros((2, len(low)))
    for i in range(len(low)):
        weight = 0.0
        for event in range(low[i], high[i]):
            if event == low[i] or days[event] != days[event - 1]:
                weight = 0.5 ** ((at[i] - times[event]) / half_life)
                found[0, i] += weight
            if not np.isnan(values[event]):
                found[1, i] += weight * values[event]
    return found


@compiled
def newest(values: Numbers, times: Integers, low: Integers, high: Integers) -> Numbers:
    """A row for each of `NEWEST`, of the newest moment that has a value."""
    found = np.full((4, len(low)), np.nan)
    for i in range(len(low)):
        last = high[i] - 1
        while last >= low[i] and np.isnan(values[last]):
            last -= 1
        total, filled, greatest, event = 0.0, 0, -np.inf, last
        while event >= low[i] and times[event] == times[last]:
            if not np.isnan(values[event]):
                total, filled = total + values[event], filled + 1
                greatest = max(greatest, values[event])
            event -= 1
        if filled:
            found[0, i], found[1, i] = total, total / filled
            found[2, i], found[3, i] = greatest, last
    return found


@compiled
def spans_with(
    values: Numbers, times: Integers, low: Integers, high: Integers, at: Integers, span: int
) -> Numbers:
    """Of the spans counted back from `at` to the first event, the share with a value not 0."""
    found = np.full(len(low), np.nan)
    for i in np.flatnonzero(high > low):
        held, previous = 0, -1
        for event in range(low[i], high[i]):
            which = (at[i] - 1 - times[event]) // span
            if values[event] != 0 and which != previous:
                held, previous = held + 1, which
        found[i] = held / ((at[i] - 1 - times[low[i]]) // span + 1)
    return found
