"""How each segment's closed examples turned out."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import stats

from basketlift.exploring.results import Response
from basketlift.metrics.intervals import wilson
from basketlift.tasks.contract import Task


class Tally(NamedTuple):
    """Of a segment's examples or, with many classes, of those of one class."""

    segment: int
    outcome: str
    examples: int
    mean: float
    spread: float | None


def tallies_of(examples: DataFrame, task: Task) -> list[Tally]:
    """The examples have `segment` and a `label`."""
    outcome = F.col("label") if task.classes else F.lit("")
    value = F.lit(1.0) if task.classes else F.col("label").cast("double")
    groups = examples.groupBy("segment", outcome.alias("outcome"))
    return [Tally(*row) for row in groups.agg(F.count("*"), F.avg(value), F.std(value)).collect()]


def responses(tallies: Sequence[Tally], task: Task) -> dict[int, Response]:
    if task.classes:
        return _of_classes(tallies)
    overall = sum(t.examples * t.mean for t in tallies) / (sum(t.examples for t in tallies) or 1)
    found = {}
    for segment, _, examples, mean, spread in tallies:
        if task.counts_responses:
            low, high = wilson(mean * examples, examples)
        else:
            margin = stats.t.ppf(0.975, examples - 1) * (spread or 0) / math.sqrt(examples)
            low, high = mean - margin, mean + margin
        found[segment] = Response(examples=examples, mean=mean, low=low, high=high, overall=overall)
    return found


def _of_classes(tallies: Sequence[Tally]) -> dict[int, Response]:
    sizes: Counter[int] = Counter()
    classes: Counter[str] = Counter()
    for tally in tallies:
        sizes[tally.segment] += tally.examples
        classes[tally.outcome] += tally.examples
    found = []
    for segment, outcome, hits, *_ in sorted(tallies):
        low, high = wilson(hits, sizes[segment])
        shares = {"mean": hits / sizes[segment], "overall": classes[outcome] / classes.total()}
        response = Response(examples=sizes[segment], low=low, high=high, outcome=outcome, **shares)
        found.append((segment, response))
    return dict(sorted(found, key=lambda pair: pair[1].mean - pair[1].overall))
