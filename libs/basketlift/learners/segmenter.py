"""k-means segments, kept as plain numbers. No label plays a part."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin, silhouette_score

from basketlift.errors import DataRefused
from basketlift.learners.preparation.numbers import signed_log
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows

SAMPLE_ROWS = 50_000
_LEVELS, _FARTHEST, _SKEWED, _NOTABLE = 30, 4, 2, 0.3
_AUTO_COUNTS = range(2, 9)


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
        """Segments are numbered from 1, the largest first."""
        return np.asarray(
            pairwise_distances_argmin(_points(self.axes, rows), np.array(self.centres)) + 1
        )

    def describe(self, rows: InputRows) -> list[dict[str, Any]]:
        """For each segment, the inputs in which it differs most from everyone."""
        segments, points, found = self.assign(rows), _points(self.axes, rows), []
        for segment in np.unique(segments):
            members = segments == segment
            offsets = (points[members].mean(0) - points.mean(0)) / np.maximum(points.std(0), 1e-9)
            order = np.argsort(
                -np.abs(offsets)
                * np.where([a.level is not None for a in self.axes] & (offsets < 0), 0.6, 1),
                kind="stable",
            )
            firsts = {self.axes[at].column: at for at in order[::-1] if abs(offsets[at]) > _NOTABLE}
            traits = [
                _trait(self.axes[at], rows, members, offsets[at])
                for at in order
                if at in firsts.values()
            ][:5]
            words = ", ".join(trait["words"] for trait in traits[:3]) or "close to the average"
            found.append({"segment": segment, "words": words, "traits": traits})
        return found


def _trait(axis: Axis, rows: InputRows, members: Array, offset: float) -> dict[str, Any]:
    values, is_share = axis.raw(rows), axis.level is not None
    word = ("often", "seldom") if is_share else ("high", "low")
    return {
        "words": f"{word[int(offset < 0)]} {axis.title}",
        "offset": offset,
        "is_share": is_share,
        "here": np.nanmean(values[members]),
        "overall": np.nanmean(values),
    }


def _points(axes: list[Axis], rows: InputRows) -> Array:
    return np.column_stack([axis.scaled(rows) for axis in axes])


def _axes(source: Input, rows: InputRows) -> Iterator[Axis]:
    """Each input has the same say: its axes together have a variance of 1."""
    values, about = rows[source.column], {"column": source.column}
    if source.kind == "number":
        if len(np.unique(known := values[~np.isnan(values)])) > 1:
            logged = bool(stats.skew(known) > _SKEWED and known.min() >= 0)
            known = signed_log(known) if logged else known
            yield Axis(
                **about, title=source.title, logged=logged, centre=known.mean(), spread=known.std()
            )
        return
    if source.kind == "category":
        common = (
            values.value_counts()
            .set_axis(list(values.categories))
            .sort_index()
            .nlargest(_LEVELS)
            .index
        )
        axes = [Axis(**about, title=f"{source.title} = {level}", level=level) for level in common]
    else:
        size = len(source.measures)
        counts = values.getnnz(0).reshape(-1, size).max(1)
        axes = [
            Axis(
                **about,
                title=source.levels[at],
                level=source.levels[at],
                cells=(at * size, (at + 1) * size),
            )
            for at in np.argsort(np.abs(counts - values.shape[0] / 2), kind="stable")[
                :_LEVELS
            ].tolist()
        ]
    if spread := float(np.sqrt(sum(axis.raw(rows).var() for axis in axes))):
        yield from (
            axis.model_copy(update={"centre": float(axis.raw(rows).mean()), "spread": spread})
            for axis in axes
        )


def fit_segmenter(
    rows: InputRows, inputs: Sequence[Input], count: int | Literal["auto"], seed: int
) -> Segmenter:
    axes = [axis for each in inputs for axis in _axes(each, rows)]
    points = _points(axes, rows) if axes else np.empty((0, 1))
    different = len(np.unique(points, axis=0))
    counts = [
        k
        for k in (_AUTO_COUNTS if count == "auto" else [count])
        if k <= different and k < len(points)
    ]
    if not counts:
        raise DataRefused(
            f"{different} different rows are too few for segments.",
            "Add inputs, or lower the count.",
        )
    fits = {k: KMeans(k, n_init=4, random_state=seed).fit(points) for k in counts}
    judged = {
        k: np.union1d(
            np.arange(min(len(points), 3000)), np.unique(fit.labels_, return_index=True)[1]
        )
        for k, fit in fits.items()
    }
    silhouettes = {
        k: float(silhouette_score(points[judged[k]], fit.labels_[judged[k]]))
        for k, fit in fits.items()
    }
    best = fits[max(silhouettes, key=silhouettes.__getitem__)]
    by_size = np.argsort(-np.bincount(best.labels_), kind="stable")
    return Segmenter(
        axes=axes, centres=best.cluster_centers_[by_size].tolist(), silhouettes=silhouettes
    )
