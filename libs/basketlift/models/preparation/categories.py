"""Columns made from a category. A level that training never saw counts as a rare one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from basketlift.models.arrays import Stored
from basketlift.models.preparation.coding import Coding, coded
from basketlift.models.preparation.imputation import Imputer, filled
from basketlift.models.rows import Array, InputRows

MISSING = "(missing)"


@dataclass(frozen=True)
class Levels:
    """Numbers a category's commonest levels; all others get the next number."""

    column: str
    imputer: Imputer | None
    levels: list[str]

    def codes(self, rows: InputRows) -> Array:
        values = rows[self.column]
        if self.imputer:
            values = pd.Categorical(filled(self.column, rows, self.imputer))
        numbers, other = self._numbers, len(self.levels)
        # A missing value has the code -1, and so takes the last.
        found = [numbers.get(name, other) for name in [*values.categories.tolist(), MISSING]]
        return np.array(found)[values.codes]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {level: at for at, level in enumerate(self.levels)}


@dataclass(frozen=True)
class OneHot(Levels):
    coding: Coding
    step: Literal["one_hot"] = "one_hot"

    def transform(self, rows: InputRows) -> Array:
        return coded(self.codes(rows), len(self.levels) + 1, self.coding)


@dataclass(frozen=True)
class TargetMeans(Levels):
    table: Stored
    """For each level's number: its mean outcomes, and how common it is."""
    step: Literal["target_means"] = "target_means"

    def transform(self, rows: InputRows) -> Array:
        return np.asarray(self.table[self.codes(rows)])
