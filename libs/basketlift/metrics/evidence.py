"""What a test shows, whatever the task: metrics with intervals, deciles, and slices."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from basketlift.metrics.outcomes import Outcomes, middle_95, resamples
from basketlift.metrics.ranking import Band, Numbers, ratio
from basketlift.metrics.records import Figure, Interval, Record

SHARES = np.linspace(0, 1, 201)
"""The shares of the list at which curves have a point."""
_SLICES = 40

Measure = Callable[[Outcomes, str, Numbers | None], float]
"""A metric by its name, under other weights if they are given."""


class Evidence(Record):
    examples: float
    metrics: dict[str, Figure]
    intervals: dict[str, Interval]
    curves: Mapping[str, Any] = Field({}, exclude=True, repr=False)
    """Arrays to draw. The charts are stored, and these are not."""


class RankingEvidence(Evidence):
    """Of one score for each example, by which they can be put in a list."""

    mean: Figure
    mean_score: Figure = None
    deciles: list[Band]

    @classmethod
    def of(cls, test: Outcomes, measured: Evidence) -> "RankingEvidence":
        (table,) = test.tables()
        gains = ratio(table.gain(SHARES), table.found[-1])
        return RankingEvidence(
            **dict(measured) | {"curves": {"share": SHARES, "gain": gains}},
            mean=ratio(table.found[-1], table.taken[-1]),
            mean_score=np.average(test.scores, weights=test.weights),
            deciles=table.bands(),
        )


class Slice(Record):
    """The results within one date or level. Its further fields are the task's metrics."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Figure] = Field(init=False)

    name: str
    examples: float
    mean: Figure


def intervals(
    test: Outcomes, names: Sequence[str], measure: Measure, seed: int
) -> dict[str, tuple[float, float]]:
    draws = [
        [measure(test, name, test.weights * draw) for name in names]
        for draw in resamples(test.units, seed)
    ]
    return dict(zip(names, map(middle_95, zip(*draws, strict=True)), strict=True))


def slices(
    test: Outcomes, names: NDArray[Any], metrics: Callable[[Outcomes], Mapping[str, float]]
) -> list[Slice]:
    """Results within each of the largest slices. Pooled lift may merely tell slices apart."""
    distinct, position = np.unique(names, return_inverse=True)
    sizes = np.bincount(position, test.weights)
    rows = []
    for at in np.sort(np.argsort(-sizes, kind="stable")[:_SLICES]):
        part = test.take(position == at)
        mean = None if test.has_many_classes else part.weights @ part.labels / sizes[at]
        rows.append(Slice(name=str(distinct[at]), examples=sizes[at], mean=mean, **metrics(part)))
    return rows
