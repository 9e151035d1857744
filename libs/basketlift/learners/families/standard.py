"""Families that scikit-learn fits."""

from typing import Any

import numpy as np
from sklearn import ensemble, neighbors, neural_network, tree
from sklearn.cluster import MiniBatchKMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from basketlift.learners.families.contract import Problem
from basketlift.models.forms import Form
from basketlift.project.families import Settings

_ROWS_TO_STOP_EARLY = 2000
_TREE_COLUMNS, _POINTS_IN_A_BOX = 15, 30


def fitted(estimator: Any, problem: Problem) -> Any:
    """A learner that takes no weights gets rows drawn in proportion to them."""
    if problem.weights is not None and has_fit_parameter(estimator, "sample_weight"):
        return estimator.fit(problem.x, problem.y, sample_weight=problem.weights)
    problem = _unweighted(problem)
    return estimator.fit(problem.x, problem.y)


def _unweighted(problem: Problem) -> Problem:
    if problem.weights is None:
        return problem
    shares = problem.weights / problem.weights.sum()
    random = np.random.default_rng(problem.seed)
    return problem.take(random.choice(len(shares), len(shares), p=shares))


def of_task(problem: Problem, module: Any, name: str) -> Any:
    return getattr(module, name + ("Regressor" if problem.objective == "number" else "Classifier"))


def fit_adaboost(problem: Problem, settings: Settings) -> Form:
    stump = of_task(problem, tree, "DecisionTree")(max_depth=settings["max_depth"])
    boosted = of_task(problem, ensemble, "AdaBoost")(
        stump,
        n_estimators=settings["trees"],
        learning_rate=settings["learning_rate"],
        random_state=problem.seed,
    )
    return problem.converter.adaboost(fitted(boosted, problem))


def fit_discriminant(problem: Problem, settings: Settings) -> Form:
    analysis = LinearDiscriminantAnalysis("lsqr", settings["shrinkage"])
    return problem.converter.linear(fitted(analysis, problem))


def fit_naive_bayes(problem: Problem, settings: Settings) -> Form:
    return problem.converter.naive_bayes(fitted(BernoulliNB(alpha=settings["smoothing"]), problem))


def fit_neighbours(problem: Problem, settings: Settings) -> Form:
    """A tree pays only in few dimensions, and where most rows can be passed over."""
    problem = _unweighted(problem)
    count, (rows, columns) = min(settings["k"], len(problem.y)), problem.x.shape
    is_worth_a_tree = columns <= _TREE_COLUMNS and count < rows // 2
    boxes = neighbors.KDTree(problem.x, _POINTS_IN_A_BOX) if is_worth_a_tree else None
    return problem.converter.neighbours(problem.x, problem.y, count, boxes)


def fit_neural(problem: Problem, settings: Settings) -> Form:
    is_large = len(problem.y) >= _ROWS_TO_STOP_EARLY
    network = of_task(problem, neural_network, "MLP")(
        hidden_layer_sizes=(settings["units"],) * settings["layers"],
        alpha=settings["penalty"],
        learning_rate_init=0.003,
        # Its early stopping watches accuracy, which says nothing where one class is rare.
        early_stopping=is_large and problem.objective == "number",
        max_iter=40 if is_large else 200,
        random_state=problem.seed,
    )
    if problem.objective == "number":
        network = TransformedTargetRegressor(network, transformer=StandardScaler())
    return problem.converter.network(fitted(network, problem))


def fit_radial_basis(problem: Problem, settings: Settings) -> Form:
    """Gaussian bumps around k-means centres, as wide as rows typically are from a centre."""
    centres = (
        MiniBatchKMeans(min(settings["units"], len(problem.y)), random_state=problem.seed)
        .fit(problem.x)
        .cluster_centers_
    )
    width = float(np.median(euclidean_distances(problem.x[:2000], centres, squared=True))) or 1.0
    bumps = FunctionTransformer(
        rbf_kernel, kw_args={"Y": centres.astype(float), "gamma": 1 / width}
    )
    output = (
        Ridge(settings["penalty"])
        if problem.objective == "number"
        else LogisticRegression(C=1 / settings["penalty"], max_iter=300)
    )
    return problem.converter.radial_basis(fitted(make_pipeline(bumps, output), problem))
