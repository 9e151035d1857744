"""One binary tree, with what it takes to draw it."""

from dataclasses import dataclass, field
from typing import Literal

from basketlift.models.arrays import Stored
from basketlift.models.explanations import Node, PruningStep, TreeExplanation
from basketlift.models.forms.descent import LEAF
from basketlift.models.forms.trees import Ensemble
from basketlift.models.preparation.feature import Feature
from basketlift.words import figure


@dataclass(frozen=True, kw_only=True)
class Cart(Ensemble):
    examples: Stored
    """How many reached each node in training."""
    pruning: list[PruningStep]
    form: Literal["cart"] = field(default="cart")

    def explain(self, features: list[Feature], classes: tuple[str, ...]) -> TreeExplanation:
        nodes = self.nodes

        def described(at: int, condition: str) -> Node:
            children = []
            if nodes.columns[at] != LEAF:
                sides = _sides(features[nodes.columns[at]], nodes.thresholds[at])
                children = list(map(described, nodes.children[at], sides))
            return Node.of(condition, int(self.examples[at]), nodes.values[at], classes, children)

        return TreeExplanation.of(described(0, "all"), self.pruning)


def _sides(feature: Feature, threshold: float) -> tuple[str, str]:
    if feature.kind == "flag":
        return feature.levels[0], feature.levels[1]
    own = figure(feature.centre + feature.spread * threshold, 7, grouped=False)
    return f"{feature.title} ≤ {own}", f"{feature.title} > {own}"
