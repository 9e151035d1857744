"""One tree over levels and ranges, whose splits may go many ways."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from basketlift.models.explanations import Node, TreeExplanation
from basketlift.models.forms.contract import Predictor
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array, Matrix


@dataclass(frozen=True)
class Split:
    column: int
    groups: list[list[int]]
    """The levels that go to each child."""
    logworth: float | None = None

    def dealt(self, codes: Array, rows: Array) -> list[Array]:
        return [rows[np.isin(codes[rows, self.column], group)] for group in self.groups]


@dataclass
class Branch:
    examples: int
    value: list[float]
    """The mean, or the share of each class."""
    split: Split | None = None
    children: list["Branch"] = field(default_factory=list)


@dataclass(frozen=True)
class MultiwayTree(Predictor):
    root: Branch
    many: bool
    """Whether a score is the share of every class, rather than the last value alone."""
    form: Literal["multiway"] = field(default="multiway", kw_only=True)

    def predict(self, x: Matrix) -> Array:
        """A level that a split never saw gets the value of the node above it."""
        values = np.empty((len(x), len(self.root.value)))
        waiting = [(self.root, np.arange(len(x)))]
        while waiting:
            branch, rows = waiting.pop()
            values[rows] = branch.value
            if branch.split:
                waiting += zip(branch.children, branch.split.dealt(x, rows), strict=True)
        return values if self.many else values[:, -1]

    def reach(self, width: int) -> Array:
        """The training examples that each column has split."""
        found, waiting = np.zeros(width), [self.root]
        while waiting:
            branch = waiting.pop()
            if branch.split:
                found[branch.split.column] += branch.examples
                waiting += branch.children
        return found

    def explain(self, features: list[Feature], classes: tuple[str, ...]) -> TreeExplanation:
        def described(branch: Branch, condition: str) -> Node:
            children, logworth = [], None
            if split := branch.split:
                conditions = [_condition(features[split.column], group) for group in split.groups]
                children = list(map(described, branch.children, conditions))
                logworth = split.logworth
            values = np.array(branch.value)
            return Node.of(condition, branch.examples, values, classes, children, logworth)

        return TreeExplanation.of(described(self.root, "all"))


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
