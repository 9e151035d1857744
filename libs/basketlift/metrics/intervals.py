"""Intervals for rare outcomes, where resampling a few responses shows too little doubt."""

import numpy as np

Z_95 = 1.959964
_AUCS = np.linspace(0, 1, 10_001)


def wilson(hits: float, trials: float) -> tuple[float, float]:
    """For a proportion (Wilson 1927)."""
    if not trials:
        return 0.0, 1.0
    centre, weight = hits + Z_95**2 / 2, trials + Z_95**2
    margin = Z_95 * max(hits * (1 - hits / trials) + Z_95**2 / 4, 0) ** 0.5
    return (centre - margin) / weight, (centre + margin) / weight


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
