"""Exponential smoothing around a known pattern, for a whole grid of settings at once."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from basketlift.forecasting.calendar import Numbers
from basketlift.models.jit import in_place

_LEVELS = (0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0)
_TRENDS = ((0, 0), (0.02, 0.9), (0.15, 0.85), (0.01, 0.98), (0.1, 0.98), (0, 1), (0.05, 1))
_CYCLES, _ECHOES = (0.0, 0.05, 0.2), (0.0, 0.4, 0.75)
_GRID = np.array(
    [
        (alpha, beta, phi, gamma, rho)
        for alpha, (beta, phi), gamma, rho in product(_LEVELS, _TRENDS, _CYCLES, _ECHOES)
        if alpha < 0.5 or not (rho or gamma > 0.1)
    ]
)
"""An error moves the level by alpha, the trend by beta times that, and its place in the cycle by
gamma of the rest. What remains is an echo. The trend fades by phi a period, and the echo by rho."""
_ALPHA, _BETA, _PHI, _GAMMA, _RHO = _GRID.T
_COMPLEXITY = 1.5 * (_PHI > 0) + (_GAMMA > 0) + (_RHO > 0)
_SHARPNESS = 0.25
_OUTLIER, _NOISE_RATE = 3.0, 0.07
_RECENT, _MOST_PERIODS = 28, 730


class Smoothed(NamedTuple):
    """Each array has a row for every setting. The pattern is not in the forecasts."""

    forecasts: Numbers
    losses: Numbers
    noises: Numbers
    """The recent mean absolute error one period ahead."""
    weights: Numbers

    def forecast(self) -> Numbers:
        return self.weights @ self.forecasts

    def spread(self) -> Numbers:
        """The standard error at each distance, with the settings' disagreement."""
        steps = np.arange(1, self.forecasts.shape[1])
        trends = (_ALPHA * _BETA)[:, None] * np.cumsum(_PHI[:, None] ** steps, axis=1)
        echoes = ((1 - _ALPHA) * (1 - _GAMMA))[:, None] * _RHO[:, None] ** steps
        carried = np.column_stack([np.ones(len(_GRID)), _ALPHA[:, None] + trends + echoes])
        variances = ((1.25 * self.noises) ** 2 + self.losses) / 2
        within = variances[:, None] * np.cumsum(carried**2, axis=1)
        between = (self.forecasts - self.forecast()) ** 2
        return np.asarray(np.sqrt(self.weights @ (within + between)))


def smooth(values: Numbers, factors: Numbers, cycle: int, ahead: int, patience: int) -> Smoothed:
    """An outlier moves little, unless more than `patience` have come in a row on its side."""
    values, factors = (np.array(each[-_MOST_PERIODS:]) for each in (values, factors))
    levels, trends = _starts(values, factors)
    noise = float(np.abs(np.diff(values / np.maximum(factors, 0.5))[:_RECENT]).mean())
    # Errors count in proportion to the level, as if it had always been today's.
    sizes = uniform_filter1d(values, _RECENT) / (uniform_filter1d(factors, _RECENT) + 1e-9)
    today = max(sizes[-1], 0.1 * sizes.mean(), 1e-12)
    emphasis = (today / np.maximum(sizes, 0.5 * today)) ** 2
    forecasts, (losses, noises) = np.empty((len(_GRID), ahead)), np.empty((2, len(_GRID)))
    past, cycles = np.stack([values, factors, emphasis]), np.zeros((len(_GRID), cycle))
    _run(past, _GRID, levels, trends, cycles, noise, patience, forecasts, losses, noises)
    losses += (1e-9 * today) ** 2
    return Smoothed(forecasts, losses, noises, _weights(losses, len(values)))


def _weights(losses: Numbers, periods: int) -> Numbers:
    """By likelihood, but flatter: the best fit one period ahead is seldom the best further on."""
    scores = _SHARPNESS * min(periods, 200) / 2 * np.log(losses) + _COMPLEXITY
    weights = np.exp(scores.min() - scores)
    return np.asarray(weights / weights.sum())


def _starts(values: Numbers, factors: Numbers) -> tuple[Numbers, Numbers]:
    """Each setting's level and trend before the first period, from as many as it remembers."""
    times = np.arange(1, len(values) + 1)
    sums = np.cumsum([factors, factors * times, factors * times**2, values, values * times], axis=1)
    remembered = np.clip(1.5 / _ALPHA, np.where(_PHI > 0, 10, 1), None).astype(int)
    first = sums[:, np.minimum(remembered, len(values)) - 1]
    weight, time, square, value, moment = np.where((_PHI == 1) & (_BETA == 0), sums[:, -1:], first)
    slopes = (weight * moment - time * value) / np.maximum(weight * square - time**2, 1e-9)
    trends = np.where(_PHI > 0.95, slopes, 0)
    return (first[3] - trends * first[1]) / np.maximum(first[0], 1e-9), trends


@in_place
def _run(
    past: Numbers,
    grid: Numbers,
    levels: Numbers,
    trends: Numbers,
    cycles: Numbers,
    first_noise: float,
    patience: int,
    forecasts: Numbers,
    losses: Numbers,
    noises: Numbers,
) -> None:
    count, cycle = past.shape[1], cycles.shape[1]
    for row in range(len(grid)):
        alpha, beta, phi = grid[row, 0], grid[row, 1], grid[row, 2]
        gamma, rho = grid[row, 3], grid[row, 4]
        level, trend, echo = levels[row], trends[row], 0.0
        loss, noise, streak, place = 0.0, first_noise, 0, 0
        calm, lasted = first_noise, 0
        for at in range(count + forecasts.shape[1]):
            trend *= phi
            level += trend
            echo *= rho
            expected = level + cycles[row, place] + echo
            if at >= count:
                forecasts[row, at - count] = expected
            else:
                factor = past[1, at]
                # A period of which little is expected says little about the level.
                error = (past[0, at] - expected * factor) / (factor if factor >= 0.5 else 1.0)
                side = int(error > _OUTLIER * noise) - int(error < -_OUTLIER * noise)
                streak = streak + side if streak * side > 0 else side
                step = side * _OUTLIER * noise if 0 < abs(streak) <= patience else error
                loss += past[2, at] * step * (2 * error - step)
                noise += _NOISE_RATE * (abs(step) - noise)
                level += alpha * step
                trend += alpha * beta * step
                cycles[row, place] += gamma * (1 - alpha) * step
                echo += (1 - gamma) * (1 - alpha) * step
                lasted = lasted + 1 if abs(echo) > _OUTLIER * calm else 0
                if not lasted:
                    calm = noise
                elif patience and lasted > 3 * patience:  # So long an echo is a new level.
                    level, echo = level + echo, 0.0
            place = place + 1 if place + 1 < cycle else 0
        losses[row], noises[row] = loss / count, noise
