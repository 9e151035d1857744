"""Random forests and bagged trees."""

from dataclasses import replace

import lightgbm
import numpy as np
from sklearn import ensemble

from basketlift.learners.families.boosting import dataset, repeatable, trees_of
from basketlift.learners.families.contract import Problem
from basketlift.learners.families.standard import fitted, of_task
from basketlift.models.forms.trees import Trees
from basketlift.models.inputs import Objective
from basketlift.project.families import Settings

# These bound a tree's time and size, however many rows there are.
_ROWS_PER_TREE, _LEAVES_PER_TREE = 50_000, 4096
_MANY_COLUMNS = 100


def _is_tall(rows: int, columns: int, objective: Objective) -> bool:
    return rows > _ROWS_PER_TREE and columns <= _MANY_COLUMNS and objective != "classes"


def _trees(problem: Problem, settings: Settings, rows: int, columns: int) -> Trees:
    if _is_tall(len(problem.y), problem.x.shape[1], problem.objective):
        return _binned_trees(problem, settings, rows, columns)
    may_outgrow = (
        min(rows / settings["min_leaf"], 2 ** settings["max_depth"]) > 2 * _LEAVES_PER_TREE
    )
    forest = of_task(problem, ensemble, "RandomForest")(
        settings["trees"],
        max_depth=settings["max_depth"],
        min_samples_leaf=settings["min_leaf"],
        max_features=columns,
        max_samples=rows if rows < len(problem.y) else None,
        max_leaf_nodes=_LEAVES_PER_TREE if may_outgrow else None,
        random_state=problem.seed,
    )
    return problem.converter.forest(fitted(forest, problem))


def _binned_trees(problem: Problem, settings: Settings, rows: int, columns: int) -> Trees:
    """By LightGBM, which bins the rows once for all trees. On 0 and 1, squared error is Gini's."""
    parameters = {
        "boosting": "rf",
        "objective": "regression",
        "bagging_freq": 1,
        "bagging_fraction": 1 - np.exp(-rows / len(problem.y)),  # As many as a bootstrap holds.
        "feature_fraction_bynode": columns / problem.x.shape[1],
        "max_depth": settings["max_depth"],
        "num_leaves": min(2 ** settings["max_depth"], _LEAVES_PER_TREE),
        "min_data_in_leaf": settings["min_leaf"],
    }
    trees = lightgbm.train(parameters | repeatable(problem), dataset(problem), settings["trees"])
    return replace(trees_of(trees), link="share" if problem.objective == "binary" else "identity")


def forest_draws(rows: int, columns: int, objective: Objective) -> tuple[int, int]:
    """The rows that a tree sees, and the columns that a split does.

    Among many columns few are useful, so splits see more of them, and trees fewer rows to pay.
    """
    if columns > _MANY_COLUMNS:
        return min(max(rows // 3, min(rows, 2000)), _ROWS_PER_TREE), round(2 * columns**0.5)
    usual = max(1, int(columns / 3 if objective == "number" else columns**0.5))
    # LightGBM's generator favours every second column if it draws an even number of them.
    return min(rows, _ROWS_PER_TREE), usual | 1 if _is_tall(rows, columns, objective) else usual


def fit_forest(problem: Problem, settings: Settings) -> Trees:
    rows, columns = problem.x.shape
    return _trees(problem, settings, *forest_draws(rows, columns, problem.objective))


def fit_bagging(problem: Problem, settings: Settings) -> Trees:
    """A forest whose every split may use every column."""
    return _trees(problem, settings, min(len(problem.y), _ROWS_PER_TREE), problem.x.shape[1])
