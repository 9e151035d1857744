"""Fits the steps for a numeric input."""

from dataclasses import replace

import numpy as np

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation import binning
from basketlift.learners.preparation.imputation import fit_imputer
from basketlift.learners.preparation.style import Style
from basketlift.models.inputs import Input
from basketlift.models.preparation.feature import Feature
from basketlift.models.preparation.imputation import filled
from basketlift.models.preparation.numbers import Numbers, Ranges
from basketlift.models.rows import Array
from basketlift.project.training import Treatment

_LARGEST = 1e30
"""Learners work in single precision."""
_TAIL, _USUAL_IN_UNITS = 0.01, 4


def outlier_bounds(values: Array, deviations: float) -> tuple[float, float]:
    """Flags and constants have no outliers."""
    known = values[~np.isnan(values)]
    if len(np.unique(known)) <= 2:
        return -_LARGEST, _LARGEST
    return known.mean() - deviations * known.std(), known.mean() + deviations * known.std()


def fit_numbers(
    source: Input, data: Labelled, treatment: Treatment, style: Style
) -> tuple[Numbers, list[Feature]]:
    column, values = source.column, data.rows[source.column]
    is_capped = treatment.outliers == "cap"
    method = treatment.impute or (None if style.keeps_missing else "median")
    step = Numbers(
        column,
        fit_imputer(column, data.rows, method, treatment.fill),
        outlier_bounds(values, treatment.deviations) if is_capped else (-_LARGEST, _LARGEST),
        logged=False,
        flagged=bool(method and treatment.indicator and np.isnan(values).any()),
    )
    if style.scaled and source.point_in_time and not treatment.scale:
        step = _tamed(step, values[~np.isnan(values)])
    scale = treatment.scale or ("z_score" if style.scaled else "none")
    if scale != "none":
        step = _scaled(step, step.transform(data.rows)[:, 0], by_range=scale == "min_max")
    title = f"log of {source.title}" if step.logged else source.title
    features = [Feature(title, column, source.group, centre=step.centre, spread=step.spread)]
    if step.flagged:
        sides = (f"{source.title} is known", f"{source.title} is missing")
        features.append(Feature(sides[1], column, source.group, "flag", sides))
    return step, features


def _tamed(step: Numbers, known: Array) -> Numbers:
    """Features of events have long tails, and later cutoffs may take them where no row has been.

    The logarithm is in units of a usual value, so that cents give the same model as dollars.
    """
    if not len(sizes := known[known != 0]):
        return replace(step, logged=True)
    # Zeros do not count towards a tail, or a rare event's amounts would all be cut to one.
    ends = np.append(np.quantile(sizes, [_TAIL, 1 - _TAIL]), known[known == 0][:1])
    if not np.ptp(ends):
        ends = known
    low, high = np.clip([ends.min(), ends.max()], *step.bounds).tolist()
    unit = float(np.median(np.abs(sizes))) / _USUAL_IN_UNITS
    return replace(step, logged=True, bounds=(low, high), unit=unit)


def _scaled(step: Numbers, unscaled: Array, *, by_range: bool) -> Numbers:
    if not len(known := unscaled[~np.isnan(unscaled)]):
        return step
    centre, spread = (known.min(), np.ptp(known)) if by_range else (known.mean(), known.std())
    return replace(step, centre=float(centre), spread=float(spread) or 1.0)


def fit_ranges(
    source: Input, data: Labelled, treatment: Treatment, style: Style
) -> tuple[Ranges, list[Feature]]:
    column, title, group = source.column, source.title, source.group
    imputer = fit_imputer(column, data.rows, treatment.impute, treatment.fill)
    values = filled(column, data.rows, imputer) if imputer else data.rows[column]
    known = ~np.isnan(values)
    edges = _edges(values[known], data.labels[known], data, treatment, treatment.bins or style.bins)
    step = Ranges(column, imputer, edges.tolist(), style.coding)
    names = [*binning.range_names(edges), "missing"]
    if step.coding == "codes":
        return step, [Feature(title, column, group, "ordered", tuple(names))]
    flags = [(f"{title} is not {name}", f"{title} is {name}") for name in names]
    features = [Feature(sides[1], column, group, "flag", sides) for sides in flags]
    return step, features[style.reference_level :]


def _edges(values: Array, labels: Array, data: Labelled, treatment: Treatment, bins: int) -> Array:
    if not len(values):
        return np.empty(0)
    if treatment.bin == "width":
        return binning.equal_width(values, bins, treatment.bin_width)
    if treatment.bin == "entropy":
        return binning.by_entropy(values, labels, data.objective, bins)
    return binning.equal_frequency(values, bins)
