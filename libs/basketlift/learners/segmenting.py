"""Fits k-means segments. No label plays a part."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from basketlift.errors import DataRefused
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows, signed_log
from basketlift.models.segmenter import Axis, Segmenter, points_of
from basketlift.words import counted

SAMPLE_ROWS = 50_000
_LEVELS, _SKEWED, _JUDGED_ROWS = 30, 2, 3000
_AUTO_COUNTS = range(2, 9)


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
                title=source.level_title(at),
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
    points = points_of(axes, rows) if axes else np.empty((0, 1))
    different = len(np.unique(points, axis=0))
    counts = [
        k
        for k in (_AUTO_COUNTS if count == "auto" else [count])
        if k <= different and k < len(points)
    ]
    if not counts:
        raise DataRefused(
            f"{counted(different, 'different row is', 'different rows are')} too few for segments.",
            "Add inputs, or lower the count.",
        )
    fits = {k: KMeans(k, n_init=4, random_state=seed).fit(points) for k in counts}
    silhouettes = {k: silhouette_of(points, fit.labels_) for k, fit in fits.items()}
    best = fits[max(silhouettes, key=silhouettes.__getitem__)]
    by_size = np.argsort(-np.bincount(best.labels_), kind="stable")
    return Segmenter(
        axes=axes, centres=best.cluster_centers_[by_size].tolist(), silhouettes=silhouettes
    )


def silhouette_of(points: Array, labels: Array) -> float:
    """Of the first rows, and one of each segment."""
    firsts = np.unique(labels, return_index=True)[1]
    judged = np.union1d(np.arange(min(len(points), _JUDGED_ROWS)), firsts)
    return float(silhouette_score(points[judged], labels[judged]))


def settled(points: Array, groups: Array) -> tuple[Array, Array]:
    """The centres and labels at which k-means comes to rest, from these groups of the points."""
    start = np.array([points[groups == group].mean(0) for group in np.unique(groups)])
    fit = KMeans(len(start), init=start, n_init=1, tol=0, max_iter=1000).fit(points)
    return fit.cluster_centers_, fit.labels_
