"""The ranking of fields: which way each one points, and which only repeat a better one."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from basketlift.exploring.results import Level, RankedField, Relation
from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.binning import bin_of, equal_frequency
from basketlift.models.rows import Array
from basketlift.tasks.contract import Task
from basketlift.training.recency import latest_holding
from basketlift.training.results import Single
from basketlift.training.single_inputs import one_column, targets_of
from basketlift.words import figure

DESCRIBED = 15
"""So many fields are described, besides their copies."""
_RANGES, _LEAST_SHARE, _LEAST_ROWS = 5, 0.01, 10
_COMPARED_ROWS = 5000
_ENOUGH_EXAMPLES, _ENOUGH_RESPONSES = 200, 50
_ALIKE, _STEADY, _BY_CHANCE = 0.9, 0.8, 0.001


class _Bins(NamedTuple):
    codes: Array
    """0 for a missing value."""
    words: list[str]
    is_ordered: bool


def first_ranked_cutoff(counts: Iterable[tuple[date, int, int]]) -> date:
    """Of the fewest last cutoffs that will do, from each one's examples and responses.

    Over all cutoffs, a field that merely tells the date would get the credit for every change in
    the response rate, though it sets no customer apart from another.
    """
    cutoffs, examples, responses = map(np.array, zip(*counts, strict=True))
    is_ranked = latest_holding(cutoffs, examples, _ENOUGH_EXAMPLES)
    return min(cutoffs[is_ranked | latest_holding(cutoffs, responses, _ENOUGH_RESPONSES)])


def ranked_fields(
    data: Labelled, singles: Sequence[Single], task: Task, metric: str
) -> list[RankedField]:
    """`singles` has the best first, and so has the result."""
    everyone, sources = np.arange(len(data)), {each.column: each for each in data.inputs}
    targets = targets_of(data, everyone).astype(float)
    leaders: dict[str, Any] = {}
    ranking = []
    for single in singles:
        title, values = one_column(sources[single.column], data, everyone)
        some = _comparable(values[:_COMPARED_ROWS])
        copy_of = next((c for c, other in leaders.items() if _are_alike(some, other)), None)
        relation = None
        if copy_of is None and len(leaders) < DESCRIBED:
            leaders[single.column] = some
            relation = _relation(_bins(values), targets, task.outputs)
        found = {"title": title, "metric": metric, "relation": relation, "copy_of": copy_of}
        ranking.append(RankedField(**dict(single) | found))
    return ranking


def _comparable(values: Any) -> Array:
    """Numbers as ranks, in floats; levels as whole codes."""
    if isinstance(values, pd.Categorical):
        return np.asarray(values.codes, np.int64) + 1
    return np.asarray(stats.rankdata(np.nan_to_num(values, nan=-np.inf)), float)


def _are_alike(one: Array, other: Array) -> bool:
    """Numbers by their rank correlation, and levels by how much each tells of the other."""
    if not (np.ptp(one) and np.ptp(other)):
        return False
    if one.dtype == other.dtype == float:
        return bool(abs(np.corrcoef(one, other)[0, 1]) >= _ALIKE)
    (first, levels), (second, others) = pd.factorize(one), pd.factorize(other)
    if max(len(levels), len(others)) > len(one) / _LEAST_ROWS:
        return False  # Values that hardly repeat tell of each other by chance.
    apart = [_entropy(first), _entropy(second)]
    together = _entropy(first * len(others) + second)
    return bool(sum(apart) - together >= _ALIKE * max(apart))


def _entropy(codes: Array) -> float:
    return float(stats.entropy(np.bincount(codes)))


def _bins(values: Any) -> _Bins:
    if isinstance(values, pd.Categorical):
        return _Bins(np.asarray(values.codes, int) + 1, ["missing", *values.categories], False)
    is_known = ~np.isnan(values)
    known = values[is_known]
    edges = equal_frequency(known, _RANGES) if len(known) else known
    codes = np.where(is_known, bin_of(values, edges) + 1, 0)
    words = ["missing"]
    for code in range(1, codes.max() + 1):
        ends = (figure(end(values[codes == code])) for end in (np.min, np.max))
        words.append(" to ".join(dict.fromkeys(ends)))
    return _Bins(codes, words, True)


def _relation(bins: _Bins, targets: Array, outputs: Sequence[str]) -> Relation | None:
    """Of several classes or arms, that which the field tells most about."""
    sizes = np.bincount(bins.codes)
    large = np.flatnonzero(sizes >= max(_LEAST_SHARE * len(targets), _LEAST_ROWS))
    if len(large) < 2:
        return None
    sizes = sizes[large]
    means = np.array([np.bincount(bins.codes, each)[large] / sizes for each in targets.T])
    centres = np.average(means, 1, sizes)[:, None]
    spreads = (means - centres) ** 2 @ sizes / np.maximum(targets.var(0), 1e-12)
    best = int(spreads.argmax())
    if stats.chi2.sf(spreads[best], len(large) - 1) * len(means) > _BY_CHANCE:
        return None
    own = means[best]
    highest, lowest = (Level(words=bins.words[large[at]], mean=own[at]) for at in _ends(own))
    return Relation(
        direction=_direction(own, large, sizes) if bins.is_ordered else "differs by level",
        highest=highest,
        lowest=lowest,
        outcome=outputs[best] if len(outputs) > 1 else "",
    )


def _ends(means: Array) -> tuple[int, int]:
    return int(means.argmax()), int(means.argmin())


def _direction(means: Array, codes: Array, sizes: Array) -> str:
    """What the outcome does as the field grows, unless being missing tells far more."""
    known = means[codes > 0]
    is_higher = means[0] > np.average(known, weights=sizes[codes > 0])
    by_its_gaps = f"{'higher' if is_higher else 'lower'} where it is missing"
    if len(known) < 2 or np.ptp(known) < np.ptp(means) / 2:
        return by_its_gaps
    steadiness = np.corrcoef(np.arange(len(known)), known)[0, 1]
    inner = [0 < at < len(known) - 1 for at in _ends(known)]
    if abs(steadiness) >= _STEADY or not any(inner):
        return "rises with it" if steadiness > 0 else "falls as it rises"
    # An end that stands out gives the direction, if the rest are about level.
    if abs(known[-1] - known[0]) > 0.75 * np.ptp(known):
        return "rises with it" if known[-1] > known[0] else "falls as it rises"
    if np.ptp(known) < np.ptp(means):
        return by_its_gaps
    if all(inner):
        return "goes up and down"
    return "highest in the middle" if inner[0] else "lowest in the middle"
