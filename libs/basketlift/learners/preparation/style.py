"""What a family asks of preparation."""

from dataclasses import dataclass
from typing import Literal

from basketlift.models.preparation.coding import Coding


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

    @property
    def coding(self) -> Coding:
        if self.ranges == "codes":
            return "codes"
        return "flags_but_first" if self.reference_level else "flags"
