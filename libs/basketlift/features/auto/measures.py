"""What the values of a table's numbers show, where their names say nothing."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from basketlift.features.auto.profiles import Profile
from basketlift.features.sweeps import DAY

_MOST_COMPARED, _NOTHING_NEW = 40, 1e-6
_FEWEST_KINDS, _MOST_KINDS, _PANEL, _OWN_SCALES, _VALUES_A_KIND = 4, 200, 0.4, 0.7, 5
_FEWEST_TO_TELL, _MOSTLY, _ALIKE, _CARRIED = 20, 0.9, 0.95, 0.6
_FEWEST_STEPS, _MOST_STEPS, _UPPER_HALF = 4, 12, 1 / 3
_MORNING = 8


def most_telling_first(profile: Profile, numbers: Sequence[str]) -> list[str]:
    """Each is the one that explains most of what those before it leave of all of them."""
    left, order = list(numbers[:_MOST_COMPARED]), []
    ranks = pd.DataFrame({column: profile.columns[column] for column in left}).rank(pct=True)
    # Unscaled, so that a number which is mostly empty or the same has little to explain.
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    unexplained = pd.DataFrame(centred.T @ centred / len(profile), left, left)
    while left:
        own = pd.Series(np.diag(unexplained), unexplained.index).clip(lower=_NOTHING_NEW)
        best = ((unexplained**2).sum() / own)[left].round(3).idxmax()
        unexplained -= np.outer(unexplained[best], unexplained[best]) / own[best]
        order.append(left.pop(left.index(best)))
    return [*order, *numbers[_MOST_COMPARED:]]


def panel_reading(
    profile: Profile, numbers: Sequence[str], labels: Sequence[str]
) -> tuple[str, str] | None:
    """A number, and the label that says what it measured.

    An occasion holds many of the kinds, as a basket does not, and each kind has its own scale.
    """
    kinds = [label for label in labels if _are_held_together(profile, label)]
    fits = {
        (number, kind): share
        for number, kind in product(numbers, kinds)
        if profile.levels(number) >= _VALUES_A_KIND * profile.levels(kind)
        and (share := _explained(profile, number, kind)) >= _OWN_SCALES
    }
    return max(fits, key=lambda pair: (profile.filled(pair[0]), fits[pair]), default=None)


def _are_held_together(profile: Profile, label: str) -> bool:
    if not _FEWEST_KINDS <= (levels := profile.levels(label)) <= _MOST_KINDS:
        return False
    held = pd.Series(profile.codes[label]).groupby(profile.occasions).nunique()
    return bool(held.mean() >= _PANEL * levels)


def has_scales_by_kind(profile: Profile, number: str, kind: str) -> bool:
    """As a reading has, or its upper limit. Pooled, it tells only which kinds were measured."""
    return _explained(profile, number, kind) >= _OWN_SCALES


def spells_out(profile: Profile, label: str, reading: str, kind: str) -> bool:
    """Whether it is the reading again, as text or in other units."""
    measured, pairs = pd.factorize(profile.codes[reading] * len(profile) + profile.codes[kind])
    values_recur = len(pairs) < _MOSTLY * len(profile)
    is_finer = profile.levels(label) > profile.levels(kind)
    return values_recur and is_finer and profile.is_fixed_within(label, measured)


def _explained(profile: Profile, number: str, label: str) -> float:
    ranks = profile.ranks[number]
    means = ranks.groupby(profile.codes[label]).transform("mean").where(ranks.notna())
    return float(means.var() / ranks.var())


def is_a_counter(profile: Profile, number: str) -> bool:
    """Whether it numbers each entity's rows from 1."""
    rows = pd.Series(profile.columns[number]).groupby(profile.entities)
    found = rows.agg(["min", "nunique", "size"]).query("size > 2")
    counts_out = (found["min"] == 1) & (found["nunique"] == found["size"])
    return len(found) >= _FEWEST_TO_TELL and bool(counts_out.mean() >= _MOSTLY)


def is_a_scale(profile: Profile, number: str) -> bool:
    """Whether it has a few steps, as stars do. A count with so few thins out towards its top."""
    values = profile.columns[number]
    middle = (np.nanmin(values) + np.nanmax(values)) / 2
    is_even = np.mean(values > middle) >= _UPPER_HALF * profile.filled(number)
    return _FEWEST_STEPS <= profile.levels(number) <= _MOST_STEPS and bool(is_even)


def keeps_to(profile: Profile, number: str, least: int, most: int) -> bool:
    """Whether it has only whole numbers from the one to the other."""
    values = profile.columns[number]
    return bool(np.isin(values[~np.isnan(values)], np.arange(least, most + 1)).all())


def is_a_time_of_day(profile: Profile, number: str) -> bool:
    """Whether it is hours and minutes, as 1745, or hours that lie mostly in the daytime."""
    values = profile.columns[number]
    if keeps_to(profile, number, 0, 24):
        return bool(np.nanmedian(values) >= _MORNING and np.nanmax(values) > 12)
    has_minutes = np.nanmax(values % 100) < 60 and np.nanmedian(values) >= 100 * _MORNING
    return bool(has_minutes) and keeps_to(profile, number, 0, 2400)


def carries_over(profile: Profile, number: str) -> bool:
    """Whether an entity's next value sets out from its last, as a balance or a weight does."""
    ranks = profile.ranks[number]
    occasions = ranks.groupby([profile.entities, profile.times]).mean().dropna()
    unusual = occasions - occasions.groupby(level=0).transform("mean")
    before = unusual.groupby(level=0).shift()
    if before.count() < _FEWEST_TO_TELL or not before.std():
        return False
    return bool(unusual.corr(before) >= _CARRIED)


def counts_days(profile: Profile, number: str, date: str | None = None) -> bool:
    """Whether it is the days from a day of the entity's own to that date, or to the row's time."""
    values = profile.columns[number]
    days = (profile.columns[date] if date else profile.times) // DAY
    rows = pd.DataFrame({"own": values, "origin": days - values}, profile.entities).dropna()
    spans = rows.groupby(level=0).max() - rows.groupby(level=0).min()
    # A count without a day 0 is one day off on one side of its origin.
    has_one_origin = spans["origin"][spans["own"] > 1] <= 1
    return len(has_one_origin) >= _FEWEST_TO_TELL and bool(has_one_origin.mean() >= _MOSTLY)


def tells_when(profile: Profile, number: str, date: str) -> bool:
    """Whether it counts up to a later date, as a length of stay or the day of an ending does."""
    waits = {"number": profile.columns[number], "wait": profile.columns[date] - profile.times}
    known = pd.DataFrame(waits).dropna()
    is_the_wait = len(known) >= _FEWEST_TO_TELL and abs(known.corr("spearman").iloc[0, 1]) >= _ALIKE
    return bool(is_the_wait) or counts_days(profile, number, date)
