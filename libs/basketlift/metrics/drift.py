"""Drift as the population stability index: an effect size, which more rows do not inflate."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtri

from basketlift.models.card import Bins
from basketlift.words import figure

_RANGES, _LEVELS = 10, 20


class Histogram(Bins):
    @classmethod
    def of(cls, values: Any) -> Self:
        if isinstance(values, pd.Categorical):
            sizes = pd.Series(values).astype(object).value_counts().sort_index()
            shape = cls(levels=list(sizes.nlargest(_LEVELS).index))
        else:
            shape = cls(edges=_edges(values[~np.isnan(values)]))
        return shape.model_copy(update={"counts": shape.count(values).tolist()})

    def count(self, values: Any, weights: Any = None) -> NDArray[np.int64]:
        """Other values' counts in the same bins."""
        if self.levels is None:
            bins, size = np.searchsorted(self.edges, values), len(self.edges) + 2
        else:
            found = pd.Index(self.levels).get_indexer(np.asarray(values, object))
            bins, size = np.where(found < 0, len(self.levels), found), len(self.levels) + 2
        return np.bincount(np.where(pd.isna(values), size - 1, bins), weights, size)

    def change_to(self, counts: NDArray[np.int64]) -> str:
        """The largest move between these counts and later ones, in words."""
        shares = np.array([self.counts, counts]) / [[sum(self.counts)], [counts.sum()]]
        if self.levels is not None:
            names = [*(f"'{level}'" for level in self.levels), "other levels", "missing values"]
            moves = list(zip(names, shares.T, strict=True))
        else:
            up_to = shares.cumsum(1).T
            moves = [("missing values", shares[:, -1])]
            for edge, share in zip(self.edges, up_to, strict=False):
                moves.append((f"values above {figure(edge)}", up_to[-2] - share))
        what, (before, now) = max(moves, key=lambda move: round(abs(move[1][1] - move[1][0]), 9))
        return f"{what} went from {before:.0%} to {now:.0%} of rows"


def usual_drift(known: Histogram, values: Any, cutoffs: NDArray[np.int64], among: int) -> float:
    """The largest PSI of the values at any one cutoff.

    Some inputs move with the lengths of months, or with the history that there is to read.
    """
    by_cutoff = (known.count(values[cutoffs == cutoff]) for cutoff in np.unique(cutoffs))
    return max(stability_index(known.counts, counts, among) for counts in by_cutoff)


def _edges(known: NDArray[np.float64]) -> list[float]:
    """Deciles. A value that fills one gets a range of its own, or a flag's 0s would join its 1s.

    That range reaches halfway to its neighbours, since a rate shifts a little with the calendar.
    """
    if not len(known):
        return []
    deciles = np.quantile(known, np.linspace(0, 1, _RANGES + 1)[1:-1], method="lower")
    values, sizes = np.unique(known, return_counts=True)
    is_common = _RANGES * sizes >= len(known)
    gaps = np.pad(np.diff(values), 1, "edge") if len(values) > 1 else np.ones(2)
    halfway = np.append(values[0] - gaps[0] / 2, values + gaps[1:] / 2)
    around = np.union1d(halfway[:-1][is_common], halfway[1:][is_common])
    return list(map(float, np.union1d(np.setdiff1d(deciles, values[is_common]), around)))


def stability_index(expected: Any, actual: Any, among: int = 1) -> float:
    """The PSI of two sets of counts, less what two samples of one population would show.

    `among` is how many are compared: of thousands, some always look far apart by chance.
    """
    used = np.add(expected, actual) > 0
    before, now = np.asarray(expected)[used], np.asarray(actual)[used]
    p, q = ((counts + 0.5) / (counts + 0.5).sum() for counts in (before, now))
    freedom = len(p) - 1
    # By chance alone it is chi-squared; this is its mean and two standard deviations.
    usual = freedom + 2 * (2 * freedom) ** 0.5
    once_among_all = float(chdtri(freedom, 1 / among)) if freedom else 0.0
    by_chance = max(usual, once_among_all) * (1 / before.sum() + 1 / now.sum())
    return max(0.0, float((p - q) @ np.log(p / q) - by_chance))
