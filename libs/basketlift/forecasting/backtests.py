"""Chooses a method by forecasting the past, and measures how that choice would have fared."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketlift.forecasting.calendar import Calendar, Flags, Numbers
from basketlift.forecasting.intervals import multiple
from basketlift.forecasting.methods import METHODS, Series, seasonal_naive
from basketlift.forecasting.occasions import occasions_of
from basketlift.forecasting.zeros import closed_days, floor_of, silence
from basketlift.metrics.outcomes import mean_of

ORIGINS = 12
STOPPED = "stopped"
_FEWEST_BACKTESTS, _FEW_PERIODS = 3, 8
_YEARS_USED, _PERIODS_USED = 6, 240
_CLEARLY_BETTER = 0.7
_FAR_OUTSIDE = 3


class Prediction(NamedTuple):
    method: str
    forecast: Numbers
    lower: Numbers
    upper: Numbers


@dataclass(frozen=True)
class Outlook:
    prediction: Prediction
    naive: Numbers
    silence: int
    """For how many periods the series has stopped, if it has."""
    error: float
    """Mean absolute, in backtests in which the method was chosen from earlier ones alone."""
    naive_error: float
    coverage: float
    backtested: int
    """The number of periods behind those figures."""
    expected_last: float
    """What was forecast for the last period, if that alone came out quite otherwise. Else NaN."""


@dataclass(frozen=True)
class _Attempt:
    """Every method's forecast from one origin."""

    origin: int
    forecasts: dict[str, Numbers]
    naive: Numbers
    spread: Numbers
    floor: float
    zeros: float

    def nearest(self, method: str) -> str:
        """The method itself or, where it gave no forecast, the one that was preferred."""
        return method if method in self.forecasts else next(iter(self.forecasts))

    def errors(self, known: Numbers, method: str) -> Numbers:
        """Of the periods that `known` has reached. NaN where the value is missing."""
        actual = known[self.origin : self.origin + len(self.naive)]
        return np.asarray(actual - self.forecasts[method][: len(actual)])

    def scores(self, known: Numbers, method: str, least: float) -> Numbers:
        """In standard errors of at least `least`, as any surprise is huge to a flawless past."""
        errors = self.errors(known, method)
        spread = self.spread[: len(errors)]
        counts = (spread > 0) & ~np.isnan(errors)
        return np.asarray(errors[counts] / np.maximum(spread[counts], least))


def outlook(values: Numbers, predictors: Numbers, calendar: Calendar, coverage: float) -> Outlook:
    """`values` end just before `calendar.now`, and are NaN where they are unknown.

    `predictors` have a row for each of them, and for each period ahead.
    """
    earlier: list[_Attempt] = []
    errors, naive_errors, held = [], [], []
    quiet, expected_last = silence(values, calendar), np.nan
    for origin in _origins(len(values), calendar):
        attempt = _attempt(values, predictors, calendar, origin)
        if STOPPED in attempt.forecasts and not quiet:
            continue  # That was a warning, and says nothing of how a running series is forecast.
        _, forecast, lower, upper = _predict(attempt, earlier, values[:origin], coverage)
        actual = values[origin : origin + calendar.ahead]
        at = np.flatnonzero(~np.isnan(actual))
        errors += list(np.abs(actual[at] - forecast[at]))
        naive_errors += list(np.abs(actual[at] - attempt.naive[at]))
        at = at[~np.isnan(upper[at])]
        held += list(_are_within(actual[at], lower[at], upper[at]))
        if origin + len(actual) == len(values) and not (quiet or calendar.is_daily):
            expected_last = _expected_if_surprising(actual, forecast, lower)
        earlier.append(attempt)
    attempt = _attempt(values, predictors, calendar, len(values))
    return Outlook(
        _predict(attempt, earlier, values, coverage),
        attempt.naive,
        quiet,
        error=mean_of(errors),
        naive_error=mean_of(naive_errors),
        coverage=mean_of(held),
        backtested=len(errors),
        expected_last=expected_last,
    )


def _expected_if_surprising(actual: Numbers, forecast: Numbers, lower: Numbers) -> float:
    """A range that starts at zero is that of occasional demand, which nothing surprises."""
    forecast, lower = forecast[: len(actual)], lower[: len(actual)]
    reach = np.maximum(_FAR_OUTSIDE * (forecast - lower), forecast / _FAR_OUTSIDE)
    is_far = (np.abs(actual - forecast) > reach) & (lower > 0)
    return float(forecast[-1]) if is_far[-1] and not is_far[:-1].any() else np.nan


