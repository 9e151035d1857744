"""Each treatment's gain over the control, as a weighted sum of other forms' predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from scipy import sparse

from basketlift.models.arrays import Stored
from basketlift.models.explanations import Explanation
from basketlift.models.forms.contract import Comparison, Predictor
from basketlift.models.forms.plain import PlainForm
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array, Matrix
from basketlift.project.families import Settings


@dataclass(frozen=True)
class Gains(Predictor):
    parts: list[PlainForm]
    flags: Stored
    """Each part predicts once for each of these rows, with it appended to the prepared columns.

    A single model of all arms is told the arm so. For other parts there is one empty row.
    """
    weights: Stored
    """By part, row of flags and treatment."""
    intercepts: Stored
    is_direct: bool = False
    """Whether each part predicts a gain itself, rather than an outcome."""
    form: Literal["gains"] = field(default="gains", kw_only=True)

    @classmethod
    def mean_of(cls, several: Sequence[Self]) -> Self:
        """They must come from the same learner."""
        return replace(
            several[0],
            parts=[part for each in several for part in each.parts],
            weights=np.concatenate([each.weights for each in several]) / len(several),
            intercepts=np.mean([each.intercepts for each in several], axis=0),
        )

    @property
    def tuned(self) -> Settings:
        return self.parts[0].tuned if len(self.parts) == 1 else {}

    def predict(self, x: Matrix) -> Array:
        gains = np.tile(self.intercepts, (x.shape[0], 1))
        for part, flags, weights in self._terms():
            gains += part.predict(with_flags(x, flags))[:, None] * weights
        return gains

    def strengths(self) -> Array | None:
        own = [each for part in self.parts if (each := part.strengths()) is not None]
        if not own:
            return None
        return np.asarray(np.sum(own, axis=0)[: len(own[0]) - self.flags.shape[1]])

    def explain(self, features: list[Feature], classes: tuple[str, ...]) -> Explanation | None:
        is_one = self.is_direct and len(self.parts) == 1
        return self.parts[0].explain(features, classes) if is_one else None

    def pushes(self, comparison: Comparison) -> Array:
        outputs = comparison.outputs
        found = np.zeros((len(outputs), comparison.count))
        for part, flags, weights in self._terms():
            flagged = Comparison(
                with_flags(comparison.x, flags),
                np.append(comparison.typical, flags),
                np.append(comparison.causes, np.full(len(flags), -1)),
                np.zeros_like(outputs),
            )
            found += weights[outputs, None] * part.pushes(flagged)
        return found

    def _terms(self) -> Iterator[tuple[Predictor, Array, Array]]:
        for part, by_flags in zip(self.parts, self.weights, strict=True):
            for flags, weights in zip(self.flags, by_flags, strict=True):
                yield part, flags, weights


def with_flags(x: Matrix, flags: Array) -> Matrix:
    """The matrix with further columns: a row of them for each row, or one for all."""
    if not flags.shape[-1]:
        return x
    columns = np.broadcast_to(flags.astype(x.dtype), (x.shape[0], flags.shape[-1]))
    if sparse.issparse(x):
        return sparse.hstack([x, sparse.csr_matrix(columns)], "csr")
    return np.hstack([x, columns])
