"""Subset selection: columns enter and leave one at a time while the criterion improves."""

import numpy as np
from scipy import special

from basketlift.learners.families.contract import Problem
from basketlift.learners.families.regression import fit_unpenalised, independent_columns
from basketlift.models.forms.linear import Regression
from basketlift.models.rows import Array, dense
from basketlift.project.families import Settings

_TRIED = 3
"""So many of the columns that a score test ranks first are fitted in full at each step."""


def fit_stepwise(problem: Problem, settings: Settings) -> Regression:
    """For two classes Mallows' Cp is AIC. Standard errors after selection would mislead."""
    x = dense(problem.x).astype(float)
    usable = independent_columns(x)
    design = np.column_stack([np.ones(len(x)), x[:, usable]])
    weights = np.ones(len(x)) if problem.weights is None else problem.weights
    fit = _logistic if problem.objective == "binary" else _least_squares
    price = np.log(len(x)) if settings["criterion"] == "bic" else 2.0
    variance = 1.0
    if problem.objective == "number":
        variance = fit(design, problem.y, weights)[0] / max(len(x) - design.shape[1], 1) + 1e-300
    by_likelihood = problem.objective == "number" and settings["criterion"] != "cp"

    def criterion(terms: list[int]) -> float:
        misfit = fit(design[:, terms], problem.y, weights)[0] / variance
        return float(len(x) * np.log(misfit + 1e-9) if by_likelihood else misfit) + price * len(
            terms
        )

    terms = [0]
    best = criterion(terms)
    while True:
        _, residuals, curvature = fit(design[:, terms], problem.y, weights)
        entering, leaving = _promising(design, terms, residuals, curvature, problem)
        steps = [[*terms, new] for new in entering if len(terms) <= settings["max_terms"]]
        steps += [[term for term in terms if term != old] for old in leaving]
        value, step = min(((criterion(step), step) for step in steps), default=(best, terms))
        if value >= best - 1e-9:
            break
        best, terms = value, step
    distribution = "binomial" if problem.objective == "binary" else "gaussian"
    return fit_unpenalised(problem, distribution, usable[np.array(sorted(terms[1:]), int) - 1])


def _promising(
    design: Array, terms: list[int], residuals: Array, curvature: Array, problem: Problem
) -> tuple[list[int], list[int]]:
    """The columns most worth adding, by score test, and dropping, by Wald test."""
    inside = design[:, terms]
    inverse = np.linalg.pinv(inside.T @ (inside * curvature[:, None]))
    overlap = (inside * curvature[:, None]).T @ design
    news = curvature @ design**2 - np.einsum("ij,ij->j", overlap, inverse @ overlap)
    gain = (residuals @ design) ** 2 / np.maximum(news, 1e-9)
    weights = np.ones(len(design)) if problem.weights is None else problem.weights
    slopes = _solve(inside, problem.y, weights, logistic=problem.objective == "binary")
    loss = slopes[1:] ** 2 / np.maximum(np.diag(inverse)[1:], 1e-300)
    entering = [int(column) for column in np.argsort(-gain, kind="stable") if column not in terms]
    return entering[:_TRIED], [terms[at + 1] for at in np.argsort(loss, kind="stable")[:_TRIED]]


def _solve(x: Array, y: Array, weights: Array, *, logistic: bool) -> Array:
    slopes = np.zeros(x.shape[1])
    for _ in range(15 if logistic else 1):
        mean = special.expit(x @ slopes) if logistic else x @ slopes
        curvature = weights * (mean * (1 - mean) if logistic else 1)
        step = np.linalg.lstsq(x.T @ (x * curvature[:, None]), x.T @ (weights * (y - mean)))[0]
        slopes += step
        if np.abs(step).max() < 1e-6:
            break
    return slopes


def _least_squares(x: Array, y: Array, weights: Array) -> tuple[float, Array, Array]:
    """The sum of squares, the weighted residuals, and each row's curvature."""
    errors = y - x @ _solve(x, y, weights, logistic=False)
    return float(weights @ errors**2), weights * errors, weights


def _logistic(x: Array, y: Array, weights: Array) -> tuple[float, Array, Array]:
    """Likewise, with the deviance."""
    margins = x @ _solve(x, y, weights, logistic=True)
    mean = special.expit(margins)
    return (
        float(2 * weights @ (np.logaddexp(0, margins) - y * margins)),
        weights * (y - mean),
        weights * mean * (1 - mean),
    )