def _filled(values: Numbers) -> Numbers:
    """Unknown values lie on the line between their neighbours."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.zeros(len(values))
    return np.asarray(np.interp(np.arange(len(values)), known, values[known]))


def _origins(past: int, calendar: Calendar) -> range:
    earliest = max(min(max(_FEW_PERIODS, 2 * calendar.season), past // 2), 1)
    step = int(np.clip((past - earliest) // ORIGINS, 1, max(calendar.ahead, 2)))
    return range(past - step, earliest - 1, -step)[:ORIGINS][::-1]


def _attempt(values: Numbers, predictors: Numbers, calendar: Calendar, origin: int) -> _Attempt:
    start = max(0, origin - max(round(_YEARS_USED * calendar.year), _PERIODS_USED))
    stop, late = origin + calendar.ahead, calendar.now - calendar.first - len(values)
    known = _filled(values[:origin])
    past = known[start:]
    occasions = occasions_of(calendar).between(late + start, late + stop)
    series = Series(past, predictors[start:stop], occasions, calendar)
    naive, floor = seasonal_naive(series), floor_of(past)
    if silence(known, calendar):
        nothing = np.zeros(calendar.ahead)
        return _Attempt(origin, {STOPPED: nothing}, naive, nothing, floor, 1.0)
    is_open = ~closed_days(past, calendar)
    forecasts, spread = {}, np.full(calendar.ahead, past.std())
    with np.errstate(all="ignore"):
        for name, method in METHODS.items():
            with suppress(np.linalg.LinAlgError):
                if (found := method(series)) is not None and np.isfinite(found).all():
                    forecasts[name] = np.where(is_open, np.maximum(found, floor), 0)
        forecasts = forecasts or {"seasonal naive": naive}
        with suppress(np.linalg.LinAlgError):
            spread = np.where(np.isfinite(found := series.spread()), found, spread)
    # The last known value may lie further back than the origin.
    unknown = np.argmax(~np.isnan(values[:origin][::-1]))
    spread = spread * np.sqrt(1 + unknown / np.arange(1, calendar.ahead + 1))
    return _Attempt(origin, forecasts, naive, spread * is_open, floor, series.zeros)


def _predict(
    attempt: _Attempt, earlier: list[_Attempt], known: Numbers, coverage: float
) -> Prediction:
    method = _choice(attempt, earlier, known)
    forecast = attempt.forecasts[method]
    if not attempt.spread.any() and len(known) >= _FEW_PERIODS:
        return Prediction(method, forecast, forecast, forecast)
    least = 0.2 * attempt.spread.mean()
    scores = [each.scores(known, each.nearest(method), least) for each in earlier]
    # Where zeros are too common to be misses, the range starts there, and all misses lie above.
    from_zero = attempt.floor == 0 and attempt.zeros > (1 - coverage) / 2
    margin = multiple(scores, coverage, is_two_sided=not from_zero) * attempt.spread
    lower = 0 * margin if from_zero else np.maximum(forecast - margin, attempt.floor)
    return Prediction(method, forecast, lower, forecast + margin)


def _choice(attempt: _Attempt, earlier: list[_Attempt], known: Numbers) -> str:
    """The first method is hard to beat, so another must have done clearly better."""
    preferred, *others = attempt.forecasts
    ratios = {preferred: _CLEARLY_BETTER}
    for other in others:
        both = [each for each in earlier if {preferred, other} <= set(each.forecasts)]
        if len(both) >= _FEWEST_BACKTESTS:
            theirs, ours = (_sizes(both, known, method) for method in (other, preferred))
            ratios[other] = float(np.max(theirs / ours)) if ours.all() else np.inf
    return min(ratios, key=ratios.__getitem__)


def _sizes(attempts: list[_Attempt], known: Numbers, method: str) -> Numbers:
    """Absolute and squared error. The first alone would favour zero for occasional demand."""
    errors = np.nan_to_num(np.concatenate([each.errors(known, method) for each in attempts]))
    return np.array([np.abs(errors).sum(), np.linalg.norm(errors)])


def _are_within(actual: Numbers, lower: Numbers, upper: Numbers) -> Flags:
    rounding = 1e-9 * np.abs(actual)
    return np.asarray((lower - rounding <= actual) & (actual <= upper + rounding))
