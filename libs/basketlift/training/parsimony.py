"""The one-standard-error rule: a model that can be read wins if it cannot be told from the best."""

from itertools import islice

import numpy as np

from basketlift.learners.families import FAMILIES
from basketlift.metrics.outcomes import mean_of, resampled_weights
from basketlift.training.search import Study, Trial

_RESAMPLES = 60
_MOST_CONCEDED = 0.005
"""Of the best's figure. Folds with few responses cannot tell even a wide gap from noise."""


def simplest_first(study: Study, ranked: list[Trial], metric: str) -> list[Trial]:
    """The ranked trials, with the one to be chosen moved to the front.

    A forest or a booster is no easier to read than an average of them, so it gets no such favour.
    """
    best = ranked[0]
    rival = next((trial for trial in ranked if _is_readable(trial)), best)
    behind = abs(best.mean(metric) - rival.mean(metric))
    is_close = rival is not best and behind <= _MOST_CONCEDED * abs(best.mean(metric))
    if is_close and behind <= standard_error(study, best, rival, metric):
        return [rival, *(trial for trial in ranked if trial is not rival)]
    return ranked


def _is_readable(trial: Trial) -> bool:
    return not (trial.failure or trial.members) and FAMILIES[trial.family].readable


def standard_error(study: Study, one: Trial, other: Trial, metric: str) -> float:
    """Of the difference between two means over the folds, when entities are drawn again."""
    ones, others = one.outcomes(study), other.outcomes(study)
    differences = []
    for weights in islice(resampled_weights(ones, study.seed), _RESAMPLES):
        by_fold = [
            study.task.measure(mine, metric, drawn) - study.task.measure(theirs, metric, drawn)
            for mine, theirs, drawn in zip(ones, others, weights, strict=True)
        ]
        differences.append(mean_of(by_fold))
    return float(np.nanstd(differences))
