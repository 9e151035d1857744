"""Everything about two classes, as functions of one table of scores and counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basketlift.metrics.records import Figure, Record

Numbers = NDArray[np.float64]
LEAST_PROBABILITY = 1e-15


def ratio(above: Any, below: Any) -> Any:
    """NaN where there is nothing to divide by."""
    return np.divide(above, np.where(np.equal(below, 0), np.nan, below))


class Band(Record):
    """A row of the lift table."""

    decile: int
    examples: Figure
    positives: Figure
    rate: Figure
    mean_score: Figure
    lift: Figure
    cumulative_positives: Figure
    cumulative_gain: Figure
    cumulative_lift: Figure


@dataclass(frozen=True)
class Confusion:
    """The counts at one threshold or, as arrays, at many."""

    true_positives: Any
    false_positives: Any
    false_negatives: Any
    true_negatives: Any

    def rates(self) -> dict[str, Numbers]:
        hits, alarms, misses, passes = vars(self).values()
        return {
            "error_rate": ratio(alarms + misses, hits + alarms + misses + passes),
            "sensitivity": ratio(hits, hits + misses),
            "specificity": ratio(passes, passes + alarms),
            "precision": ratio(hits, hits + alarms),
            "f1": ratio(2 * hits, 2 * hits + alarms + misses),
        }


@dataclass(frozen=True)
class ScoreTable:
    """One row per distinct score, highest first. Tied examples share their rank."""

    scores: Numbers
    positives: Numbers
    negatives: Numbers

    @classmethod
    def of(cls, labels: ArrayLike, scores: ArrayLike, weights: ArrayLike = 1.0) -> "ScoreTable":
        distinct, row = np.unique(-np.asarray(scores, float), return_inverse=True)
        return cls.counted(-distinct, row, np.asarray(labels, float), np.asarray(weights, float))

    @classmethod
    def counted(
        cls, scores: Numbers, row: NDArray[np.intp], labels: Numbers, weights: Numbers
    ) -> "ScoreTable":
        sums = (np.bincount(row, weights * part, len(scores)) for part in (labels, 1 - labels))
        return cls(scores, *sums)  # type: ignore[arg-type]

    @cached_property
    def found(self) -> Numbers:
        """The positives among the first 0, 1, 2 ... scores."""
        return np.append(0.0, np.cumsum(self.positives))

    @cached_property
    def taken(self) -> Numbers:
        """The examples among them."""
        return np.append(0.0, np.cumsum(self.positives + self.negatives))

    @property
    def curve(self) -> Confusion:
        """The confusion when the first 0, 1, 2 ... scores are called positive."""
        alarms = self.taken - self.found
        return Confusion(self.found, alarms, self.found[-1] - self.found, alarms[-1] - alarms)

    def confusion(self, threshold: float) -> Confusion:
        """Scores from the threshold up are called positive."""
        rows = int(np.searchsorted(-self.scores, -threshold, "right"))
        return Confusion(*(float(counts[rows]) for counts in vars(self.curve).values()))

    def auc(self) -> float:
        above = self.found[:-1] + self.positives / 2
        return float(ratio(self.negatives @ above, self.found[-1] * self.negatives.sum()))

    def average_precision(self) -> float:
        return float(
            ratio(np.nansum(self.positives * ratio(self.found, self.taken)[1:]), self.found[-1])
        )

    def ks(self) -> float:
        rates = self.curve.rates()
        return float(np.max(np.abs(rates["sensitivity"] + rates["specificity"] - 1)))

    def log_loss(self) -> float:
        scores = np.clip(self.scores, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return float(
            ratio(
                -(self.positives @ np.log(scores) + self.negatives @ np.log1p(-scores)),
                self.taken[-1],
            )
        )

    def gain(self, shares: ArrayLike) -> Numbers:
        """The positives expected among these top shares of the examples."""
        return np.interp(np.multiply(shares, self.taken[-1]), self.taken, self.found)

    def lift(self, share: float) -> float:
        return float(ratio(self.gain(share), share * self.found[-1]))

    def bands(self, count: int = 10) -> list[Band]:
        """The lift table. A tie across a boundary is shared out in proportion."""
        shares = np.linspace(0, 1, count + 1)
        found, size, total = self.gain(shares), self.taken[-1] / count, self.found[-1]
        expected = np.append(0.0, np.cumsum(self.scores * (self.positives + self.negatives)))
        columns = {
            "examples": np.full(count, size),
            "positives": np.diff(found),
            "rate": ratio(np.diff(found), size),
            "mean_score": ratio(
                np.diff(np.interp(shares * self.taken[-1], self.taken, expected)), size
            ),
            "lift": ratio(np.diff(found) * count, total),
            "cumulative_positives": found[1:],
            "cumulative_gain": ratio(found[1:], total),
            "cumulative_lift": ratio(found[1:], total * shares[1:]),
        }
        return [
            Band(decile=at + 1, **{name: values[at] for name, values in columns.items()})
            for at in range(count)
        ]

    def threshold_at(self, rows: int) -> float:
        """The threshold that calls the first `rows` scores positive."""
        return float(self.scores[rows - 1]) if rows else float(np.nextafter(1.0, 2.0))
