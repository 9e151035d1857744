"""Which of a column's numbers are unlikely to be true."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

_NINES = [10.0**digits - 1 for digits in range(3, 13)]
_PLACEHOLDERS = [*_NINES, *(n + 0.9 for n in _NINES), *(n + 0.99 for n in _NINES)]
_SHORT_PLACEHOLDERS = (-1, -9, -99)
_SPIKE, _NEIGHBOURS = 10, 10
_FEW = 0.25
_TIMES_THE_TAIL, _TIMES_A_SHORT_TAIL, _SHORT_TAIL = 4, 20, 50
_NEVER_NEGATIVE = re.compile(
    r"(^|_)(age|amount|amt|cost|count|duration|fee|height|income|price|qty|quantity|revenue"
    r"|salary|sales|spend|units|weight)s?(_|$)|.price$"
)
_SIGNED = re.compile(r"balance|change|delta|diff|disc|gain|growth|margin|net|profit|temp|trend")


def placeholders(numbers: pd.Series, *, is_named: bool) -> Iterator[float]:
    """Nines that stand apart from the other values, or are far commoner than their neighbours."""
    counts = numbers.value_counts()
    for value in counts.index[np.isin(np.abs(counts.index).round(2), np.round(_PLACEHOLDERS, 2))]:
        others = counts.drop(value)
        if others.empty:
            continue
        distances = np.abs(others.index.to_numpy() - value)
        is_an_end = value in (numbers.min(), numbers.max())
        nearest = others.iloc[np.argsort(distances)[:_NEIGHBOURS]]
        is_spike = counts[value] > _SPIKE * nearest.max()
        is_lone = abs(value) >= 99_999 and distances.min() > 0.01 * abs(value) and not is_named
        if _are_price_points(others.index.to_numpy()):
            if is_an_end and distances.min() > 0.9 * abs(value) and abs(value) > 9_000:
                yield value
        elif is_spike or is_lone or (is_an_end and distances.min() > abs(value) / 2):
            yield value
    negative = counts.index[counts.index < 0]
    if len(negative) == 1 and negative[0] in _SHORT_PLACEHOLDERS and len(counts) > _NEIGHBOURS:
        yield negative[0]


def _are_price_points(values: np.ndarray) -> bool:
    """Among 499 and 24.99, 999 is one more price."""
    ends_in_nine = (values % 10 == 9) | np.isin(np.round(values % 1, 2), (0.9, 0.95, 0.99))
    return bool(ends_in_nine.mean() > 0.4)


def are_negatives_odd(name: str, numbers: pd.Series) -> bool:
    """A profit or a temperature may fall below zero. An unknown measure may if it does so often."""
    share = (numbers < 0).mean()
    if not share or _SIGNED.search(name):
        return False
    if _NEVER_NEGATIVE.search(name):
        return bool(share <= _FEW)
    # A spread that merely reaches past zero has more values just above it than below.
    is_a_tail = numbers.between(0, -numbers.min()).sum() < 0.25 * len(numbers)
    return bool(share <= 0.01 and not is_a_tail)


def is_zero_odd(numbers: pd.Series) -> bool:
    """Whether it lies far below values that otherwise keep together, as an age of 0 does."""
    positive = np.unique(numbers[numbers > 0])
    if numbers.min() < 0 or not 0 < (numbers == 0).mean() <= _FEW or len(positive) < 3:
        return False
    is_apart = positive[0] > 3 * np.median(np.diff(positive))
    return bool(is_apart and positive[0] > numbers[numbers > 0].median() / 4)


def fences(numbers: pd.Series) -> Iterator[tuple[str, float, float]]:
    """For each side with outliers: `>` or `<`, the bound that they pass, and the farthest.

    Prices and amounts have long tails, which fences from quartiles would cut off. So the tail is
    carried on, as it grows from its 80th to its 98th percentile, to ten times as many rows. A side
    with few rows is judged by both.
    """
    middle = numbers.median()
    least_step = 5 if (numbers % 1 == 0).all() else 0
    for sign, side in ((">", 1), ("<", -1)):
        distances = side * (numbers.to_numpy() - middle)
        distances = distances[distances > 0]
        if not len(distances):
            continue
        is_short = len(distances) < _SHORT_TAIL
        tail = (numbers[numbers != middle] - middle).abs() if is_short else distances
        near, far = np.quantile(tail, [0.8, 0.98], method="lower")
        tenfolds = max(math.log10(len(distances) / 5), 1)
        least = _TIMES_A_SHORT_TAIL if is_short else _TIMES_THE_TAIL
        reach = max(far, least_step) * max((far / near) ** tenfolds, least)
        if distances.max() > 1.1 * reach:
            fence = round(middle + side * reach, 1 - math.floor(math.log10(reach)))
            yield sign, fence, middle + side * distances.max()
