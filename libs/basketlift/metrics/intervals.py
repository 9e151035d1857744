"""Intervals for rare outcomes, where resampling a few responses shows too little doubt."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959964
_AUCS = np.linspace(0, 1, 10_001)
Z_ONE_SIDED = 1.6448536269514722
Z_AMONG_MANY = 4.0
"""For a bound that the luckiest of many candidates would not pass."""


def wilson(hits: float, trials: float) -> tuple[float, float]:
    """For a proportion (Wilson 1927)."""
    if not trials:
        return 0.0, 1.0
    centre, weight = hits + Z_95**2 / 2, trials + Z_95**2
    margin = Z_95 * max(hits * (1 - hits / trials) + Z_95**2 / 4, 0) ** 0.5
    return (centre - margin) / weight, (centre + margin) / weight


def wilson_lower(
    shares: NDArray[Any], trials: NDArray[Any], z: float = Z_ONE_SIDED
) -> NDArray[Any]:
    """The lower bound alone, for many shares at once."""
    margin = z * (shares * (1 - shares) / trials + z**2 / (4 * trials**2)) ** 0.5
    return (shares + z**2 / (2 * trials) - margin) / (1 + z**2 / trials)


def auc_interval(auc: float, positives: float, negatives: float) -> tuple[float, float]:
    """The true AUCs under which this one would be no surprise (Newcombe 2006, method 5)."""
    if not min(positives, negatives):
        return np.nan, np.nan
    others, true = (positives + negatives) / 2 - 1, _AUCS
    spread = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * spread / (positives * negatives)
    plausible = np.append(true[(auc - true) ** 2 <= Z_95**2 * variance], auc)
    return float(plausible.min()), float(plausible.max())


def widest(*intervals: tuple[float | None, float | None]) -> tuple[float, float]:
    """Resampling knows that an entity's examples go together, and a formula that they are few."""
    lows, highs = np.array(intervals, float).T
    return float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))
