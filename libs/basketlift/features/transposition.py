"""Transposition: a few numbers for each level that an entity's events touch, kept sparse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketlift.features import sweeps
from basketlift.features.rollups import longest_window
from basketlift.features.windows import History, total_words, window_words
from basketlift.project.features import Rules, Transpose

SPARSE = "struct<indices: array<int>, values: array<float>>"


class Measure(NamedTuple):
    title: str
    kind: int
    window: int
    column: int = 0
    """0 counts events; the value columns follow."""


def measures(settings: Transpose | Rules, dated: bool) -> Iterator[Measure]:
    for position, window in enumerate(settings.windows):
        during, in_total = window_words(window, dated), total_words(window, dated)
        if isinstance(settings, Rules):
            yield Measure(f"in one basket{during}", sweeps.HELD, position)
            continue
        wanted, values = settings.measures, list(enumerate(settings.values, 1))
        if "count" in wanted:
            yield Measure(f"count{in_total}", sweeps.COUNT, position)
        if "sum" in wanted:
            yield from (
                Measure(f"{name}{in_total}", sweeps.SUM, position, column)
                for column, name in values
            )
        if "share" in wanted and not values:
            yield Measure(f"share{during}", sweeps.COUNT_SHARE, position)
        if "share" in wanted:
            yield from (
                Measure(f"share of {name}{during}", sweeps.SUM_SHARE, position, c)
                for c, name in values
            )
        if "recency" in wanted and dated and window == longest_window(settings.windows):
            yield Measure("how recent", sweeps.RECENCY, position)


def transpose(settings: Transpose | Rules, dated: bool, history: History) -> pa.StructArray:
    variables = len(settings.by) if isinstance(settings, Transpose) and not settings.cross else 1
    values = [history.values(position) for position in range(len(getattr(settings, "values", ())))]
    windows = history.windows.values()
    offsets, indices, numbers = sweeps.transposed(
        history.integers("_level"),
        history.times,
        np.array(values).reshape(len(values), len(history.times)),
        np.array([*(window.low for window in windows), history.high]),
        history.at,
        np.nan_to_num(np.array([window.scale for window in windows]), nan=1.0),
        np.array([measure[1:] for measure in measures(settings, dated)], np.int64),
        variables,
    )
    lists = [pa.ListArray.from_arrays(offsets, content) for content in (indices, numbers)]
    return pa.StructArray.from_arrays(lists, ["indices", "values"])
