"""Models in the form that people read: in the data's own names and units."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from basketlift.models.rows import Array


class Node(BaseModel, frozen=True):
    condition: str
    examples: int
    value: float
    """The mean, or the probability of `outcome`."""
    outcome: str | None
    children: list["Node"]
    logworth: float | None = Field(None, exclude_if=lambda logworth: logworth is None)

    @classmethod
    def of(
        cls,
        condition: str,
        examples: int,
        values: Array,
        classes: tuple[str, ...],
        children: list["Node"],
        logworth: float | None = None,
    ) -> Self:
        """`values` holds a mean, or the share of each class."""
        shown = int(np.argmax(values)) if classes else -1
        return cls(
            condition=condition,
            examples=examples,
            value=float(values[shown]),
            outcome=classes[shown] if classes else None,
            children=children,
            logworth=logworth,
        )


class LeafRule(BaseModel, frozen=True):
    conditions: list[str]
    examples: int
    value: float
    outcome: str | None


class PruningStep(BaseModel, frozen=True):
    leaves: int
    price: float
    training_error: float
    validation_error: float
    standard_error: float
    chosen: bool = False


class TreeExplanation(BaseModel, frozen=True):
    tree: Node
    rules: list[LeafRule]
    pruning: list[PruningStep] | None = Field(None, exclude_if=lambda steps: steps is None)

    @classmethod
    def of(cls, root: Node, pruning: list[PruningStep] | None = None) -> Self:
        rules = sorted(_rules(root, []), key=lambda rule: (rule.outcome or "", -rule.value))
        return cls(tree=root, rules=rules, pruning=pruning)


class Term(BaseModel, frozen=True):
    term: str
    coefficient: float
    ratio: float | None
    standard_error: float | None
    p_value: float | None


class RegressionExplanation(BaseModel, frozen=True):
    terms: list[Term]
    link: str
    term_count: int


Explanation = TreeExplanation | RegressionExplanation


def _rules(node: Node, conditions: list[str]) -> Iterator[LeafRule]:
    if not node.children:
        yield LeafRule(
            conditions=conditions, examples=node.examples, value=node.value, outcome=node.outcome
        )
    for child in node.children:
        # A later bound on the same side of the same input makes the earlier one idle.
        bound = child.condition.rpartition(" ")[0]
        is_bound = bound.endswith(("≤", ">"))
        kept = [each for each in conditions if not (is_bound and each.rpartition(" ")[0] == bound)]
        yield from _rules(child, [*kept, child.condition])
