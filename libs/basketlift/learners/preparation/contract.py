"""What a family asks of preparation, and what preparation says about the columns that it makes."""

from dataclasses import dataclass
from typing import Literal, Protocol

from basketlift.models.rows import InputRows, Matrix


@dataclass(frozen=True)
class Style:
    """A family's defaults, which the project file can overrule."""

    keeps_missing: bool = False
    scaled: bool = False
    """Numbers become z-scores, and totals of events their logarithms first."""
    ranges: Literal["flags", "codes"] | None = None
    """Numbers are binned; `codes` gives each input one column of level numbers."""
    bins: int = 10
    reference_level: bool = False
    """A category's first level gets no column, so that coefficients are unique."""
    form: Literal["sparse", "either", "dense"] = "either"
    max_width: int | None = None


@dataclass(frozen=True)
class Feature:
    """A column of the prepared matrix."""

    title: str
    input: str
    group: str
    kind: Literal["number", "flag", "ordered", "unordered"] = "number"
    levels: tuple[str, ...] = ()
    """What each value means: the two sides of a flag, or the levels of a code."""
    centre: float = 0.0
    spread: float = 1.0
    """In the input's own units, a value is centre + spread x value."""


class Encoder(Protocol):
    features: list[Feature]

    def transform(self, rows: InputRows) -> Matrix: ...
