"""Inputs whose values give the outcome away. Nothing here needs Spark."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy import stats

from basketlift.features.guard.merits import Single, Training, codes_of, commonest, together
from basketlift.models.rows import Array, InputRows, Values

_PERFECT, _STRONG, _UNLIKELY = 0.9999, 0.9, 1e-4
_EMPTY = {"", "0", "false", "no", "none", "n/a", "unknown", "pending", "open"}


class Bar(NamedTuple):
    """How well an input must do to be taken for a leak."""

    merit: float
    error_share: float
    """The most of the error that all other inputs together make."""
    doubt: int
    """So many of the rarest class count as errors, since a small sample flatters."""


# An honest measurement can be very good, as in the iris data. A flag or a code seldom is.
_MEASUREMENT, _FLAG, _FOR_A_NUMBER = Bar(0.975, 1 / 8, 2), Bar(0.9, 1 / 3, 2), Bar(0.98, 1 / 8, 1)


def giveaways(training: Training, open_rows: InputRows, judged: Collection[str]) -> dict[str, str]:
    """Those of the `judged` inputs that leak, with the evidence. The others are taken as honest."""
    if len(np.unique(training.labels)) < 2:
        return {}
    singles = {column: Single(training.rows[column], training) for column in judged}
    found = {}
    for column, single in singles.items():
        if column in open_rows and (evidence := _empty_when_open(single, open_rows[column])):
            found[column] = evidence
    suspects = [c for c, single in singles.items() if c not in found and _could_leak(single)]
    if suspects:
        honest = [
            singles.get(column) or Single(values, training)
            for column, values in training.rows.items()
            if column not in found and column not in suspects
        ]
        others, metric = together(honest, training), "AUC" if training.has_classes else "R²"
        for column in (column for column in suspects if _outdoes(singles[column], others)):
            found[column] = (
                f"gives the outcome away: alone it reaches {metric} {singles[column].merit:.3f}, "
                f"and the other inputs together {others:.3f}"
            )
    return found


def _bar(single: Single) -> tuple[Bar, float]:
    """The bar that an input is held to, and its merit less the doubt."""
    if not single.training.has_classes:
        bar = _FOR_A_NUMBER
    else:
        bar = _FLAG if single.is_flag else _MEASUREMENT
    return bar, single.merit - bar.doubt / single.training.rarest


def _could_leak(single: Single) -> bool:
    if single.merit < _STRONG:
        return False
    bar, merit = _bar(single)
    return single.merit >= _PERFECT or merit >= bar.merit


def _outdoes(single: Single, others: float) -> bool:
    training = single.training
    if single.merit >= _PERFECT and len(training.labels) >= 20:
        is_a_copy = single.is_flag or not training.has_classes
        if is_a_copy or others < (0.995 if training.rarest >= 100 else _STRONG):
            return True
    bar, merit = _bar(single)
    return merit >= bar.merit and 1 - merit <= bar.error_share * (1 - others)


def _empty_when_open(single: Single, open_values: Values) -> str | None:
    training, values = single.training, single.plain(open_values)
    if not len(values):
        return None
    usual, share = commonest(values)
    is_filled = ~_equals(single.values, usual)
    closed, still_open = float(np.average(is_filled, weights=training.weights)), 1 - share
    chance = stats.binom.cdf(round(still_open * len(values)), len(values), closed)
    # What is filled only for responders needs less of a gap: some open rows have responded already.
    gap = 3 if _marks_one_class(is_filled, training) else 10
    if still_open > closed / gap or chance > _UNLIKELY:
        return None
    if usual is not None:
        # Open examples may well share a month or a campaign, and a flag may simply have drifted.
        is_empty = usual == 0 or str(usual).lower() in _EMPTY
        is_two_valued = len(np.unique(codes_of(single.values))) <= 2
        is_the_default = is_empty or closed < 0.5
        needed = 0.0 if is_empty and not is_two_valued else 0.6 if is_the_default else 0.75
        # R² of 0 is an AUC of 0.5.
        merit = single.merit if training.has_classes else (1 + single.merit) / 2
        if merit < needed or _goes_by_the_day(is_filled, training.days):
            return None
    return (
        f"known only afterwards: it is filled for {closed:.0%} of the training examples, but for "
        f"{still_open:.0%} of the {len(values):,} open ones looked at"
    )


def _marks_one_class(is_filled: Array, training: Training) -> bool:
    if not training.has_classes or not is_filled.any():
        return False
    label, share = commonest(training.labels[is_filled].astype(float))
    usually = float(np.average(training.labels == label, weights=training.weights))
    return share >= 0.95 and usually < 0.75


def _goes_by_the_day(is_filled: Array, days: Array | None) -> bool:
    if days is None:
        return False
    _, day, sizes = np.unique(days, return_inverse=True, return_counts=True)
    shares = np.bincount(day, is_filled) / sizes
    return bool((sizes > 1).any() and np.isin(shares, (0, 1)).all())


def _equals(values: Values, value: object) -> Array:
    if isinstance(values, np.ndarray):
        return np.isnan(values) if value is None else values == value
    return np.asarray(values.isna() if value is None else values == value)
