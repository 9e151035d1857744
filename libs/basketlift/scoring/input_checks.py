"""What is amiss in the data about to be scored, against what the model learned from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from basketlift.engine import payloads
from basketlift.metrics.drift import Histogram
from basketlift.models.card import Card, Familiar
from basketlift.models.inputs import OTHER, Input
from basketlift.models.rows import Array, InputRows, Matrix, read_rows

_MOST_LEVELS = 2000
"""A category with more has new levels all the time."""
_NOTABLE_SHARE, _TIMES_THE_USUAL, _FEWEST_ROWS = 0.05, 3, 5
_ROWS_TO_TELL = 50
_NAMED = 3


class _Tally(NamedTuple):
    rows: int
    novel: dict[str, Counter[str]]
    """For each input, the rows with each level that is new to the model."""
    bins: dict[str, Array]


def familiar_levels(rows: InputRows, inputs: Sequence[Input]) -> dict[str, Familiar]:
    """Of the training rows. Levels seen once tell how often new ones come (Good and Turing)."""
    found = {}
    for each in inputs:
        values = rows[each.column]
        if each.kind == "sparse":
            found[each.column] = Familiar(novel_share=_has_other(values, each).mean())
        elif each.kind == "category" and len(sizes := _sizes(values)) <= _MOST_LEVELS:
            share = (sizes == 1).sum() / len(values)
            found[each.column] = Familiar(levels=sorted(sizes.index), novel_share=share)
    return found


def input_warnings(
    examples: DataFrame, inputs: Sequence[Input], card: Card, *, every_level: bool = False
) -> list[str]:
    """From one scan. With `every_level`, even one row's new level of a category is counted."""
    familiar = card.familiar
    histograms = {
        each.column: Histogram(**dict(card.histograms[each.column]))
        for each in inputs
        if each.kind != "sparse"
    }

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in payloads.rebatched(batches, 50_000):
            rows = read_rows(batch, inputs)
            novel = {
                each.column: _novel(rows[each.column], each, familiar[each.column])
                for each in inputs
                if each.column in familiar
            }
            bins = {name: known.count(rows[name]) for name, known in histograms.items()}
            yield payloads.wrap(_Tally(len(batch), novel, bins))

    parts: list[_Tally] = payloads.collect(examples.mapInArrow(count, payloads.SCHEMA))
    rows, counted, unseen, stuck = sum(part.rows for part in parts), [], [], []
    for each in inputs:
        if each.column in familiar:
            novel = sum((part.novel[each.column] for part in parts), Counter[str]())
            if every_level and each.kind == "category":
                counted += _counted(each, novel, rows)
            else:
                unseen += _unseen(each, novel, rows, familiar[each.column])
        if each.column in histograms:
            counts = np.sum([part.bins[each.column] for part in parts], 0)
            stuck += _stuck(each, counts, histograms[each.column])
    return counted + _some(unseen, "have new levels") + _some(stuck, "no longer vary")


def _sizes(values: pd.Categorical) -> pd.Series:
    sizes = pd.Series(values).value_counts()
    return sizes[sizes > 0]


def _has_other(values: Matrix, source: Input) -> Array:
    """A transposed group's first level stands for all that it does not know."""
    width = len(source.measures) if source.levels[0] == OTHER else 0
    return np.asarray(values[:, :width].getnnz(1) > 0)


def _novel(values: Matrix, source: Input, familiar: Familiar) -> Counter[str]:
    if familiar.levels is None:
        return Counter({"": int(_has_other(values, source).sum())})
    sizes = _sizes(values)
    novel = sizes[~sizes.index.isin(familiar.levels)]
    return Counter({**novel[:_MOST_LEVELS], "": int(novel[_MOST_LEVELS:].sum())})


def _unseen(source: Input, novel: Counter[str], rows: int, familiar: Familiar) -> list[str]:
    usual = max(_NOTABLE_SHARE, _TIMES_THE_USUAL * familiar.novel_share)
    if novel.total() < max(_FEWEST_ROWS, usual * rows):
        return []
    commonest = [f"'{level}' ({n / rows:.0%})" for level, n in novel.most_common(_NAMED) if level]
    return [
        f"{source.title} has levels never seen in training in {novel.total() / rows:.0%} of the "
        f"scored rows{': ' * bool(commonest)}{', '.join(commonest)}. If they are new spellings, "
        "`map` them to the old ones; if they are new, retrain once their outcomes are known"
    ]


def _counted(source: Input, novel: Counter[str], rows: int) -> list[str]:
    commonest = [f"'{level}' ({n:,})" for level, n in novel.most_common(_NAMED) if level]
    line = (
        f"{source.title} has a level never seen in training in {novel.total():,} of {rows:,} "
        f"rows, such as {', '.join(commonest)}"
    )
    return [line] if novel.total() else []


def _stuck(source: Input, counts: Array, known: Histogram) -> list[str]:
    """One campaign may well have one level of a category, so only its absence counts."""
    rows, fullest = counts.sum(), counts.argmax()
    was_usual = 2 * known.counts[fullest] >= sum(known.counts)
    is_telling = source.kind == "number" or fullest == len(counts) - 1
    if rows < _ROWS_TO_TELL or counts[fullest] < rows or was_usual or not is_telling:
        return []
    return [
        f"{source.title} hardly varies any more: {known.change_to(counts)}. Check how the extract "
        "fills it before you use the list"
    ]


def _some(warnings: list[str], what: str) -> list[str]:
    more = len(warnings) - _NAMED
    rest = f"{more:,} more inputs {what}. `basketlift monitor` ranks them by drift"
    return [*warnings[:_NAMED], rest] if more > 1 else warnings
