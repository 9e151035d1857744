"""Gives a heavily penalised logistic regression back the spread of its probabilities.

Such a model may rank best, yet its log odds hardly leave the base rate, and how far they do grows
with its rows. A calibration that is fitted to the folds' models would then not suit the last one.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

from basketlift.learners.families.contract import Problem
from basketlift.learners.families.penalties import penalty_multiples
from basketlift.models.forms.linear import Regression
from basketlift.models.rows import Array
from basketlift.project.families import Settings

_HEAVY_PENALTY = 10
_MOST_LEVERAGE = 0.9


def is_shrunk(family: str, settings: Settings) -> bool:
    """Whether a penalty draws the probabilities well towards the mean."""
    return family == "logistic" and settings["penalty"] >= _HEAVY_PENALTY


def stretched(fitted: Regression, problem: Problem, penalty: float) -> Regression:
    """The same ranking, with log odds that suit rows which the model has not seen."""
    unseen = _left_out_margins(fitted, problem, penalty * penalty_multiples(problem))
    centre, spread = unseen.mean(), unseen.std()
    if not spread > 0:
        return fitted
    line = LogisticRegression().fit(
        ((unseen - centre) / spread)[:, None], problem.y, problem.weights
    )
    slope = float(line.coef_[0, 0] / spread)
    if slope <= 1:
        return fitted
    intercepts = (fitted.intercepts - centre) * slope + line.intercept_
    return replace(fitted, slopes=fitted.slopes * slope, intercepts=intercepts)


def _left_out_margins(fitted: Regression, problem: Problem, penalties: Array) -> Array:
    """Each row's log odds had it been left out, by one Newton step (Rad and Maleki 2020).

    The columns are taken for uncorrelated, which errs towards stretching too little.
    """
    x, weights = problem.x, 1.0 if problem.weights is None else problem.weights
    margins = np.asarray(x @ fitted.slopes).ravel() + fitted.intercepts[0]
    chances = special.expit(margins)
    curvature = weights * chances * (1 - chances)
    squares = x.multiply(x) if sparse.issparse(x) else x**2
    means = curvature @ x / curvature.sum()
    inverse = 1 / (np.maximum(curvature @ squares - curvature.sum() * means**2, 0) + penalties)
    reach = squares @ inverse - 2 * (x @ (means * inverse)) + means**2 @ inverse
    leverage = np.minimum(curvature * reach, _MOST_LEVERAGE)
    return np.asarray(margins - reach * weights * (problem.y - chances) / (1 - leverage))
