"""Columns made from a numeric input."""

import numpy as np

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation import binning
from basketlift.learners.preparation.contract import Feature, Style
from basketlift.learners.preparation.imputation import Imputer
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows
from basketlift.project.training import Treatment

_LARGEST = 1e30
"""Learners work in single precision."""


def signed_log(values: Array) -> Array:
    return np.asarray(np.sign(values) * np.log1p(np.abs(values)))


def outlier_bounds(values: Array, deviations: float) -> tuple[float, float]:
    """Flags and constants have no outliers."""
    known = values[~np.isnan(values)]
    if len(np.unique(known)) <= 2:
        return -_LARGEST, _LARGEST
    return known.mean() - deviations * known.std(), known.mean() + deviations * known.std()


class Numbers:
    """The value, capped, imputed and scaled, and a flag where training saw it missing."""

    def __init__(self, source: Input, data: Labelled, treatment: Treatment, style: Style) -> None:
        self.column, values = source.column, data.rows[source.column]
        capped = treatment.outliers == "cap"
        self.bounds = (
            outlier_bounds(values, treatment.deviations) if capped else (-_LARGEST, _LARGEST)
        )
        self.logged = style.scaled and source.point_in_time and not treatment.scale
        method = treatment.impute or (None if style.keeps_missing else "median")
        self.imputer = Imputer(self.column, method, treatment.fill, data.rows) if method else None
        self.flagged = bool(method and treatment.indicator and np.isnan(values).any())
        self.centre, self.spread = 0.0, 1.0
        scale = treatment.scale or ("z_score" if style.scaled else "none")
        ready = self.transform(data.rows)[:, 0]
        if scale != "none" and len(known := ready[~np.isnan(ready)]):
            by_range = scale == "min_max"
            self.centre = known.min() if by_range else known.mean()
            self.spread = (np.ptp(known) if by_range else known.std()) or 1.0
        title = f"log of {source.title}" if self.logged else source.title
        self.features = [
            Feature(title, self.column, source.group, centre=self.centre, spread=self.spread)
        ]
        if self.flagged:
            sides = (f"{source.title} is known", f"{source.title} is missing")
            self.features.append(Feature(sides[1], self.column, source.group, "flag", sides))

    def transform(self, rows: InputRows) -> Array:
        values = np.clip(
            self.imputer.filled(rows) if self.imputer else rows[self.column], *self.bounds
        )
        values = ((signed_log(values) if self.logged else values) - self.centre) / self.spread
        return np.column_stack([values, np.isnan(rows[self.column])] if self.flagged else [values])


class Ranges:
    """A flag for each range of the value, or one column with the range's number."""

    def __init__(self, source: Input, data: Labelled, treatment: Treatment, style: Style) -> None:
        self.column, self.style = source.column, style
        method = treatment.impute
        self.imputer = Imputer(self.column, method, treatment.fill, data.rows) if method else None
        values = self._values(data.rows)
        known = ~np.isnan(values)
        self.edges = _edges(
            values[known], data.labels[known], data, treatment, treatment.bins or style.bins
        )
        names = [*binning.range_names(self.edges), "missing"]
        title, group = source.title, source.group
        self.features = [Feature(title, self.column, group, "ordered", tuple(names))]
        if style.ranges != "codes":
            self.features = [
                Feature(
                    f"{title} is {name}",
                    self.column,
                    group,
                    "flag",
                    (f"{title} is not {name}", f"{title} is {name}"),
                )
                for name in names[style.reference_level :]
            ]

    def _values(self, rows: InputRows) -> Array:
        return self.imputer.filled(rows) if self.imputer else rows[self.column]

    def transform(self, rows: InputRows) -> Array:
        values, missing = self._values(rows), len(self.edges) + 1
        codes = np.where(np.isnan(values), missing, binning.bin_of(values, self.edges))[:, None]
        if self.style.ranges == "codes":
            return codes
        return np.asarray(codes == np.arange(self.style.reference_level, missing + 1))


def _edges(values: Array, labels: Array, data: Labelled, treatment: Treatment, bins: int) -> Array:
    if not len(values):
        return np.empty(0)
    if treatment.bin == "width":
        return binning.equal_width(values, bins, treatment.bin_width)
    if treatment.bin == "entropy":
        return binning.by_entropy(values, labels, data.objective, bins)
    return binning.equal_frequency(values, bins)
