"""Columns made from a sparse group: levels pooled and merged, then selected or factored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from basketlift.models.arrays import Stored
from basketlift.models.rows import Array, InputRows, Matrix, signed_log

DROPPED = -1


@dataclass(frozen=True)
class Reduced:
    column: str
    homes: Stored
    """For each of the input's cells, the total that it is added to, or -1."""
    scale: Literal["plain", "flags", "log2"]
    factors: Stored | None = None
    """A row for each total."""
    step: Literal["reduced"] = "reduced"

    def transform(self, rows: InputRows) -> Matrix:
        """Sums are in double precision, so that their order, here or in SQL, turns no split."""
        totals = rows[self.column] @ self._mapping
        totals.sort_indices()
        if self.factors is None:
            totals.data = totals.data.astype(np.float32)
        totals.data = self.scaled(totals.data)
        return totals if self.factors is None else totals @ self.factors

    def scaled(self, totals: Array) -> Array:
        if self.scale == "flags":
            return (totals != 0).astype(np.float32)
        return signed_log(totals) / np.log(2, dtype=np.float32) if self.scale == "log2" else totals

    @cached_property
    def _mapping(self) -> Matrix:
        cells = np.flatnonzero(self.homes != DROPPED)
        content = np.ones(len(cells)), (cells, self.homes[cells])
        return sparse.csr_matrix(content, shape=(len(self.homes), self.homes.max() + 1))
