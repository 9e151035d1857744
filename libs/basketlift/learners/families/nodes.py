"""Trees in the form that people read: conditions in the data's own names and units."""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

import numpy as np

from basketlift.learners.preparation.contract import Feature
from basketlift.models.rows import Array


class Node(TypedDict):
    condition: str
    examples: int
    value: float
    """The mean, or the probability of `outcome`."""
    outcome: str | None
    children: list["Node"]
    logworth: NotRequired[float]


def node(condition: str, examples: int, value: Array, classes: tuple[str, ...]) -> Node:
    """`value` is a mean, or the share of each class."""
    shown = int(np.argmax(value)) if classes else -1
    outcome = classes[shown] if classes else None
    return Node(
        condition=condition,
        examples=examples,
        value=float(value[shown]),
        outcome=outcome,
        children=[],
    )


def sides(feature: Feature, threshold: float) -> tuple[str, str]:
    if feature.kind == "flag":
        return feature.levels[0], feature.levels[1]
    own = feature.centre + feature.spread * threshold
    return f"{feature.title} ≤ {own:.7g}", f"{feature.title} > {own:.7g}"


def explanation(root: Node) -> dict[str, Any]:
    rules = sorted(_rules(root, []), key=lambda rule: (rule["outcome"] or "", -rule["value"]))
    return {"tree": root, "rules": rules}


def _rules(at: Node, conditions: list[str]) -> Iterator[dict[str, Any]]:
    if not at["children"]:
        yield {
            "conditions": conditions,
            "examples": at["examples"],
            "value": at["value"],
            "outcome": at["outcome"],
        }
    for child in at["children"]:
        # A later bound on the same side of the same input makes the earlier one idle.
        bound = child["condition"].rpartition(" ")[0]
        kept = [
            c
            for c in conditions
            if not (bound.endswith(("≤", ">")) and c.rpartition(" ")[0] == bound)
        ]
        yield from _rules(child, [*kept, child["condition"]])
