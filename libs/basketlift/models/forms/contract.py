"""What every form can do."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from basketlift.models.explanations import Explanation
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array, Matrix
from basketlift.project.families import Settings

_CAUSES_TRIED = 10


@dataclass(frozen=True)
class Comparison:
    """Prepared rows beside a typical one. A cause is the columns that change together."""

    x: Matrix
    typical: Array
    causes: Array
    """For each column, the number of its cause; -1 if it is not asked about."""
    outputs: Array
    """For each row, the class whose probability is its score; else 0."""

    @property
    def count(self) -> int:
        return int(self.causes.max()) + 1

    def by_cause(self, values: Array) -> Matrix:
        """Multiplying rows with it weights their columns by `values`, and totals each cause."""
        asked = np.flatnonzero(self.causes >= 0)
        content = values[asked], (asked, self.causes[asked])
        return sparse.csr_matrix(content, shape=(len(self.causes), self.count))

    def own(self, scores: Array) -> Array:
        return scores[np.arange(len(scores)), self.outputs] if scores.ndim == 2 else scores


class Predictor:
    """A fitted learner, from the prepared matrix to scores."""

    @property
    def tuned(self) -> Settings:
        """Settings that it found for itself, such as a number of rounds."""
        return {}

    def predict(self, x: Matrix) -> Array:
        """A number or the probability of 1 for each row or, for many classes, a row of them."""
        raise NotImplementedError

    def strengths(self) -> Array | None:
        """How much it relies on each column, if it can tell."""
        return None

    def reach(self, width: int) -> Array:
        """Its strengths, or a rough stand-in for them."""
        strengths = self.strengths()
        return np.ones(width) if strengths is None else strengths

    def explain(self, features: list[Feature], classes: tuple[str, ...]) -> Explanation | None:
        return None

    def pushes(self, comparison: Comparison) -> Array:
        """By row and cause, about how much lower the score would be with typical values.

        A form that knows no shortcut scores the rows again, for each row's least typical causes.
        """
        x, typical = comparison.x, comparison.typical
        oddness = np.abs(x - typical) @ comparison.by_cause(self.reach(len(typical)))
        scores, found = comparison.own(self.predict(x)), np.zeros(oddness.shape)
        for cause in np.argsort(-oddness, axis=1, kind="stable").T[:_CAUSES_TRIED]:
            changed = np.where(comparison.causes == cause[:, None], typical, x)
            found[np.arange(len(x)), cause] = scores - comparison.own(self.predict(changed))
        return found
