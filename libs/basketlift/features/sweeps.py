"""Kernels over events sorted by entity and time. Example `i` sees events `low[i]` to `high[i]`."""

import numpy as np
from numpy.typing import NDArray

from basketlift.models.inputs import HALF_LIFE_DAYS
from basketlift.models.jit import compiled

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]

DAY = 86_400_000_000
MEASURES = ("total", "share", "recency", "held")
TOTAL, SHARE, RECENCY, HELD = range(len(MEASURES))
SUMMARIES = ("sum", "mean", "min", "max")


@compiled
def positions(times: Integers, first: Integers, stop: Integers, moments: Integers) -> Integers:
    """For each example, the first of its entity's events at or after a moment."""
    found = np.empty(len(moments), np.int64)
    for i in range(len(moments)):
        found[i] = first[i] + np.searchsorted(times[first[i] : stop[i]], moments[i])
    return found


@compiled
def summaries(values: Numbers, low: Integers, high: Integers) -> Numbers:
    """A row for each of `SUMMARIES`. NaN is a missing value."""
    found = np.full((4, len(low)), np.nan)
    for i in range(len(low)):
        total, filled, least, greatest = 0.0, 0, np.inf, -np.inf
        for value in values[low[i] : high[i]]:
            if not np.isnan(value):
                total, filled = total + value, filled + 1
                least, greatest = min(least, value), max(greatest, value)
        found[0, i] = total
        if filled:
            found[1, i], found[2, i], found[3, i] = total / filled, least, greatest
    return found


@compiled
def distinct_counts(codes: Integers, low: Integers, high: Integers) -> Numbers:
    """Codes run from 0, and -1 is a missing value."""
    last_seen_by = np.full(codes.max() + 1 if len(codes) else 0, -1)
    found = np.zeros(len(low))
    for i in range(len(low)):
        for code in codes[low[i] : high[i]]:
            if code >= 0 and last_seen_by[code] != i:
                last_seen_by[code] = i
                found[i] += 1
    return found


@compiled
def values_yet_unseen(
    codes: Integers, times: Integers, low: Integers, high: Integers, at: Integers, scales: Numbers
) -> Numbers:
    """How many more different values a history `scales` times as long would be expected to hold.

    This is Chao's extrapolation, from the values that were seen on one day and on two.
    """
    size = codes.max() + 1 if len(codes) else 0
    days, last_day = np.zeros(size, np.int64), np.zeros(size, np.int64)
    found = np.zeros(len(low))
    for i in np.flatnonzero(scales > 1):
        for event in range(low[i], high[i]):
            code, day = codes[event], (at[i] - 1 - times[event]) // DAY
            if code >= 0 and (days[code] == 0 or last_day[code] != day):
                days[code], last_day[code] = days[code] + 1, day
        once, twice = 0, 0
        for code in codes[low[i] : high[i]]:
            if code >= 0:
                once, twice = once + (days[code] == 1), twice + (days[code] == 2)
                days[code] = 0
        found[i] = once * (scales[i] - 1)
        if once and twice:
            unseen = once * once / (2 * twice)
            found[i] = unseen * (1 - np.exp(-found[i] / unseen))
    return found


@compiled
def distinct_per_period(
    codes: Integers,
    times: Integers,
    low: Integers,
    high: Integers,
    start: Integers,
    at: Integers,
    period: int,
) -> Numbers:
    """The mean number of different values in a period, counted back from `at` to `start`.

    The oldest period is cut short. There a value counts by the share of its events that lie in
    it, among those of one whole period from `start`.
    """
    size = codes.max() + 1 if len(codes) else 0
    last_period, early = np.full(size, -1), np.zeros(size)
    found = np.zeros(len(low))
    for i in np.flatnonzero(at - start >= period):
        whole_periods = (at[i] - start[i]) // period
        for event in range(low[i], high[i]):
            if codes[event] >= 0 and times[event] < start[i] + period:
                early[codes[event]] += 1
        for event in range(low[i], high[i]):
            code, which = codes[event], (at[i] - 1 - times[event]) // period
            if code >= 0 and which >= whole_periods:
                found[i] += 1 / max(early[code], 1.0)
            elif code >= 0 and last_period[code] != which:
                found[i], last_period[code] = found[i] + 1, which
        for code in codes[low[i] : high[i]]:
            if code >= 0:
                last_period[code], early[code] = -1, 0
        found[i] *= period / (at[i] - start[i])
    return found


@compiled
def transposed(
    levels: Integers,
    times: Integers,
    values: Numbers,
    bounds: Integers,
    at: Integers,
    scales: Numbers,
    measures: Integers,
    variables: int,
) -> tuple[Integers, NDArray[np.int32], NDArray[np.float32]]:
    """The offsets, indices and values of a sparse matrix with a row for each example.

    `values` has a row for each value column, `scales` one for each window, and `bounds` one with
    each window's first event and a last row with their common end. A row of `measures` holds the
    kind, the window and the value column. Each event appears once for each of `variables`.
    """
    windows, high = len(bounds) - 1, bounds[-1]
    slot_of = np.full(levels.max() + 1 if len(levels) else 0, -1)
    offsets = np.zeros(len(at) + 1, np.int64)
    indices, numbers = np.empty(1024, np.int32), np.empty(1024, np.float32)
    used = 0
    for i in range(len(at)):
        low = bounds[:windows, i].min()
        seen = np.unique(levels[low : high[i]])
        slot_of[seen] = np.arange(len(seen))
        # The last slot totals all levels; column 0 counts, and the others sum.
        totals = np.zeros((windows, len(seen) + 1, len(values) + 1))
        latest = np.zeros(len(seen), np.int64)
        for event in range(low, high[i]):
            slot = slot_of[levels[event]]
            latest[slot] = times[event]
            for window in range(windows):
                if event >= bounds[window, i]:
                    for column in range(len(values) + 1):
                        value = values[column - 1, event] if column else 1.0
                        if not np.isnan(value):
                            totals[window, slot, column] += value
                            totals[window, -1, column] += value
        if used + len(seen) * len(measures) > len(indices):
            more = used + len(seen) * len(measures)
            indices = np.concatenate((indices, np.empty(more, np.int32)))
            numbers = np.concatenate((numbers, np.empty(more, np.float32)))
        for slot in range(len(seen)):
            for position in range(len(measures)):
                kind, window, column = measures[position]
                number, whole = totals[window, slot, column], totals[window, -1, column]
                if number == 0:
                    continue
                if kind == TOTAL:
                    number *= scales[window, i]
                elif kind == RECENCY:
                    number = 0.5 ** ((at[i] - latest[slot]) / DAY / HALF_LIFE_DAYS)
                elif kind == HELD:
                    number = 1.0
                else:
                    number = number * variables / whole if whole > 0 else 0.0
                indices[used], numbers[used] = seen[slot] * len(measures) + position, number
                used += 1
        offsets[i + 1] = used
    return offsets, indices[:used], numbers[:used]
