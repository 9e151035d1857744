"""CART: grown by scikit-learn, and pruned by weakest links to the size that validates best."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from basketlift.learners.families.contract import Problem
from basketlift.models.explanations import PruningStep
from basketlift.models.forms.cart import Cart
from basketlift.models.rows import Array
from basketlift.project.families import Settings

MAX_LEAVES = 1024
_HELD_OUT = 0.3
_LEAF = -1


def fit_cart(problem: Problem, settings: Settings) -> Cart:
    """The price of a leaf is chosen on held-out entities. The tree is then grown on all rows."""
    parts = problem.held_out(_HELD_OUT) if settings["prune"] != "none" else None
    pruning = pruning_sequence(_grown(parts[0], settings, 0.0), parts[1]) if parts else []
    price = 0.0
    if pruning:
        least = min(reversed(pruning), key=lambda step: step.validation_error)
        slack = least.standard_error if settings["prune"] == "one_se" else 0
        errors = np.array([step.validation_error for step in pruning])
        smallest = np.flatnonzero(errors <= least.validation_error + slack)[-1]
        chosen = pruning[smallest] = pruning[smallest].model_copy(update={"chosen": True})
        later = [step.price for step in pruning if step.price > chosen.price]
        price = (chosen.price * min(later, default=4 * chosen.price)) ** 0.5
    return problem.converter.cart(_grown(problem, settings, price), pruning)


def _grown(problem: Problem, settings: Settings, price: float) -> Any:
    tree = (DecisionTreeRegressor if problem.objective == "number" else DecisionTreeClassifier)(
        max_depth=settings["max_depth"],
        min_samples_leaf=settings["min_leaf"],
        max_leaf_nodes=MAX_LEAVES,
        ccp_alpha=price,
        random_state=problem.seed,
    )
    return tree.fit(problem.x, problem.y, problem.weights)


def _values(tree: Any, classes: int) -> Array:
    """Each node's mean, or its share of each class."""
    values = tree.tree_.value[:, 0]
    if not hasattr(tree, "classes_"):
        return np.asarray(values)
    shares = np.zeros((len(values), classes))
    shares[:, tree.classes_] = values
    return shares


def pruning_sequence(tree: Any, check: Problem) -> list[PruningStep]:
    """From the full tree to its root. Errors are mean squares; for classes, Brier's score."""
    nodes = tree.tree_
    left, right = nodes.children_left, nodes.children_right
    training = nodes.impurity * nodes.weighted_n_node_samples / nodes.weighted_n_node_samples[0]
    # For each node as a leaf: 1, its training error, its held-out errors and their squares.
    as_leaf = np.column_stack([np.ones(nodes.node_count), training, *_held_out_errors(tree, check)])
    below, parent = as_leaf.copy(), np.full(nodes.node_count, _LEAF)
    for at in np.flatnonzero(left != _LEAF)[::-1]:
        below[at], parent[[left[at], right[at]]] = below[left[at]] + below[right[at]], at
    is_split, price, steps = left != _LEAF, 0.0, []
    while True:
        leaves, error, held_out, squares = below[0]
        spread = (max(squares - held_out**2, 0) / len(check.y)) ** 0.5
        steps.append(
            PruningStep(
                leaves=round(leaves),
                price=price,
                training_error=error,
                validation_error=held_out,
                standard_error=spread,
            )
        )
        if not is_split[0]:
            return steps
        prices = np.where(
            is_split, (training - below[:, 1]) / np.maximum(below[:, 0] - 1, 1), np.inf
        )
        weakest = int(prices.argmin())
        price, change, at = max(price, prices[weakest]), as_leaf[weakest] - below[weakest], weakest
        while at != _LEAF:
            below[at] += change
            at = parent[at]
        cut = [weakest]
        while cut:
            if is_split[at := cut.pop()]:
                is_split[at] = False
                cut += [left[at], right[at]]


def _held_out_errors(tree: Any, check: Problem) -> list[Array]:
    values = _values(tree, check.classes)
    rows, passed = tree.decision_path(check.x).nonzero()
    if check.objective == "number":
        errors = (values[passed, 0] - check.y[rows]) ** 2
    else:
        errors = (values**2).sum(1)[passed] - 2 * values[passed, check.y[rows]] + 1
    weights = np.ones(len(check.y)) if check.weights is None else check.weights
    return [
        np.bincount(passed, weights[rows] * errors**power, len(values)) / weights.sum()
        for power in (1, 2)
    ]
