"""Logistic, linear and generalised linear models."""

import warnings

import numpy as np
from scipy import linalg, sparse
from sklearn.linear_model import LogisticRegression, Ridge

from basketlift.learners.families.contract import Problem
from basketlift.learners.families.penalties import penalty_multiples, spreads_of
from basketlift.models.forms.linear import Regression
from basketlift.models.forms.links import Link
from basketlift.models.rows import Array, Matrix, dense
from basketlift.project.families import Settings

_NEWTON_WIDTH = 300


def fit_penalised(problem: Problem, settings: Settings) -> Regression:
    penalty, x = settings["penalty"], problem.x.astype(float)
    if not penalty and problem.objective != "classes":
        return fit_unpenalised(problem, "binomial" if problem.objective == "binary" else "gaussian")
    # Shrinking a column is the same as penalising it more.
    scales = penalty_multiples(problem) ** -0.5
    link, slopes, intercepts = _ridge(x @ sparse.diags(scales), problem, penalty)
    return Regression(link, slopes * scales[:, None], intercepts, spreads_of(x))


def _ridge(x: Matrix, problem: Problem, penalty: float) -> tuple[Link, Array, Array]:
    """The link, the slopes and the intercepts."""
    if problem.objective == "number":
        ridge = Ridge(penalty, random_state=0).fit(x, problem.y, problem.weights)
        return "identity", ridge.coef_[:, None], np.array([ridge.intercept_])
    is_narrow = problem.objective == "binary" and x.shape[1] <= _NEWTON_WIDTH
    solver = "newton-cholesky" if is_narrow else "lbfgs"
    fitted = LogisticRegression(C=1 / penalty if penalty else np.inf, solver=solver, max_iter=500)
    fitted.fit(x, problem.y, problem.weights)
    if problem.objective == "binary":
        return "logit", fitted.coef_.T, fitted.intercept_
    slopes, intercepts = np.zeros((x.shape[1], problem.classes)), np.full(problem.classes, -30.0)
    seen = fitted.classes_[-len(fitted.coef_) :]
    intercepts[fitted.classes_] = 0
    slopes[:, seen], intercepts[seen] = fitted.coef_.T, fitted.intercept_
    return "softmax", slopes, intercepts


def fit_glm(problem: Problem, settings: Settings) -> Regression:
    distribution, least = settings["distribution"], problem.y.min()
    if distribution != "gaussian" and (least < 0 or (least == 0 and distribution == "gamma")):
        raise ValueError(f"A {distribution} model cannot have a target of {least:g}.")
    return fit_unpenalised(problem, distribution)


def independent_columns(x: Array) -> Array:
    """The columns that are no linear combination of the others and a constant."""
    centred = (x - x.mean(0)) / np.maximum(x.std(0), 1e-12)
    _, triangle, order = linalg.qr(centred.T @ centred, pivoting=True)
    return np.sort(order[np.abs(np.diag(triangle)) > 1e-7 * abs(triangle[0, 0])])


def fit_unpenalised(
    problem: Problem, distribution: str, columns: Array | None = None
) -> Regression:
    """By maximum likelihood. Standard errors need unweighted rows, and a fit that converged."""
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    log = families.links.Log()
    family, link = {
        "binomial": (families.Binomial(), "logit"),
        "gaussian": (families.Gaussian(), "identity"),
        "poisson": (families.Poisson(), "log"),
        "gamma": (families.Gamma(log), "log"),
        "tweedie": (families.Tweedie(log, var_power=1.5), "log"),
    }[distribution]
    x = dense(problem.x).astype(float)
    used = independent_columns(x) if columns is None else columns
    design = np.column_stack([np.ones(len(x)), x[:, used]])
    with warnings.catch_warnings(action="ignore"):
        model = GLM(problem.y, design, family, var_weights=problem.weights)
        result = model.fit(maxiter=30)
        covariance = None
        if result.converged and problem.weights is None and columns is None:
            repeated = len(np.unique(problem.units)) < len(x)
            if repeated:  # One entity's examples are not independent.
                clusters = {"groups": np.unique(problem.units, return_inverse=True)[1]}
                result = model.fit(result.params, cov_type="cluster", cov_kwds=clusters)
            covariance = np.zeros((x.shape[1] + 1,) * 2)
            covariance[np.ix_(*[np.append(0, used + 1)] * 2)] = result.cov_params()
    slopes = np.zeros((x.shape[1], 1))
    slopes[used, 0] = result.params[1:]
    return Regression(link, slopes, result.params[:1], spreads_of(x), covariance)  # type: ignore[arg-type]
