"""Fits k-means segments. No label plays a part."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from basketlift.errors import DataRefused
from basketlift.models.inputs import Input
from basketlift.models.rows import InputRows, signed_log
from basketlift.models.segmenter import Axis, Segmenter, points_of

SAMPLE_ROWS = 50_000
_LEVELS, _SKEWED = 30, 2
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
