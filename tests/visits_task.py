"""A task that the product does not have."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import mean_poisson_deviance

from basketlift.tasks.number import Number


class Visits(Number):
    name, words = "visits", "a count"
    families = ("linear",)
    metrics = (*Number.metrics, "deviance")
    headline = ("deviance",)

    @classmethod
    def of_column(cls, column):
        return cls() if all(value.isdigit() for value in column.values) else None

    def measure(self, outcomes, name, weights=None):
        if name != "deviance":
            return super().measure(outcomes, name, weights)
        positive = replace(outcomes, scores=np.maximum(outcomes.scores, 0.01))
        return mean_poisson_deviance(positive.labels, positive.scores)
