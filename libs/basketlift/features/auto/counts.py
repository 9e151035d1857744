"""Tables whose counts rise and fall with one of them, as clicks and orders do with visits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketlift.features.auto.profiles import Profile

_FEWEST_LEVELS, _FEWEST_PARTS, _MOST_PARTS = 4, 3, 12
_RISES, _SAME = 0.4, 0.999


class Counts(NamedTuple):
    """Each part says little more than the whole does, until it is divided by it."""

    whole: str
    parts: list[str]
    """The largest first, whose ratios are the least noisy."""


def counts_of(profile: Profile, numbers: Sequence[str]) -> Counts | None:
    """The largest count that several smaller ones rise with."""
    counts = [column for column in numbers if _is_a_count(profile, column)]
    counts.sort(key=lambda column: -np.nanmean(profile.columns[column]))
    for at, whole in enumerate(counts):
        parts = [
            c for c in counts[at + 1 :] if _RISES <= profile.signed_correlation(c, whole) < _SAME
        ]
        if len(parts) >= _FEWEST_PARTS:
            return Counts(whole, parts[:_MOST_PARTS])
    return None


def is_a_rate(profile: Profile, number: str, counts: Counts) -> bool:
    """Whether it has been divided already: it has fractions, and does not rise with the whole."""
    return (
        _has_fractions(profile, number)
        and profile.signed_correlation(number, counts.whole) < _RISES
    )


def _is_a_count(profile: Profile, number: str) -> bool:
    is_varied = profile.levels(number) >= _FEWEST_LEVELS
    is_natural = not _has_fractions(profile, number) and np.nanmin(profile.columns[number]) >= 0
    return bool(is_varied and is_natural)


def _has_fractions(profile: Profile, number: str) -> bool:
    return bool(np.nan_to_num(profile.columns[number] % 1).any())
