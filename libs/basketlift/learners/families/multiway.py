"""Trees over levels and ranges, whose splits may go many ways. A family supplies the split rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from basketlift.learners.families.contract import Predictor, Problem, Settings
from basketlift.learners.families.nodes import Node, explanation, node
from basketlift.learners.preparation.binning import bin_of, equal_frequency
from basketlift.learners.preparation.contract import Feature
from basketlift.models.rows import Array, Matrix

_RANGES_OF_A_NUMBER = 4


class Split(NamedTuple):
    column: int
    groups: list[list[int]]
    """The levels that go to each child."""
    logworth: float | None = None


SplitRule = Callable[[dict[int, Array], list[Feature], Settings], Split | None]
"""Given each column's counts by level and class at a node."""


@dataclass
class Branch:
    examples: int
    value: Array
    split: Split | None = None
    children: list["Branch"] = field(default_factory=list)


@dataclass
class MultiwayTree(Predictor):
    root: Branch
    many: bool

    def predict(self, x: Matrix) -> Array:
        """A level that a split never saw gets the value of the node above it."""
        values = np.empty((len(x), len(self.root.value)))
        waiting = [(self.root, np.arange(len(x)))]
        while waiting:
            branch, rows = waiting.pop()
            values[rows] = branch.value
            if branch.split:
                waiting += zip(branch.children, _dealt(x, rows, branch.split), strict=True)
        return values if self.many else values[:, -1]

    def explain(self, features: list[Feature], classes: tuple[str, ...]) -> dict[str, Any]:
        def described(branch: Branch, condition: str) -> Node:
            found = node(condition, branch.examples, branch.value, classes)
            if split := branch.split:
                conditions = [_condition(features[split.column], group) for group in split.groups]
                found["children"] = list(map(described, branch.children, conditions))
                if split.logworth is not None:
                    found["logworth"] = split.logworth
            return found

        return explanation(described(self.root, "all"))


def _dealt(codes: Array, rows: Array, split: Split) -> list[Array]:
    return [rows[np.isin(codes[rows, split.column], group)] for group in split.groups]


def _condition(feature: Feature, group: list[int]) -> str:
    if feature.kind == "flag":
        return feature.levels[group[0]]
    names = [feature.levels[code] for code in sorted(group)]
    ranges = [name for name in names if name != "missing"]
    if feature.kind == "ordered" and len(ranges) > 1:
        low = [] if ranges[0].startswith("under") else [ranges[0].split()[0]]
        high = [] if ranges[-1].endswith("more") else [f"under {ranges[-1].split()[-1]}"]
        span = " to ".join(low + high) + ("" if high else " or more") if low or high else "known"
        names = [span, *names[len(ranges) :]]
    return f"{feature.title} is {' or '.join(names)}"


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
        branch = Branch(len(rows), sums / weights[rows].sum())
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
                branch_of(part, depth + 1) for part in _dealt(codes, rows, branch.split)
            ]
        return branch

    return MultiwayTree(branch_of(np.arange(len(y)), 0), many=problem.objective == "classes")


def merged(table: Array, groups: list[list[int]]) -> Array:
    return np.array([table[group].sum(0) for group in groups])
