"""Gradient-boosted trees, by LightGBM."""

from dataclasses import replace

import lightgbm
import numpy as np
from scipy import special

from basketlift.learners.families.contract import Problem
from basketlift.models.conversion import LINKS
from basketlift.models.forms.trees import Trees
from basketlift.models.lightgbm_text import read_trees
from basketlift.models.rows import Array
from basketlift.project.families import Settings

_HELD_OUT, _PATIENCE, _FEWEST_ROUNDS = 0.15, 40, 30
_CAUTION = 10
_REFIT_ROWS = 50_000
"""Up to this size, the rows held out for early stopping are worth a second fit."""


def imitate(problem: Problem, scores: Array, settings: Settings) -> Trees:
    """Learns another model's scores of these rows. They hold no noise, so it may fit closely."""
    margins = scores
    if problem.objective != "number":
        scores = scores.clip(1e-6, 1 - 1e-6)
        margins = special.logit(scores) if problem.objective == "binary" else np.log(scores)
    closely = settings | {
        "trees": max(settings["trees"], 100),
        "learning_rate": max(settings["learning_rate"], 0.1),
        "leaves": 2 * settings["leaves"],
        "feature_share": 1.0,
        "cautious": False,
        "early_stopping": False,
    }
    outputs = margins.reshape(len(margins), -1).T
    boosters = [fit_boosting(replace(problem, y=y, objective="number"), closely) for y in outputs]
    return Trees.side_by_side(boosters, LINKS[problem.objective])


def fit_boosting(problem: Problem, settings: Settings) -> Trees:
    names = {"binary": "binary", "classes": "multiclass", "number": "regression"}
    is_cautious = settings.get("cautious", False)
    ridge = 0.1 if problem.objective == "classes" else 3.0
    parameters = {
        "objective": names[problem.objective],
        "num_class": problem.classes if problem.objective == "classes" else 1,
        "learning_rate": settings["learning_rate"],
        "num_leaves": settings["leaves"],
        "min_data_in_leaf": min(settings["min_leaf"], max(1, len(problem.y) // 10)),
        "feature_fraction_bynode": settings["feature_share"],
        "extra_trees": is_cautious,
        "lambda_l2": ridge * (_CAUTION if is_cautious else 1),
        "max_bin": 255 if problem.x.shape[1] <= 200 else 63,
    } | repeatable(problem)
    rounds = settings["trees"]
    if settings["early_stopping"] and (parts := problem.held_out(_HELD_OUT)):
        train, check = map(dataset, parts)
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        fitted = lightgbm.train(parameters, train, rounds, [check], callbacks=[stop])
        rounds = min(rounds, max(round(fitted.best_iteration / (1 - _HELD_OUT)), _FEWEST_ROUNDS))
        if len(problem.y) > _REFIT_ROWS:
            return replace(trees_of(fitted), rounds=rounds)
    elif settings["early_stopping"]:
        rounds = min(rounds, 2 * _FEWEST_ROUNDS)
    return replace(trees_of(lightgbm.train(parameters, dataset(problem), rounds)), rounds=rounds)


def trees_of(booster: lightgbm.Booster) -> Trees:
    return read_trees(booster.model_to_string())


def repeatable(problem: Problem) -> dict[str, object]:
    """One thread, since each fit is a Spark task, and the same trees on every machine."""
    return {
        "seed": problem.seed,
        "deterministic": True,
        "force_row_wise": True,
        "num_threads": 1,
        "bin_construct_sample_cnt": 50_000,
        "verbosity": -1,
    }


def dataset(problem: Problem) -> lightgbm.Dataset:
    return lightgbm.Dataset(problem.x, problem.y, weight=problem.weights)
