"""Gradient-boosted trees, by LightGBM."""

from dataclasses import dataclass, field

import lightgbm
import numpy as np

from basketlift.learners.families.contract import Predictor, Problem, Settings
from basketlift.learners.rows import Array, Matrix

_HELD_OUT, _PATIENCE, _FEWEST_ROUNDS = 0.15, 40, 30
_REFIT_ROWS = 50_000
"""Up to this size, the rows held out for early stopping are worth a second fit."""


@dataclass
class Booster(Predictor):
    fitted: lightgbm.Booster
    tuned: Settings = field(default_factory=dict)

    def predict(self, x: Matrix) -> Array:
        return np.asarray(self.fitted.predict(x, num_threads=1))

    def strengths(self) -> Array:
        return np.asarray(self.fitted.feature_importance("gain"))


def fit_boosting(problem: Problem, settings: Settings) -> Predictor:
    objectives = {"binary": "binary", "classes": "multiclass", "number": "regression"}
    parameters = {
        "objective": objectives[problem.task],
        "num_class": problem.classes if problem.task == "classes" else 1,
        "learning_rate": settings["learning_rate"],
        "num_leaves": settings["leaves"],
        "min_data_in_leaf": min(settings["min_leaf"], max(1, len(problem.y) // 10)),
        "feature_fraction_bynode": settings["feature_share"],
        "lambda_l2": 0.1 if problem.task == "classes" else 3.0,
        "max_bin": 255 if problem.x.shape[1] <= 200 else 63,
        "seed": problem.seed,
        "deterministic": True,
        "force_row_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    rounds = settings["trees"]
    if settings["early_stopping"] and (parts := problem.held_out(_HELD_OUT)):
        train, check = map(_dataset, parts)
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        fitted = lightgbm.train(parameters, train, rounds, [check], callbacks=[stop])
        rounds = min(rounds, max(round(fitted.best_iteration / (1 - _HELD_OUT)), _FEWEST_ROUNDS))
        if len(problem.y) > _REFIT_ROWS:
            return Booster(fitted, {"trees": rounds})
    elif settings["early_stopping"]:
        rounds = min(rounds, 2 * _FEWEST_ROUNDS)
    return Booster(lightgbm.train(parameters, _dataset(problem), rounds), {"trees": rounds})


def _dataset(problem: Problem) -> lightgbm.Dataset:
    return lightgbm.Dataset(problem.x, problem.y, weight=problem.weights)
