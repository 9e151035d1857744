"""Random forests and bagged trees."""

import numpy as np
from scipy import sparse
from sklearn import ensemble

from basketlift.learners.families.binned_trees import BinnedColumns, Limits, grow_tree
from basketlift.learners.families.contract import Problem
from basketlift.learners.families.standard import fitted, of_task
from basketlift.models.forms.trees import Nodes, Trees
from basketlift.models.inputs import Objective
from basketlift.project.families import Settings

# These bound a tree's time and size, however many rows there are.
_ROWS_PER_TREE, _LEAVES_PER_TREE = 50_000, 4096
_MANY_COLUMNS = 100


def _trees(problem: Problem, settings: Settings, rows: int, columns: int) -> Trees:
    most = min(rows // settings["min_leaf"], 2 ** settings["max_depth"])
    leaves = _LEAVES_PER_TREE if most > 2 * _LEAVES_PER_TREE else max(most, 2)
    limits = Limits(
        min(columns, problem.x.shape[1]), settings["min_leaf"], settings["max_depth"], leaves
    )
    grow = _sparse_trees if sparse.issparse(problem.x) else _binned_trees
    return grow(problem, settings["trees"], rows, limits)


def _binned_trees(problem: Problem, count: int, rows: int, limits: Limits) -> Trees:
    """The columns are binned once for all trees."""
    binned, random = BinnedColumns.of(problem.x), np.random.default_rng(problem.seed)
    shares = None if problem.weights is None else problem.weights / problem.weights.sum()
    classes = problem.classes if problem.objective == "classes" else None
    gains, parts = np.zeros(problem.x.shape[1]), []
    for _ in range(count):
        drawn = random.choice(len(problem.y), rows, p=shares)
        seed = int(random.integers(2**31))
        parts.append(grow_tree(binned, problem.y, classes, drawn, limits, seed, gains))
    return Trees(Nodes.joined(parts), divisor=count, gains=gains / (gains.sum() or 1.0))


def _sparse_trees(problem: Problem, count: int, rows: int, limits: Limits) -> Trees:
    """By scikit-learn, for a matrix that is too large to have a bin for every cell."""
    forest = of_task(problem, ensemble, "RandomForest")(
        count,
        max_depth=limits.depth,
        min_samples_leaf=limits.min_leaf,
        max_features=limits.columns,
        max_samples=rows if rows < len(problem.y) else None,
        max_leaf_nodes=limits.leaves,
        random_state=problem.seed,
    )
    return problem.converter.forest(fitted(forest, problem))


def forest_draws(rows: int, columns: int, objective: Objective) -> tuple[int, int]:
    """The rows that a tree sees, and the columns that a split does.

    Among many columns few are useful, so splits see more of them, and trees fewer rows to pay.
    """
    if columns > _MANY_COLUMNS:
        return min(max(rows // 3, min(rows, 2000)), _ROWS_PER_TREE), round(2 * columns**0.5)
    usual = max(1, int(columns / 3 if objective == "number" else columns**0.5))
    return min(rows, _ROWS_PER_TREE), usual


def fit_forest(problem: Problem, settings: Settings) -> Trees:
    rows, columns = problem.x.shape
    return _trees(problem, settings, *forest_draws(rows, columns, problem.objective))


def fit_bagging(problem: Problem, settings: Settings) -> Trees:
    """A forest whose every split may use every column."""
    return _trees(problem, settings, min(len(problem.y), _ROWS_PER_TREE), problem.x.shape[1])
