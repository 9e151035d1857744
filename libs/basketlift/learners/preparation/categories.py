"""Fits the steps for a category."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.cross_fitting import PARTS, part_of
from basketlift.learners.preparation.imputation import fit_imputer
from basketlift.learners.preparation.style import Style
from basketlift.models.inputs import OTHER, Input
from basketlift.models.preparation.categories import MISSING, Levels, OneHot, TargetMeans
from basketlift.models.preparation.feature import Feature
from basketlift.models.preparation.imputation import filled
from basketlift.models.rows import Array
from basketlift.project.training import Treatment

ONE_HOT_LEVELS = 50
_MOST_ONE_HOT_LEVELS = 1000
_PRIOR_EXAMPLES = 20


def _levels(source: Input, data: Labelled, treatment: Treatment, limit: int | None) -> Levels:
    """The commonest, in sorted order."""
    column = source.column
    imputer = fit_imputer(column, data.rows, treatment.impute, treatment.fill)
    values = pd.Categorical(filled(column, data.rows, imputer)) if imputer else data.rows[column]
    names = [MISSING, *values.categories.tolist()]
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(values.codes.astype(int) + 1), strict=False):
        counts[name] += count
    common = sorted(+counts, key=lambda level: (-counts[level], level))[:limit]
    return Levels(column, imputer, sorted(common, key=lambda level: (level == MISSING, level)))


def fit_one_hot(
    source: Input, data: Labelled, treatment: Treatment, style: Style
) -> tuple[OneHot, list[Feature]]:
    column, title, group = source.column, source.title, source.group
    limit = _MOST_ONE_HOT_LEVELS if treatment.encode else ONE_HOT_LEVELS
    found = _levels(source, data, treatment, limit)
    step = OneHot(column, found.imputer, found.levels, style.coding)
    names = [*found.levels, OTHER]
    if step.coding == "codes":
        return step, [Feature(title, column, group, "unordered", tuple(names))]
    flags = [(f"{title} ≠ {name}", f"{title} = {name}") for name in names]
    features = [Feature(sides[1], column, group, "flag", sides) for sides in flags]
    return step, features[style.reference_level :]


@dataclass(frozen=True)
class CrossFittedMeans(TargetMeans):
    without_part: Array = field(kw_only=True)

    def training_columns(self, data: Labelled) -> Array:
        return np.asarray(self.without_part[part_of(data.units), self.codes(data.rows)])


def fit_target_means(
    source: Input, data: Labelled, treatment: Treatment, style: Style
) -> tuple[CrossFittedMeans, list[Feature]]:
    found = _levels(source, data, treatment, None)
    codes, targets, part = found.codes(data.rows), data.targets, part_of(data.units)
    size = len(found.levels) + 1
    without_part = np.array(
        [_means(codes[part != p], targets[part != p], size) for p in range(PARTS)]
    )
    titles = [f"mean outcome for its {source.title}"] * targets.shape[1]
    titles.append(f"commonness of its {source.title}")
    centres, spreads = np.zeros(len(titles)), np.ones(len(titles))
    if style.scaled:
        seen = without_part[part, codes]
        centres, spreads = seen.mean(0), np.where(seen.std(0) > 0, seen.std(0), 1)
    step = CrossFittedMeans(
        source.column,
        found.imputer,
        found.levels,
        (_means(codes, targets, size) - centres) / spreads,
        without_part=(without_part - centres) / spreads,
    )
    return step, [
        Feature(title, source.column, source.group, centre=centre, spread=spread)
        for title, centre, spread in zip(titles, centres.tolist(), spreads.tolist(), strict=True)
    ]


def _means(codes: Array, targets: Array, size: int) -> Array:
    """Each level's mean outcomes, drawn towards the overall ones, and how common the level is."""
    counts = np.bincount(codes, minlength=size)
    means = [
        (np.bincount(codes, t, size) + _PRIOR_EXAMPLES * t.mean()) / (counts + _PRIOR_EXAMPLES)
        for t in targets.T
    ]
    return np.column_stack([*means, counts / len(codes)])
