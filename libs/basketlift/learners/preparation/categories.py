"""Columns made from a category. A level that training never saw counts as a rare one."""

import numpy as np
import pandas as pd

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.contract import Feature, Style
from basketlift.learners.preparation.imputation import Imputer
from basketlift.models.inputs import OTHER, Input
from basketlift.models.rows import Array, InputRows, uniform_hash
from basketlift.project.training import Treatment

ONE_HOT_LEVELS = 50
_MOST_ONE_HOT_LEVELS = 1000
_MISSING = "(missing)"
_PRIOR_EXAMPLES = 20
_CROSS_FITS = 5


class _Levels:
    """Numbers a category's commonest levels in sorted order; all others get the next number."""

    def __init__(
        self, source: Input, data: Labelled, treatment: Treatment, limit: int | None
    ) -> None:
        self.column = source.column
        method = treatment.impute
        self.imputer = Imputer(self.column, method, treatment.fill, data.rows) if method else None
        counts = self._values(data.rows).value_counts()
        counts = counts[counts > 0].set_axis(list(counts[counts > 0].index)).sort_index()
        common = counts.sort_values(ascending=False, kind="stable").index[:limit]
        self.levels = pd.Index(sorted(common, key=lambda level: (level == _MISSING, level)))

    def _values(self, rows: InputRows) -> pd.Categorical:
        values = pd.Categorical(self.imputer.filled(rows)) if self.imputer else rows[self.column]
        return (
            values if _MISSING in values.categories else values.add_categories(_MISSING)
        ).fillna(_MISSING)

    def codes(self, rows: InputRows) -> Array:
        values = self._values(rows)
        found = self.levels.get_indexer(values.categories)
        return np.asarray(np.where(found < 0, len(self.levels), found)[values.codes])


class OneHot(_Levels):
    def __init__(self, source: Input, data: Labelled, treatment: Treatment, style: Style) -> None:
        super().__init__(
            source, data, treatment, _MOST_ONE_HOT_LEVELS if treatment.encode else ONE_HOT_LEVELS
        )
        self.style, title = style, source.title
        names = [*self.levels, OTHER]
        self.features = [Feature(title, self.column, source.group, "unordered", tuple(names))]
        if style.ranges != "codes":
            self.features = [
                Feature(
                    f"{title} = {name}",
                    self.column,
                    source.group,
                    "flag",
                    (f"{title} ≠ {name}", f"{title} = {name}"),
                )
                for name in names[style.reference_level :]
            ]

    def transform(self, rows: InputRows) -> Array:
        codes = self.codes(rows)[:, None]
        if self.style.ranges == "codes":
            return codes
        return np.asarray(codes == np.arange(self.style.reference_level, len(self.levels) + 1))


class TargetMeans(_Levels):
    """A level's mean outcome, drawn towards the overall mean, and how common the level is.

    A training row gets the mean of other entities' rows. Its own label would give it away.
    """

    def __init__(self, source: Input, data: Labelled, treatment: Treatment, style: Style) -> None:
        super().__init__(source, data, treatment, None)
        codes, targets, part = self.codes(data.rows), data.targets, self._part(data)
        self.table = self._means(codes, targets)
        self.without_part = np.array(
            [self._means(codes[part != p], targets[part != p]) for p in range(_CROSS_FITS)]
        )
        seen = self.training_columns(data)
        titles = [f"mean outcome for its {source.title}"] * targets.shape[1] + [
            f"commonness of its {source.title}"
        ]
        centres = seen.mean(0) if style.scaled else np.zeros(len(titles))
        spreads = (
            np.where(seen.std(0) > 0, seen.std(0), 1) if style.scaled else np.ones(len(titles))
        )
        self.table, self.without_part = (
            (self.table - centres) / spreads,
            (self.without_part - centres) / spreads,
        )
        self.features = [
            Feature(title, self.column, source.group, centre=centre, spread=spread)
            for title, centre, spread in zip(titles, centres, spreads, strict=True)
        ]

    def _means(self, codes: Array, targets: Array) -> Array:
        size = len(self.levels) + 1
        counts = np.bincount(codes, minlength=size)
        means = [
            (np.bincount(codes, t, size) + _PRIOR_EXAMPLES * t.mean()) / (counts + _PRIOR_EXAMPLES)
            for t in targets.T
        ]
        return np.column_stack([*means, counts / len(codes)])

    def transform(self, rows: InputRows) -> Array:
        return np.asarray(self.table[self.codes(rows)])

    def training_columns(self, data: Labelled) -> Array:
        return np.asarray(self.without_part[self._part(data), self.codes(data.rows)])

    @staticmethod
    def _part(data: Labelled) -> Array:
        return (uniform_hash(data.units, 1) * _CROSS_FITS).astype(int) % _CROSS_FITS
