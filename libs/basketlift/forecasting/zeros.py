"""What zeros mean: a closed weekday or season, occasional demand, or a series that has stopped."""

import numpy as np
from scipy.ndimage import binary_opening, maximum_filter1d

from basketlift.forecasting.calendar import Calendar, Flags, Numbers

_QUIET_WEEKS, _QUIET_DAYS = 8, 14
_RECENT, _UNLIKELY = 60, 0.002
_RARELY, _LATELY = 0.05, 3
_STEADY, _FEWEST, _COMPARED = 3, 6, 12


def closed_days(values: Numbers, calendar: Calendar) -> Flags:
    """The days ahead that fall on a weekday on which nothing happens, though it does on others."""
    if not calendar.is_daily or len(values) < 7 * _QUIET_WEEKS // 2:
        return np.zeros(calendar.ahead, bool)
    weeks = values[-7 * min(_QUIET_WEEKS, len(values) // 7) :].reshape(-1, 7) != 0
    is_quiet = ~weeks.any(0)
    chance = (1 - weeks.mean()) ** len(weeks)
    is_clear = weeks.any() and (chance < _UNLIKELY or weeks[:, ~is_quiet].mean() > 0.7)
    return np.resize(is_quiet & is_clear, calendar.ahead)


def off_season(values: Numbers, calendar: Calendar) -> Flags:
    """The past periods in which the series was shut, if it is so for one long stretch a year.

    One year is evidence enough, unless another was open at that time.
    """
    year, none = round(calendar.year), np.zeros(len(values), bool)
    if year < 4 or len(values) < year or values[-year:].all():
        return none
    is_zero, shortest = values == 0, int(np.ceil(7 * _QUIET_WEEKS / calendar.every.length))
    # Either end of the history may cut a stretch short.
    padded = np.pad(is_zero, shortest, mode="wrap" if len(values) < year + shortest else "edge")
    is_shut = binary_opening(padded, np.ones(max(shortest, 2)))[shortest:-shortest]
    latest = is_shut[-year:]
    if np.sum(latest & ~np.roll(latest, 1)) != 1 or latest.sum() < shortest:
        return none
    is_patchy = is_zero[~is_shut].mean() > (0.4 if calendar.is_daily else 0.1)
    either, both = is_shut[year:] | is_shut[:-year], is_zero[year:] & is_zero[:-year]
    is_repeated = both[either][-year:].sum() >= 0.6 * min(either.sum(), year)
    return is_shut if is_repeated and not is_patchy else none


def in_season(values: Numbers, calendar: Calendar) -> Flags:
    """The past periods well within the year before's season, whose ends may move by two weeks."""
    is_shut, year = off_season(values, calendar), round(calendar.year)
    if not is_shut.any():
        return ~is_shut
    was_shut = np.concatenate([is_shut[:year], is_shut])
    reach = round(_QUIET_DAYS / calendar.every.length)
    return np.asarray(~maximum_filter1d(was_shut, 2 * reach + 1)[: len(values)])


def floor_of(values: Numbers) -> float:
    """The least that may be forecast. The odd refund of long ago does not make sales a balance."""
    is_negative = values < 0
    return -np.inf if is_negative.mean() > _RARELY or is_negative[-_LATELY:].any() else 0.0


def share_of_zeros(values: Numbers, calendar: Calendar) -> float:
    """Among recent periods, other than closed weekdays and seasons."""
    recent = values[~off_season(values, calendar)][-2 * _RECENT :] == 0
    if calendar.is_daily and len(recent) >= 7 * _QUIET_WEEKS // 2:
        weeks = recent[len(recent) % 7 :].reshape(-1, 7)
        if not weeks.all():
            return float(weeks[:, ~weeks.all(0)].mean())
    return float(recent.mean())


def silence(values: Numbers, calendar: Calendar) -> int:
    """For how many periods nothing has happened, if that is unlike any earlier pause. Else 0."""
    is_active = np.nan_to_num(values) != 0
    active = np.flatnonzero(is_active)
    if not len(active):
        return 0
    quiet = int(len(is_active) - 1 - active[-1])
    if quiet * calendar.every.length < _QUIET_DAYS:
        return 0
    before = is_active[active[0] : active[-1] + 1][-_RECENT:]
    chance = ((np.sum(~before) + 1) / (len(before) + 2)) ** quiet
    longest_pause = np.diff(active).max(initial=1) - 1
    is_unlikely = chance < _UNLIKELY or (not longest_pause and _is_far_from_zero(values[active]))
    return quiet if is_unlikely and quiet > 1.5 * longest_pause else 0


def _is_far_from_zero(values: Numbers) -> bool:
    """Whether the latest values' dips are too shallow to reach it. Peaks say nothing of that."""
    latest = values[-_COMPARED:]
    usual = np.median(latest)
    dip = np.sqrt(2 * np.mean(np.minimum(latest - usual, 0) ** 2))
    return len(latest) >= _FEWEST and bool(usual > _STEADY * dip)
