"""k-means segments, kept as plain numbers."""

import numpy as np
from pydantic import BaseModel

from basketlift.models.rows import Array, InputRows, signed_log

_FARTHEST = 4


class Axis(BaseModel):
    """A number, or whether a row has one level of a category or of a sparse group."""

    column: str
    title: str
    level: str | None = None
    cells: tuple[int, int] | None = None
    logged: bool = False
    centre: float = 0.0
    spread: float = 1.0

    def raw(self, rows: InputRows) -> Array:
        values = rows[self.column]
        if self.cells:
            return np.asarray(values[:, slice(*self.cells)].getnnz(1) > 0, float)
        return np.asarray(values if self.level is None else values == self.level, float)

    def scaled(self, rows: InputRows) -> Array:
        values = signed_log(self.raw(rows)) if self.logged else self.raw(rows)
        return np.asarray(
            np.nan_to_num((values - self.centre) / self.spread).clip(-_FARTHEST, _FARTHEST)
        )


class Segmenter(BaseModel):
    axes: list[Axis]
    centres: list[list[float]]
    silhouettes: dict[int, float]

    def assign(self, rows: InputRows) -> Array:
        """The place of each row's nearest centre, counted from 1."""
        centres = np.array(self.centres)
        # Each row's own length adds the same to its distance from every centre.
        distances = (centres**2).sum(1) - 2 * points_of(self.axes, rows) @ centres.T
        return np.asarray(distances.argmin(1) + 1)


def points_of(axes: list[Axis], rows: InputRows) -> Array:
    return np.column_stack([axis.scaled(rows) for axis in axes])
