"""How wide a range must be, given the errors that backtests made."""

import numpy as np
from scipy.special import stdtrit

from basketlift.forecasting.calendar import Numbers

_FEWEST_ERRORS = 4
_DEGREES_OF_FREEDOM = 5
_MISSES_ASSUMED = 0.6
_WIDEST = 1.5


def multiple(scores: list[Numbers], coverage: float, is_two_sided: bool) -> float:
    """How many standard errors hold `coverage` of the outcomes. NaN if too few are known.

    `scores` are, for each backtest, its actual values less its forecasts, in standard errors.
    """
    pooled = np.concatenate([[], *scores])
    if len(pooled) < _FEWEST_ERRORS:
        return np.nan
    sizes = np.abs(pooled) if is_two_sided else pooled
    seen = float(np.quantile(sizes, coverage, method="weibull"))
    if not is_two_sided:
        return max(seen, 0.0)
    # Errors from one origin move together, so it is origins that count as evidence. The fewer
    # misses they should have had, the more is left to a distribution with heavy tails.
    misses = (1 - coverage) * sum(len(each) > 0 for each in scores)
    trust = misses / (misses + _MISSES_ASSUMED)
    assumed = stdtrit(_DEGREES_OF_FREEDOM, (1 + coverage) / 2)
    # One shock spoils every backtest that spans it, and is in today's standard error already.
    return float(trust * min(seen, _WIDEST * assumed) + (1 - trust) * assumed)
