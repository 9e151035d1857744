"""What the feature columns of a table of examples mean. Features write them; learners read them."""

import re
from typing import Literal

from pydantic import BaseModel, Field

from basketlift.project.reduction import Reduction

Objective = Literal["binary", "classes", "number"]
"""What a learner fits: a probability, one for each of many classes, or a number."""
MeasureKind = Literal["total", "share", "recency", "held"]
OTHER = "(other)"
HALF_LIFE_DAYS = 30
"""A level's recency is 1 at the cutoff, and halves with every so many days before it."""
_WORD = re.compile(r"[^\W\d_]{3}|[^\x00-\u2e7f]")
"""Three letters, or one sign of a script that needs fewer."""
_ANSWERS = ("true", "false", "yes", "(missing)")


class Input(BaseModel, frozen=True):
    """One column. A sparse one holds `indices` and `values`: level x len(measures) + measure."""

    column: str
    group: str
    title: str
    kind: Literal["number", "category", "sparse"] = "number"
    point_in_time: bool = False
    is_calendar: bool = Field(False, exclude_if=lambda is_so: not is_so)
    """Whether it says when the cutoff is, and so differs from training at every scoring."""
    levels: tuple[str, ...] = ()
    levels_of: str = Field("", exclude_if=lambda column: not column)
    """The column that the levels are values of, in words, unless they name it themselves."""
    measures: tuple[str, ...] = ()
    measure_kinds: tuple[MeasureKind, ...] = Field((), exclude_if=lambda kinds: not kinds)
    """How each measure is to be read; by default as a total."""
    reduction: Reduction = Reduction()

    @property
    def width(self) -> int:
        return len(self.levels) * len(self.measures) if self.kind == "sparse" else 1

    def level_title(self, level: int) -> str:
        """`tea` speaks for itself, but `17` or `true` needs its column."""
        name = self.levels[level]
        is_clear = _WORD.search(name) and name.lower() not in _ANSWERS
        return name if is_clear or not self.levels_of else f"{self.levels_of} {name}"

    def kind_of(self, measure: int) -> MeasureKind:
        return self.measure_kinds[measure] if self.measure_kinds else "total"
