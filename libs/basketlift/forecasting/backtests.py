"""Chooses a method by forecasting the past, and measures how that choice would have fared."""

import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from basketlift.forecasting.calendar import Calendar, Numbers
from basketlift.forecasting.methods import BASELINES, MODELS, NAIVE, Series
from basketlift.metrics.outcomes import mean_of

ORIGINS = 8
_FEWEST_PERIODS, _FEWEST_ERRORS, _QUIET_WEEKS = 8, 4, 8
_COMBINED = "combination"


@dataclass(frozen=True)
class Outlook:
    method: str
    forecast: Numbers
    margin: Numbers
    error: float
    """Mean absolute, in backtests in which the method was chosen from earlier ones alone."""
    naive_error: float
    coverage: float
    judged: int
    """The number of backtested periods."""


@dataclass(frozen=True)
class _Backtest:
    origin: int
    level: float
    errors: dict[str, Numbers]

    def known_at(self, moment: int, method: str) -> Numbers:
        return self.errors[method][: moment - self.origin]


def outlook(values: Numbers, predictors: Numbers, calendar: Calendar, coverage: float) -> Outlook:
    """`values` end just before `calendar.now`; `predictors` have a row for them and those ahead."""
    ahead, season, past = calendar.stop - calendar.now, calendar.season, len(values)
    known, waves = (columns[-(past + ahead) :] for columns in calendar.columns())

    def forecasts(origin: int) -> dict[str, Numbers]:
        columns = np.hstack(
            [known, predictors, *([waves] if calendar.covers_a_year(origin) else [])]
        )
        return _forecasts(Series(values[:origin], season, ahead, columns))

    earliest = max(min(_FEWEST_PERIODS, past // 2), min(2 * season, past // 2), 1)
    step = int(np.clip((past - earliest) // ORIGINS, 1, max(ahead, 2)))
    tests: list[_Backtest] = []
    errors, naive, covered = [], [], []
    for origin in range(past - step, earliest - 1, -step)[:ORIGINS][::-1]:
        actual = values[origin : origin + ahead]
        test = _Backtest(
            origin,
            _level(values[:origin], season),
            {m: np.abs(f[: len(actual)] - actual) for m, f in forecasts(origin).items()},
        )
        method = _choice(tests, origin)
        errors += list(test.errors[method])
        naive += list(test.errors[NAIVE])
        margin = _margin(tests, origin, method, coverage, ahead)[: len(actual)] * test.level
        covered += list((test.errors[method] <= margin)[~np.isnan(margin)])
        tests.append(test)
    method = _choice(tests, past)
    margin = _margin(tests, past, method, coverage, ahead) * _level(values, season)
    margin = np.where(_closed(values, season, ahead), 0, margin)
    error, naive_error, held = (mean_of(each) for each in (errors, naive, covered))
    return Outlook(method, forecasts(past)[method], margin, error, naive_error, held, len(errors))


def _forecasts(series: Series) -> dict[str, Numbers]:
    """A model that cannot be fitted, for want of history or variation, gives the recent mean."""
    found = {name: method(series) for name, method in BASELINES.items()}
    for name, method in MODELS.items():
        found[name] = found["recent mean"]
        if len(series.values) >= _FEWEST_PERIODS and np.ptp(series.values) > 0:
            with (
                warnings.catch_warnings(action="ignore"),
                suppress(ValueError, np.linalg.LinAlgError),
            ):
                found[name] = np.where(np.isfinite(ahead := method(series)), ahead, found[name])
    found[_COMBINED] = np.mean([found[name] for name in MODELS], axis=0)
    floor, closed = (
        0 if series.values.min() >= 0 else -np.inf,
        _closed(series.values, series.season, series.ahead),
    )
    return {name: np.where(closed, 0, np.maximum(values, floor)) for name, values in found.items()}


def _closed(values: Numbers, season: int, ahead: int) -> Numbers:
    """The days ahead that fall on a weekday on which nothing happens, though it does on others."""
    if season != 7 or len(values) < 7 * _QUIET_WEEKS // 2:
        return np.zeros(ahead)
    weeks = values[-7 * min(_QUIET_WEEKS, len(values) // 7) :].reshape(-1, 7) != 0
    return np.resize(~weeks.any(0) & (weeks.mean(0).max() > 0.7), ahead)


def _level(values: Numbers, season: int) -> float:
    return (
        float(np.abs(values[-max(2 * season, 28 if season == 7 else 6) :]).mean())
        or float(np.abs(values).mean())
        or 1.0
    )


def _choice(tests: list[_Backtest], moment: int) -> str:
    """The combination is hard to beat, so another method must do clearly better."""
    if len(tests) < 2:
        return _COMBINED
    totals = {
        method: sum(test.known_at(moment, method).sum() for test in tests)
        for method in tests[0].errors
    }
    return min(totals, key=lambda method: totals[method] * (0.85 if method == _COMBINED else 1))


def _margin(
    tests: list[_Backtest], moment: int, method: str, coverage: float, ahead: int
) -> Numbers:
    """A conformal quantile of earlier errors, relative to the level, which widens with distance."""
    widening = np.arange(1, ahead + 1) ** 0.25
    scores = [
        e / test.level / w
        for test in tests
        for e, w in zip(test.known_at(moment, method), widening, strict=False)
    ]
    if len(scores) < _FEWEST_ERRORS:
        return np.full(ahead, np.nan)
    # Errors from one origin move together, so the allowance for few of them counts origins too.
    share = min(1.0, coverage * (1 + 1 / np.sqrt(len(scores) * len(tests))))
    return np.asarray(np.quantile(scores, share, method="higher") * widening)
