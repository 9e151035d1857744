"""k-means segments, kept as plain numbers."""

import numpy as np
from pydantic import BaseModel

from basketlift.models.rows import Array, InputRows, signed_log

_FARTHEST, _NOTABLE = 4, 0.3
_TRAITS, _TRAITS_IN_WORDS = 5, 3
_LACKING_A_LEVEL = 0.6
"""That a segment lacks a level tells less than that it has one."""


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


class Trait(BaseModel, frozen=True):
    words: str
    offset: float
    """From everyone's mean, in standard deviations."""
    is_share: bool
    here: float | None
    overall: float | None


class SegmentDescription(BaseModel, frozen=True):
    segment: int
    words: str
    traits: list[Trait]


class Segmenter(BaseModel):
    axes: list[Axis]
    centres: list[list[float]]
    silhouettes: dict[int, float]

    def assign(self, rows: InputRows) -> Array:
        """Segments are numbered from 1, the largest first."""
        centres = np.array(self.centres)
        # Each row's own length adds the same to its distance from every centre.
        distances = (centres**2).sum(1) - 2 * points_of(self.axes, rows) @ centres.T
        return np.asarray(distances.argmin(1) + 1)

    def describe(self, rows: InputRows) -> list[SegmentDescription]:
        """For each segment, the inputs in which it differs most from everyone."""
        segments, points, found = self.assign(rows), points_of(self.axes, rows), []
        for segment in np.unique(segments):
            members = segments == segment
            offsets = (points[members].mean(0) - points.mean(0)) / np.maximum(points.std(0), 1e-9)
            traits = [
                _trait(self.axes[at], rows, members, offsets[at]) for at in self._telling(offsets)
            ]
            words = ", ".join(trait.words for trait in traits[:_TRAITS_IN_WORDS])
            found.append(
                SegmentDescription(
                    segment=int(segment), words=words or "close to the average", traits=traits
                )
            )
        return found

    def _telling(self, offsets: Array) -> list[int]:
        """The axes that stand out most, one for an input."""
        lacking = np.array([axis.level is not None for axis in self.axes]) & (offsets < 0)
        weights = np.abs(offsets) * np.where(lacking, _LACKING_A_LEVEL, 1)
        firsts: dict[str, int] = {}
        for at in np.argsort(-weights, kind="stable"):
            if abs(offsets[at]) > _NOTABLE:
                firsts.setdefault(self.axes[at].column, at)
        return list(firsts.values())[:_TRAITS]


def points_of(axes: list[Axis], rows: InputRows) -> Array:
    return np.column_stack([axis.scaled(rows) for axis in axes])


def _trait(axis: Axis, rows: InputRows, members: Array, offset: float) -> Trait:
    values, is_share = axis.raw(rows), axis.level is not None
    above, below = ("often", "seldom") if is_share else ("high", "low")
    return Trait(
        words=f"{below if offset < 0 else above} {axis.title}",
        offset=offset,
        is_share=is_share,
        here=_mean(values[members]),
        overall=_mean(values),
    )


def _mean(values: Array) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
