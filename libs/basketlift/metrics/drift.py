"""Drift as the population stability index: an effect size, which more rows do not inflate."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

_RANGES, _LEVELS = 10, 20


class Histogram(BaseModel):
    """Counts by range or level. The last two bins are for other levels, and for missing values."""

    edges: list[float] = []
    levels: list[str] | None = None
    counts: list[int] = []

    @classmethod
    def of(cls, values: Any) -> "Histogram":
        if isinstance(values, pd.Categorical):
            common = (
                pd.Series(values)
                .astype(object)
                .value_counts()
                .sort_index()
                .sort_values(ascending=False, kind="stable")
            )
            shape = cls(levels=list(common.index[:_LEVELS]))
        else:
            known = values[~np.isnan(values)]
            shares = np.linspace(0, 1, _RANGES + 1)[1:-1]
            shape = cls(
                edges=np.unique(np.quantile(known, shares, method="lower")).tolist()
                if len(known)
                else []
            )
        return shape.model_copy(update={"counts": shape.count(values).tolist()})

    def count(self, values: Any) -> NDArray[np.int64]:
        """Other values' counts in the same bins."""
        if self.levels is None:
            bins, size = np.searchsorted(self.edges, values), len(self.edges) + 2
        else:
            found = pd.Index(self.levels).get_indexer(np.asarray(values, object))
            bins, size = np.where(found < 0, len(self.levels), found), len(self.levels) + 2
        return np.bincount(np.where(pd.isna(values), size - 1, bins), minlength=size)


def stability_index(expected: Any, actual: Any) -> float:
    """The PSI of two sets of counts, less what two samples of one population would show."""
    used = np.add(expected, actual) > 0
    before, now = np.asarray(expected)[used], np.asarray(actual)[used]
    p, q = ((counts + 0.5) / (counts + 0.5).sum() for counts in (before, now))
    freedom = len(p) - 1
    # By chance alone it is chi-squared; this is its mean and two standard deviations.
    by_chance = (freedom + 2 * (2 * freedom) ** 0.5) * (1 / before.sum() + 1 / now.sum())
    return max(0.0, float((p - q) @ np.log(p / q) - by_chance))
