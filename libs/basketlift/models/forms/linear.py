"""Linear terms under a link."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import special

from basketlift.models.arrays import Stored
from basketlift.models.explanations import RegressionExplanation, Term
from basketlift.models.forms.contract import Comparison, Predictor
from basketlift.models.forms.links import Link, gradients, scores_of
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array, Matrix, dense

_SHOWN = 40


@dataclass(frozen=True)
class _Terms(Predictor):
    link: Link
    slopes: Stored
    """A row for each column of the matrix, and a column for each output."""
    intercepts: Stored
    """That of a class which training never saw may be minus infinity."""

    def predict(self, x: Matrix) -> Array:
        return scores_of(np.asarray(x @ self.slopes) + self.intercepts, self.link)

    def pushes(self, comparison: Comparison) -> Array:
        rates = gradients(self.predict(comparison.x), self.link, comparison.outputs)
        found = np.zeros((len(rates), comparison.count))
        for slopes, rate in zip(self.slopes.T, rates.T, strict=True):
            terms = comparison.by_cause(slopes)
            found += rate[:, None] * (dense(comparison.x @ terms) - comparison.typical @ terms)
        return found


@dataclass(frozen=True)
class Linear(_Terms):
    binarised: bool = False
    """Whether a column counts as 1 where it is positive, and else as 0."""
    form: Literal["linear"] = field(default="linear", kw_only=True)

    def predict(self, x: Matrix) -> Array:
        return super().predict((x > 0).astype(float) if self.binarised else x)

    def reach(self, width: int) -> Array:
        return np.asarray(np.abs(self.slopes).mean(1))


@dataclass(frozen=True)
class Regression(_Terms):
    """Terms that are worth reading."""

    spreads: Stored
    """Each column's standard deviation in training."""
    covariance: Stored | None = None
    """Of the intercept and the slopes, where standard errors are valid."""
    form: Literal["regression"] = field(default="regression", kw_only=True)

    def strengths(self) -> Array:
        return np.asarray(np.abs(self.slopes).mean(1) * self.spreads)

    def explain(
        self, features: list[Feature], classes: tuple[str, ...]
    ) -> RegressionExplanation | None:
        """The strongest terms, per unit of the input rather than of its scaled form."""
        if self.link == "softmax":
            return None
        spreads = np.array([feature.spread for feature in features])
        centres = np.array([feature.centre for feature in features])
        to_intercept = np.append(1.0, -centres / spreads)
        intercept = to_intercept @ np.append(self.intercepts, self.slopes[:, 0])
        values = np.append(intercept, self.slopes[:, 0] / spreads)
        errors = np.full(len(values), np.nan)
        if self.covariance is not None:
            variances = np.diag(self.covariance)[1:] / spreads**2
            errors = np.sqrt(np.append(to_intercept @ self.covariance @ to_intercept, variances))
        strongest = np.argsort(-self.strengths(), kind="stable")[:_SHOWN] + 1
        titles = ["(intercept)", *(feature.title for feature in features)]
        shown = [0, *strongest[values[strongest] != 0]]
        return RegressionExplanation(
            terms=[self._term(titles[at], values[at], errors[at]) for at in shown],
            link=self.link,
            term_count=int(np.count_nonzero(values[1:])),
        )

    def _term(self, title: str, coefficient: float, error: float) -> Term:
        has_error = np.isfinite(error)
        return Term(
            term=title,
            coefficient=coefficient,
            ratio=None if self.link == "identity" else np.exp(min(coefficient, 50)),
            standard_error=error if has_error else None,
            p_value=2 * special.ndtr(-abs(coefficient / error)) if has_error else None,
        )
