"""CHAID (Kass, 1980): levels that do not differ are merged, and the most significant input splits."""

from dataclasses import dataclass, field
from itertools import combinations, pairwise
from math import comb, log10
from typing import Any

import numpy as np
from scipy import special

from basketlift.learners.families.contract import Predictor, Problem, Settings
from basketlift.learners.families.nodes import Node, explanation, node
from basketlift.learners.preparation.binning import bin_of, equal_frequency
from basketlift.learners.preparation.contract import Feature
from basketlift.learners.preparation.selection import chi_squared, chi_squared_statistic
from basketlift.learners.rows import Array, Matrix

_RANGES_OF_A_NUMBER = 4
_INPUTS_TRIED = 25
"""At each node, only the inputs that look best before any merging are merged."""


@dataclass
class Branch:
    examples: int
    value: Array
    column: int = -1
    groups: list[list[int]] = field(default_factory=list)
    children: list["Branch"] = field(default_factory=list)
    logworth: float = 0.0
    statistic: float = 0.0


@dataclass
class Chaid(Predictor):
    root: Branch
    many: bool

    def predict(self, x: Matrix) -> Array:
        """A level that a split never saw gets the value of the node above it."""
        values = np.empty((len(x), len(self.root.value)))
        todo = [(self.root, np.arange(len(x)))]
        while todo:
            branch, rows = todo.pop()
            values[rows] = branch.value
            todo += [
                (child, rows[np.isin(x[rows, branch.column], group)])
                for group, child in zip(branch.groups, branch.children, strict=True)
            ]
        return values if self.many else values[:, -1]

    def explain(self, features: list[Feature], classes: tuple[str, ...]) -> dict[str, Any]:
        def described(branch: Branch, condition: str) -> Node:
            found = node(condition, branch.examples, branch.value, classes)
            for group, child in zip(branch.groups, branch.children, strict=True):
                found["children"].append(
                    described(child, _condition(features[branch.column], group))
                )
                found["logworth"] = branch.logworth
            return found

        return explanation(described(self.root, "all")) | {"chi_squared": self.root.statistic}


def _condition(feature: Feature, group: list[int]) -> str:
    if feature.kind == "flag":
        return feature.levels[group[0]]
    names = [feature.levels[code] for code in sorted(group)]
    if (
        feature.kind == "ordered"
        and len(ranges := [name for name in names if name != "missing"]) > 1
    ):
        low = None if ranges[0].startswith("under") else ranges[0].split()[0]
        high = None if ranges[-1].endswith("more") else ranges[-1].split()[-1]
        span = (
            f"{low} to under {high}"
            if low and high
            else f"{low} or more"
            if low
            else f"under {high}"
            if high
            else "known"
        )
        names = [span, *names[len(ranges) :]]
    return f"{feature.title} is {' or '.join(names)}"


def fit_chaid(problem: Problem, settings: Settings) -> Predictor:
    """A numeric target is tested by its quartiles."""
    codes, y, is_number = problem.x.astype(np.int16), problem.y, problem.task == "number"
    classes = bin_of(y, equal_frequency(y, _RANGES_OF_A_NUMBER)) if is_number else y
    count = int(classes.max()) + 1
    weights = np.ones(len(y)) if problem.weights is None else problem.weights
    columns = [at for at, feature in enumerate(problem.features) if feature.kind != "number"]

    def grow(rows: Array, depth: int) -> Branch:
        sums = (
            np.array([weights[rows] @ y[rows]])
            if is_number
            else np.bincount(y[rows], weights[rows], problem.classes)
        )
        branch = Branch(len(rows), sums / weights[rows].sum())
        if depth == settings["max_depth"] or len(rows) < 2 * settings["min_leaf"]:
            return branch
        tables = {}
        for at in columns:
            cells = codes[rows, at].astype(int) * count + classes[rows]
            tables[at] = np.bincount(
                cells, minlength=len(problem.features[at].levels) * count
            ).reshape(-1, count)
        best = -log10(settings["alpha"])
        for at in sorted(tables, key=lambda at: -chi_squared(tables[at]))[:_INPUTS_TRIED]:
            groups, worth = _best_split(tables[at], problem.features[at], settings)
            if len(groups) > 1 and worth > best:
                merged = np.array([tables[at][group].sum(0) for group in groups])
                best, branch.column, branch.groups, branch.logworth = worth, at, groups, worth
                branch.statistic = float(chi_squared_statistic(merged)[0])
        branch.children = [
            grow(rows[np.isin(codes[rows, branch.column], group)], depth + 1)
            for group in branch.groups
        ]
        return branch

    return Chaid(grow(np.arange(len(y)), 0), many=problem.task == "classes")


def _best_split(
    table: Array, feature: Feature, settings: Settings
) -> tuple[list[list[int]], float]:
    """The merged levels, and their logworth after Bonferroni's correction for the ways to merge."""
    groups = [[int(level)] for level in np.flatnonzero(table.sum(1))]
    levels, ordered, missing = len(groups), feature.kind == "ordered", [len(table) - 1]
    while len(groups) > 1:
        counts = np.array([table[group].sum(0) for group in groups])
        positions = range(len(groups))
        pairs = list(pairwise(positions) if ordered else combinations(positions, 2))
        if ordered and groups[-1] == missing:  # Missing values may join any range.
            pairs += [(at, len(groups) - 1) for at in positions[:-2]]
        small = counts.sum(1) < settings["min_leaf"]
        pairs = [pair for pair in pairs if small[list(pair)].any()] or pairs
        worths = chi_squared(counts[np.array(pairs)])
        if not small.any() and worths.min() > -log10(settings["alpha"]):
            ways = (
                comb(levels - 1, len(groups) - 1)
                if ordered
                else special.stirling2(levels, len(groups), exact=True)
            )
            return groups, float(chi_squared(counts)) - log10(ways)
        first, second = pairs[int(worths.argmin())]
        groups[first] += groups.pop(second)
    return groups, 0.0
