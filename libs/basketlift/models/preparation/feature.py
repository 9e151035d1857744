"""What preparation says about the columns that it makes."""

from dataclasses import dataclass
from typing import Literal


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
