"""What the feature columns of a table of examples mean. Features write them; learners read them."""

from typing import Literal

from pydantic import BaseModel

from basketlift.project.features import Reduction

Objective = Literal["binary", "classes", "number"]
"""What a learner fits: a probability, one for each of many classes, or a number."""
OTHER = "(other)"


class Input(BaseModel, frozen=True):
    """One column. A sparse one holds `indices` and `values`: level x len(measures) + measure."""

    column: str
    group: str
    title: str
    kind: Literal["number", "category", "sparse"] = "number"
    point_in_time: bool = False
    levels: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()
    reduction: Reduction = Reduction()

    @property
    def width(self) -> int:
        return len(self.levels) * len(self.measures) if self.kind == "sparse" else 1
