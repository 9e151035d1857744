"""What zeros mean: a closed weekday, occasional demand, or a series that has stopped."""

import numpy as np

from basketlift.forecasting.calendar import Calendar, Flags, Numbers

_QUIET_WEEKS, _QUIET_DAYS = 8, 14
_RECENT, _UNLIKELY = 60, 0.002
_RARELY, _LATELY = 0.05, 3


def closed_days(values: Numbers, calendar: Calendar) -> Flags:
    """The days ahead that fall on a weekday on which nothing happens, though it does on others."""
    if not calendar.is_daily or len(values) < 7 * _QUIET_WEEKS // 2:
        return np.zeros(calendar.ahead, bool)
    weeks = values[-7 * min(_QUIET_WEEKS, len(values) // 7) :].reshape(-1, 7) != 0
    is_quiet = ~weeks.any(0)
    chance = (1 - weeks.mean()) ** len(weeks)
    is_clear = weeks.any() and (chance < _UNLIKELY or weeks[:, ~is_quiet].mean() > 0.7)
    return np.resize(is_quiet & is_clear, calendar.ahead)


def floor_of(values: Numbers) -> float:
    """The least that may be forecast. The odd refund of long ago does not make sales a balance."""
    is_negative = values < 0
    return -np.inf if is_negative.mean() > _RARELY or is_negative[-_LATELY:].any() else 0.0


def share_of_zeros(values: Numbers, calendar: Calendar) -> float:
    """Among recent periods, other than closed weekdays."""
    recent = values[-2 * _RECENT :] == 0
    if calendar.is_daily and len(recent) >= 7 * _QUIET_WEEKS // 2:
        weeks = recent[len(recent) % 7 :].reshape(-1, 7)
        if not weeks.all():
            return float(weeks[:, ~weeks.all(0)].mean())
    return float(recent.mean())


def silence(is_active: Flags, calendar: Calendar) -> int:
    """For how many periods nothing has happened, if that is unlike any earlier pause. Else 0."""
    active = np.flatnonzero(is_active)
    if not len(active):
        return 0
    quiet = int(len(is_active) - 1 - active[-1])
    if quiet * calendar.every.length < _QUIET_DAYS:
        return 0
    before = is_active[active[0] : active[-1] + 1][-_RECENT:]
    chance = ((np.sum(~before) + 1) / (len(before) + 2)) ** quiet
    longest_pause = np.diff(active).max(initial=1) - 1
    return quiet if chance < _UNLIKELY and quiet > 1.5 * longest_pause else 0
