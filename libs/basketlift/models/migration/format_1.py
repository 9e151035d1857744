"""Format 1 was a pickle of our classes and scikit-learn's. Its numbers become today's forms."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from basketlift.models.calibration import Calibration
from basketlift.models.card import Card
from basketlift.models.conversion import LINKS, Converter
from basketlift.models.explanations import PruningStep
from basketlift.models.forms import Form
from basketlift.models.forms.linear import Regression
from basketlift.models.forms.multiway import Branch, MultiwayTree, Split
from basketlift.models.forms.trees import Pooled, Trees
from basketlift.models.lightgbm_text import read_trees
from basketlift.models.migration.preparation import preparer_of
from basketlift.models.migration.unpickling import unpickled
from basketlift.models.model import Member, Model
from basketlift.models.rows import Array

Old = Any


def read_format_1(folder: Path, card: Card) -> Model:
    return Model([_member(old, card) for old in unpickled(folder / "model.pickle").members])


def _member(old: Old, card: Card) -> Member:
    line = old.calibration
    calibration = line and Calibration(float(line.slope), float(line.offset))
    preparer, predictor = preparer_of(old.preparer, card), _form(old.predictor, old.family)
    return Member(old.family, preparer, predictor, old.emphasis, calibration)


def _form(old: Old, family: str) -> Form:
    match type(old).__name__:
        case "Coefficients":
            return Regression(old.link, old.slopes, old.intercepts, old.spreads, old.covariance)
        case "MultiwayTree":
            return MultiwayTree(_branch(old.root), old.many)
        case "Pooled":
            return Pooled([_trees(member) for member in old.members])
        case "Cart":
            pruning = [PruningStep(**step) for step in old.pruning]
            return Converter(old.task, old.classes).cart(_with_importances(old.fitted), pruning)
        case "Estimator" if family not in ("forest", "bagging"):
            return _estimator(old.fitted, family, Converter(old.task, old.classes))
    return _trees(old)


def _trees(old: Old) -> Trees:
    match type(old).__name__:
        case "Estimator":
            return Converter(old.task, old.classes).forest(_with_importances(old.fitted))
        case "Imitation":
            return Trees.side_by_side([_trees(each) for each in old.margins], LINKS[old.task])
        case "Shares":
            return replace(read_trees(old.fitted._handle), link="share")
    return read_trees(old.fitted._handle)


def _estimator(fitted: Old, family: str, convert: Converter) -> Form:
    if family == "knn":
        labels = fitted.classes_[fitted._y] if hasattr(fitted, "classes_") else fitted._y
        tree = fitted._tree and SimpleNamespace(get_arrays=lambda: fitted._tree.state[:4])
        return convert.neighbours(fitted._fit_X, labels, fitted.n_neighbors, tree)
    if family == "adaboost":
        return convert.adaboost(_with_importances(fitted))
    conversions: dict[str, Callable[[Old], Form]] = {
        "discriminant": convert.linear,
        "naive_bayes": convert.naive_bayes,
        "neural": convert.network,
        "rbf": convert.radial_basis,
    }
    return conversions[family](fitted)


def _with_importances(fitted: Old) -> Old:
    """scikit-learn works them out when asked, so no pickle holds them."""
    trees = getattr(fitted, "estimators_", [fitted])
    weights = getattr(fitted, "estimator_weights_", np.ones(len(trees)))[: len(trees)]
    shares = [_importances(tree.tree_, fitted.n_features_in_) for tree in trees]
    fitted.feature_importances_ = np.average(shares, axis=0, weights=weights)
    return fitted


def _importances(tree: Old, width: int) -> Array:
    """Each column's share of the fall in impurity."""
    impurity, splits = tree.impurity * tree.weighted_n_node_samples, tree.feature >= 0
    falls = impurity - impurity[tree.children_left] - impurity[tree.children_right]
    totals = np.bincount(tree.feature[splits], falls[splits], width)
    return totals / (totals.sum() or 1)


def _branch(old: Old) -> Branch:
    split = None
    if old.split:
        column, groups, logworth = old.split.arguments
        split = Split(column, groups, logworth)
    return Branch(old.examples, old.value.tolist(), split, list(map(_branch, old.children)))
