"""Grows trees whose splits may go many ways. A family supplies the split rule."""

from collections.abc import Callable

import numpy as np

from basketlift.learners.families.contract import Problem
from basketlift.learners.preparation.binning import bin_of, equal_frequency
from basketlift.models.forms.multiway import Branch, MultiwayTree, Split
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array
from basketlift.project.families import Settings

_RANGES_OF_A_NUMBER = 4


SplitRule = Callable[[dict[int, Array], list[Feature], Settings], Split | None]
"""Given each column's counts by level and class at a node."""


def grow(problem: Problem, settings: Settings, rule: SplitRule) -> MultiwayTree:
    """A numeric target is split by its quartiles, and predicted by its mean."""
    codes, y, is_number = problem.x.astype(np.int16), problem.y, problem.objective == "number"
    classes = bin_of(y, equal_frequency(y, _RANGES_OF_A_NUMBER)) if is_number else y
    count = int(classes.max()) + 1
    weights = np.ones(len(y)) if problem.weights is None else problem.weights
    sizes = {at: len(f.levels) for at, f in enumerate(problem.features) if f.kind != "number"}

    def branch_of(rows: Array, depth: int) -> Branch:
        sums = (
            np.array([weights[rows] @ y[rows]])
            if is_number
            else np.bincount(y[rows], weights[rows], problem.classes)
        )
        branch = Branch(len(rows), (sums / weights[rows].sum()).tolist())
        if (
            depth < settings["max_depth"]
            and len(rows) >= 2 * settings["min_leaf"]
            and np.ptp(classes[rows])
        ):
            tables = {
                at: np.bincount(
                    codes[rows, at].astype(int) * count + classes[rows], minlength=size * count
                ).reshape(size, count)
                for at, size in sizes.items()
            }
            branch.split = rule(tables, problem.features, settings)
        if branch.split:
            branch.children = [
                branch_of(part, depth + 1) for part in branch.split.dealt(codes, rows)
            ]
        return branch

    return MultiwayTree(branch_of(np.arange(len(y)), 0), many=problem.objective == "classes")


def merged(table: Array, groups: list[list[int]]) -> Array:
    return np.array([table[group].sum(0) for group in groups])
