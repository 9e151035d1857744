"""What forecasts are compared with: statsforecast's automatic models, and two rules of thumb."""

import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from statsforecast.models import MSTL, AutoARIMA, AutoETS, AutoTheta

SEASONS = {"1d": 7, "1w": 52, "1mo": 12, "3mo": 4}
YEARS = {"1d": 365, "1w": 52, "1mo": 12, "3mo": 4}
PEERS = ("AutoETS", "AutoTheta", "AutoARIMA", "MSTL")


class Answer(NamedTuple):
    lines: np.ndarray
    """The forecast, and the lower and upper ends of its 80% interval."""
    seconds: float


def peer_model(name: str, every: str, length: int) -> Any:
    """A season is given only where the history has two. MSTL takes the long ones."""
    season = SEASONS[every] if length >= 2 * SEASONS[every] else 1
    short = season if season <= 12 else 1
    if name == "MSTL":
        seasons = sorted({each for each in (season, YEARS[every]) if 1 < each < length / 2})
        return MSTL(seasons) if seasons else AutoETS()
    if name == "AutoARIMA":
        return AutoARIMA(season_length=short, approximation=length > 150)
    return AutoETS(short) if name == "AutoETS" else AutoTheta(season)


def peer_answer(name: str, every: str, history: np.ndarray, ahead: int) -> Answer:
    """From six years of days at most, as ours. A history that is never negative has a floor."""
    history = history[-2200:]
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        found = peer_model(name, every, len(history)).forecast(history, ahead, level=[80])
    lines = np.array([found["mean"], found["lo-80"], found["hi-80"]])
    floor = 0 if history.min() >= 0 else -np.inf
    return Answer(np.maximum(lines, floor), time.process_time() - started)


def seasonal_naive(every: str, history: np.ndarray, ahead: int) -> np.ndarray:
    season = SEASONS[every] if len(history) >= SEASONS[every] else 1
    return np.resize(history[-season:], ahead)


def last_year_rescaled(history: np.ndarray, ahead: int) -> np.ndarray:
    """The same weekday 52 weeks before, times the growth of the last four weeks on theirs."""
    growth = history[-28:].sum() / history[-392:-364].sum()
    return history[-364:][:ahead] * growth


def median_of_four(history: np.ndarray, ahead: int) -> np.ndarray:
    return np.resize(np.median(history[-28:].reshape(4, 7), axis=0), ahead)
