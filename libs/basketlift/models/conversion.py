"""Forms from the numbers in fitted scikit-learn estimators.

Only attributes are read, so the estimator may be a live one or what a format-1 pickle held of it.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from basketlift.models.explanations import PruningStep
from basketlift.models.forms.cart import Cart
from basketlift.models.forms.linear import Linear
from basketlift.models.forms.links import Link
from basketlift.models.forms.neighbours import KdTree, Neighbours
from basketlift.models.forms.networks import Network, RadialBasis
from basketlift.models.forms.trees import Nodes, Trees
from basketlift.models.inputs import Objective
from basketlift.models.rows import Array

Estimator = Any
LINKS: dict[Objective, Link] = {"binary": "logit", "classes": "softmax", "number": "identity"}


class Converter:
    """A rare class may have been absent from the training rows. It gets a probability of 0."""

    def __init__(self, objective: Objective, classes: int) -> None:
        self.objective, self.classes = objective, classes

    def cart(self, tree: Estimator, pruning: list[PruningStep]) -> Cart:
        nodes = tree_nodes(tree, self._means(tree.tree_.value[:, 0], tree))
        examples = np.array(tree.tree_.n_node_samples)
        return Cart(nodes, gains=tree.feature_importances_, examples=examples, pruning=pruning)

    def forest(self, forest: Estimator) -> Trees:
        trees = forest.estimators_
        parts = [tree_nodes(tree, self._means(tree.tree_.value[:, 0], forest)) for tree in trees]
        return Trees(Nodes.joined(parts), divisor=len(trees), gains=forest.feature_importances_)

    def adaboost(self, boosted: Estimator) -> Trees:
        trees, gains = boosted.estimators_, boosted.feature_importances_
        weights = boosted.estimator_weights_[: len(trees)]
        if self.objective == "number":
            parts = [tree_nodes(tree, tree.tree_.value[:, 0]) for tree in trees]
            return Trees(Nodes.joined(parts, apart=True), median_weights=weights, gains=gains)
        seen, parts = boosted.classes_, []
        rivals = max(len(seen) - 1, 1)
        for tree, weight in zip(trees, weights, strict=True):
            is_chosen = tree.tree_.value[:, 0].argmax(1)[:, None] == np.arange(len(seen))
            votes = np.where(is_chosen, weight, -weight / rivals)
            parts.append(tree_nodes(tree, self._margins(votes, seen, 0)))
        intercepts = self._margins(np.zeros((1, len(seen))), seen, -np.inf)[0]
        divisor = float(weights.sum() * rivals)
        return Trees(Nodes.joined(parts), LINKS[self.objective], divisor, intercepts, gains=gains)

    def linear(self, fitted: Estimator) -> Linear:
        slopes = np.atleast_2d(fitted.coef_).T
        return self._output(slopes, np.atleast_1d(fitted.intercept_), fitted)

    def naive_bayes(self, fitted: Estimator) -> Linear:
        if_absent = np.log(1 - np.exp(fitted.feature_log_prob_))
        slopes = (fitted.feature_log_prob_ - if_absent).T
        intercepts = fitted.class_log_prior_ + if_absent.sum(1)
        return replace(self._output(slopes, intercepts, fitted), binarised=True)

    def network(self, fitted: Estimator) -> Network:
        scale = None
        if self.objective == "number":
            scale = float(fitted.transformer_.mean_[0]), float(fitted.transformer_.scale_[0])
            fitted = fitted.regressor_
        output = self._output(fitted.coefs_[-1], fitted.intercepts_[-1], fitted)
        return Network(fitted.coefs_[:-1], fitted.intercepts_[:-1], output, scale)

    def radial_basis(self, pipeline: Estimator) -> RadialBasis:
        (_, bumps), (_, output) = pipeline.steps
        return RadialBasis(bumps.kw_args["Y"], bumps.kw_args["gamma"], self.linear(output))

    def neighbours(
        self, points: Array, labels: Array, count: int, tree: Estimator | None
    ) -> Neighbours:
        if self.objective == "classes":
            labels = labels[:, None] == np.arange(self.classes)
        if tree is None:
            return Neighbours(points, labels, count)
        _, order, boxes, (lows, highs) = tree.get_arrays()
        spans = np.column_stack([boxes["idx_start"], boxes["idx_end"]])
        boxed = KdTree(np.array(order), spans, np.array(lows), np.array(highs))
        return Neighbours(np.array(points, order="C"), labels, count, boxed)

    def _output(self, slopes: Array, intercepts: Array, fitted: Estimator) -> Linear:
        if self.objective != "number":
            slopes = self._margins(slopes, fitted.classes_, 0)
            intercepts = self._margins(intercepts[None], fitted.classes_, -np.inf)[0]
        return Linear(LINKS[self.objective], slopes, intercepts)

    def _margins(self, values: Array, seen: Array, absent: float) -> Array:
        """From a column for each class `seen` or, where they are two, perhaps for the second."""
        if len(seen) == values.shape[1] == self.classes and self.objective == "classes":
            return values
        margins = np.full((len(values), self.classes), absent, values.dtype)
        margins[:, seen] = 0
        margins[:, seen[-values.shape[1] :]] = values
        return margins[:, 1:] - margins[:, :1] if self.objective == "binary" else margins

    def _means(self, values: Array, fitted: Estimator) -> Array:
        """Each node's mean, its share of ones, or its share of each class."""
        if self.objective == "number":
            return values
        shares = np.zeros((len(values), self.classes))
        shares[:, fitted.classes_] = values
        return shares[:, 1:] if self.objective == "binary" else shares


def tree_nodes(tree: Estimator, values: Array) -> Nodes:
    found = tree.tree_
    children = np.column_stack([found.children_left, found.children_right])
    return Nodes.of(found.feature, found.threshold, found.missing_go_to_left, children, values)


def histogram_booster(booster: Estimator) -> Trees:
    """scikit-learn has no public way to the trees of a HistGradientBoostingRegressor."""
    parts = [
        Nodes.of(
            np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
            nodes["num_threshold"],
            nodes["missing_go_to_left"],
            np.column_stack([nodes["left"], nodes["right"]]),
            nodes["value"][:, None],
        )
        for nodes in (tree.nodes for (tree,) in booster._predictors)
    ]
    return Trees(Nodes.joined(parts), intercepts=booster._baseline_prediction.ravel())
