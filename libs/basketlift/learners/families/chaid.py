"""CHAID (Kass, 1980): like levels are merged, and the most significant input splits."""

from itertools import combinations, pairwise
from math import comb, log10

import numpy as np
from scipy import special

from basketlift.learners.families.contract import Problem
from basketlift.learners.families.multiway import Split, grow, merged
from basketlift.learners.preparation.selection import chi_squared
from basketlift.models.forms.multiway import MultiwayTree
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array
from basketlift.project.families import Settings

_INPUTS_TRIED = 25
"""At each node, only the inputs that look best before any merging are merged."""


def fit_chaid(problem: Problem, settings: Settings) -> MultiwayTree:
    return grow(problem, settings, _most_significant)


def _most_significant(
    tables: dict[int, Array], features: list[Feature], settings: Settings
) -> Split | None:
    best, split = -log10(settings["alpha"]), None
    for at in sorted(tables, key=lambda at: -chi_squared(tables[at]))[:_INPUTS_TRIED]:
        groups, worth = _best_split(tables[at], features[at], settings)
        if worth > best:
            best, split = worth, Split(at, groups, worth)
    return split


def _best_split(
    table: Array, feature: Feature, settings: Settings
) -> tuple[list[list[int]], float]:
    """The merged levels, and their logworth after Bonferroni's correction for the ways to merge."""
    groups = [[int(level)] for level in np.flatnonzero(table.sum(1))]
    levels, ordered, missing = len(groups), feature.kind == "ordered", [len(table) - 1]
    while len(groups) > 1:
        counts = merged(table, groups)
        positions = range(len(groups))
        pairs = list(pairwise(positions) if ordered else combinations(positions, 2))
        if ordered and groups[-1] == missing:  # Missing values may join any range.
            pairs += [(at, len(groups) - 1) for at in positions[:-2]]
        small = counts.sum(1) < settings["min_leaf"]
        pairs = [pair for pair in pairs if small[list(pair)].any()] or pairs
        worths = chi_squared(counts[np.array(pairs)])
        if not small.any() and worths.min() > -log10(settings["alpha"]):
            ways = (
                comb(levels - 1, len(groups) - 1)
                if ordered
                else special.stirling2(levels, len(groups), exact=True)
            )
            return groups, float(chi_squared(counts)) - log10(ways)
        first, second = pairs[int(worths.argmin())]
        groups[first] += groups.pop(second)
    return groups, 0.0
