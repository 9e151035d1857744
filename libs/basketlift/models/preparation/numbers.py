"""Columns made from a numeric input."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from basketlift.models.preparation.coding import Coding, coded
from basketlift.models.preparation.imputation import Imputer, filled
from basketlift.models.rows import Array, InputRows, signed_log


@dataclass(frozen=True)
class Numbers:
    """The value, imputed, capped and scaled, and a flag where training saw it missing."""

    column: str
    imputer: Imputer | None
    bounds: tuple[float, float]
    logged: bool
    flagged: bool
    centre: float = 0.0
    spread: float = 1.0
    unit: float = 1.0
    """What the value is divided by before its logarithm is taken."""
    step: Literal["numbers"] = "numbers"

    def transform(self, rows: InputRows) -> Array:
        values = filled(self.column, rows, self.imputer) if self.imputer else rows[self.column]
        values = values.clip(*self.bounds)
        values = signed_log(values / self.unit) if self.logged else values
        values = (values - self.centre) / self.spread
        if self.flagged:
            return np.column_stack([values, np.isnan(rows[self.column])])
        return np.asarray(values[:, None])


@dataclass(frozen=True)
class Ranges:
    """The range of the value. Each holds its lower edge, and missing values come after the last."""

    column: str
    imputer: Imputer | None
    edges: list[float]
    coding: Coding
    step: Literal["ranges"] = "ranges"

    def transform(self, rows: InputRows) -> Array:
        values = filled(self.column, rows, self.imputer) if self.imputer else rows[self.column]
        missing = len(self.edges) + 1
        codes = np.where(np.isnan(values), missing, np.searchsorted(self.edges, values, "right"))
        return coded(codes, missing + 1, self.coding)
