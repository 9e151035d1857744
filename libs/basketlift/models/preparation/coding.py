"""The columns that stand for a level or a range."""

from typing import Literal

import numpy as np

from basketlift.models.rows import Array

Coding = Literal["codes", "flags", "flags_but_first"]


def coded(codes: Array, count: int, coding: Coding) -> Array:
    """One column with the number, or a flag for each of `count` numbers."""
    if coding == "codes":
        return codes[:, None]
    return np.asarray(codes[:, None] == np.arange(coding == "flags_but_first", count))
