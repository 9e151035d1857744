"""QUEST (Loh and Shih, 1997), on ranges: a test picks the input, and a discriminant the cut.

Choosing the input before any cut is tried keeps those with many values from being favoured.
"""

import numpy as np
from scipy import stats

from basketlift.learners.families.contract import Problem
from basketlift.learners.families.multiway import Split, grow, merged
from basketlift.learners.preparation.selection import chi_squared
from basketlift.models.forms.multiway import MultiwayTree
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array
from basketlift.project.families import Settings


def fit_quest(problem: Problem, settings: Settings) -> MultiwayTree:
    return grow(problem, settings, _unbiased_split)


def _unbiased_split(
    tables: dict[int, Array], features: list[Feature], settings: Settings
) -> Split | None:
    """Growth stops where no input is significant after Bonferroni's correction."""
    tables = {at: table[:, table.any(0)] for at, table in tables.items()}
    ordered = {
        at: features[at].kind == "ordered" and not table[-1].any() for at, table in tables.items()
    }
    worths = {
        at: _anova(table) if ordered[at] else float(chi_squared(table))
        for at, table in tables.items()
    }
    for at in sorted(worths, key=lambda at: -worths[at]):
        if worths[at] < -np.log10(settings["alpha"] / len(tables)):
            break
        table = tables[at]
        places = (
            np.arange(len(table), dtype=float)
            if features[at].kind == "ordered"
            else _discriminant_places(table)
        )
        groups = _cut(table, places, settings["min_leaf"])
        if groups and merged(table, groups).sum(1).min() >= settings["min_leaf"]:
            return Split(at, groups, worths[at])
    return None


def _moments(table: Array, places: Array) -> tuple[Array, Array, Array]:
    sizes = table.sum(0)
    means = places @ table / sizes
    return sizes, means, np.maximum(places**2 @ table / sizes - means**2, 1e-3)


def _anova(table: Array) -> float:
    """The logworth of the F test that the classes have one mean range."""
    sizes, means, variances = _moments(table, np.arange(len(table), dtype=float))
    between, within = len(sizes) - 1, max(sizes.sum() - len(sizes), 1)
    ratio = (
        sizes
        @ (means - np.average(means, weights=sizes)) ** 2
        / between
        / (sizes @ variances / within)
    )
    return float(min(-stats.f.logsf(ratio, between, within) / np.log(10), 300 + ratio / 100))


def _discriminant_places(table: Array) -> Array:
    """Each level's place on the line along which the classes differ most."""
    sizes = np.maximum(table.sum(1), 1)[:, None]
    shares = table.sum(0) / table.sum()
    residuals = (table - table.sum(1, keepdims=True) * shares) / np.sqrt(sizes * shares)
    first = np.linalg.svd(residuals, full_matrices=False)[0][:, 0] / np.sqrt(sizes[:, 0])
    return np.asarray(first / max(np.abs(first).max(), 1e-12))


def _cut(table: Array, places: Array, least: int) -> list[list[int]]:
    """Classes are pooled into two by their means; the cut is where their normal curves cross."""
    _, means, _ = _moments(table, places)
    is_high = means > (means.min() + means.max()) / 2
    order = np.argsort(places, kind="stable")
    below = np.cumsum(table.sum(1)[order])[:-1]
    allowed = np.flatnonzero((below >= least) & (table.sum() - below >= least))
    if not (is_high.any() and allowed.size):
        return []
    sizes, means, variances = _moments(
        np.column_stack([table[:, ~is_high].sum(1), table[:, is_high].sum(1)]), places
    )
    line = np.linspace(means[0], means[1], 101)
    heights = np.log(sizes) + stats.norm.logpdf(line[:, None], means, np.sqrt(variances))
    crossed = heights[:, 1] > heights[:, 0]
    point = line[crossed.argmax()] if crossed.any() and not crossed.all() else means.mean()
    gaps = (places[order][:-1] + places[order][1:]) / 2
    cut = allowed[np.abs(gaps[allowed] - point).argmin()] + 1
    return [sorted(order[:cut].tolist()), sorted(order[cut:].tolist())]
