"""The methods that compete. Each continues a series by `ahead` periods."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from basketlift.forecasting.calendar import Numbers

NAIVE = "seasonal naive"


class Series(NamedTuple):
    values: Numbers
    season: int
    ahead: int
    columns: Numbers
    """Known for the past and the periods ahead: the calendar and any predictors."""

    @property
    def cycle(self) -> int:
        """The season, if there is enough history to estimate it."""
        return self.season if len(self.values) >= 2 * self.season else 1


def seasonal_naive(series: Series) -> Numbers:
    return np.resize(
        series.values[-series.season if len(series.values) >= series.season else -1 :], series.ahead
    )


def recent_mean(series: Series) -> Numbers:
    return np.full(series.ahead, series.values[-max(2 * series.season, 8) :].mean())


def smoothing(series: Series) -> Numbers:
    """Holt-Winters with a damped trend."""
    seasonal = {"seasonal": "add", "seasonal_periods": series.cycle} if series.cycle > 1 else {}
    start = "heuristic" if len(series.values) >= 10 + series.cycle else "estimated"
    model = ExponentialSmoothing(
        series.values, trend="add", damped_trend=True, initialization_method=start, **seasonal
    )
    return np.asarray(model.fit(damping_trend=0.98, use_brute=False).forecast(series.ahead))


def theta(series: Series) -> Numbers:
    model = ThetaModel(
        series.values, period=series.cycle, deseasonalize=series.cycle > 1, method="additive"
    )
    return np.asarray(model.fit().forecast(series.ahead))


def regression(series: Series) -> Numbers:
    """On a trend, the calendar and the predictors. The latest errors carry on, and fade."""
    past = len(series.values)
    x = np.column_stack([np.arange(past + series.ahead), series.columns[: past + series.ahead]])
    x = (x - x[:past].mean(0)) / np.where(x[:past].std(0) > 0, x[:past].std(0), np.inf)
    fitted = Ridge(1.0).fit(x[:past], series.values).predict(x)
    recent = (series.values - fitted[:past])[-max(3, min(2 * series.season, 14) // 2) :].mean()
    return np.asarray(fitted[past:] + recent * 0.95 ** np.arange(1, series.ahead + 1))


def _in_proportion(method: Callable[[Series], Numbers]) -> Callable[[Series], Numbers]:
    """Where all values are well above zero, swings are taken to grow with the level."""

    def scaled(series: Series) -> Numbers:
        if series.values.min() < 0.05 * np.median(series.values) or series.values.min() <= 0:
            return method(series)
        return np.exp(method(series._replace(values=np.log(series.values))))

    return scaled


MODELS = {
    "exponential smoothing": _in_proportion(smoothing),
    "theta": _in_proportion(theta),
    "regression": _in_proportion(regression),
}
BASELINES = {NAIVE: seasonal_naive, "recent mean": recent_mean}
