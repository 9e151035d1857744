"""Ways to learn each treatment's gain with a family that can only predict an outcome."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from basketlift.learners.families import FAMILIES
from basketlift.learners.families.boosting import fit_boosting
from basketlift.learners.families.contract import Problem
from basketlift.metrics.assignment import Assignment
from basketlift.models.forms.gains import Gains, with_flags
from basketlift.models.forms.plain import Plain
from basketlift.models.preparation.feature import Feature
from basketlift.models.rows import Array, uniform_hash
from basketlift.project.families import Settings

EVERYONE = "everyone"
_NO_FLAGS = np.zeros((1, 0))
_LIGHT_BOOSTER: Settings = {
    "trees": 200,
    "early_stopping": True,
    "learning_rate": 0.15,
    "leaves": 8,
    "min_leaf": 50,
    "feature_share": 0.5,
}

Fit = Callable[[Problem], Plain]


def in_first_half(units: Array) -> Array:
    return uniform_hash(units, 9) < 0.5


def predicted_by_others(problem: Problem) -> Array:
    """Each row's outcome, as a light booster of the other half of the entities predicts it."""
    is_first = in_first_half(problem.units)
    found = np.full(len(problem.y), problem.y.mean())
    for held in (is_first, ~is_first):
        if held.any() and len(np.unique(problem.y[~held])) > 1:
            booster = fit_boosting(problem.take(np.flatnonzero(~held)), _LIGHT_BOOSTER)
            found[held] = booster.predict(problem.x[np.flatnonzero(held)])
    return found


@dataclass(frozen=True)
class Experiment:
    """Prepared rows and their arms. The problem's weights make them stand for all examples."""

    problem: Problem
    assignment: Assignment

    @property
    def treatments(self) -> int:
        return self.assignment.arm_count - 1

    @property
    def weights(self) -> Array:
        given = self.problem.weights
        return np.ones(len(self.problem.y)) if given is None else given

    def arm(self, number: int) -> Problem:
        """Its rows, weighted so that every arm has the same mix of blocks."""
        rows = np.flatnonzero(self.assignment.arms == number)
        weights = self.assignment.balanced(self.weights)[rows]
        return replace(self.problem.take(rows), weights=_unless_equal(weights))

    @cached_property
    def all_arms(self) -> Problem:
        """Each arm keeps its size, and has the same mix of blocks."""
        assignment = self.assignment
        sizes = assignment.totals(self.weights).sum(0)
        weights = assignment.balanced(self.weights) * sizes[assignment.arms]
        return replace(self.problem, weights=_unless_equal(weights))

    @cached_property
    def effects(self) -> Array:
        """A small arm's noise counts for more in them, and so it does in the booster's fit."""
        weights = _unless_equal(self.assignment.balanced(self.weights))
        expected = predicted_by_others(replace(self.problem, weights=weights))
        return replace(self.assignment, expected=expected).effects(self.problem.y, self.weights)

    def fit(self, family: str, settings: Settings) -> Gains:
        learner = settings["learner"]
        chosen = FAMILIES[_for_numbers(family) if learner == "doubly_robust" else family]

        def fit(problem: Problem) -> Plain:
            fitted = chosen.fit(problem, settings)
            assert not isinstance(fitted, Gains)
            return fitted

        return _LEARNERS[learner](self, fit)


def _unless_equal(weights: Array) -> Array | None:
    relative = weights / weights.mean()
    return None if np.allclose(relative, 1) else relative


def _for_numbers(family: str) -> str:
    return "linear" if family == "logistic" else family


def _everyone(experiment: Experiment, fit: Fit) -> Gains:
    """The same gain for all."""
    effects = experiment.assignment.effects(experiment.problem.y, experiment.weights)
    gains = np.average(effects, 0, experiment.weights)
    return Gains([], _NO_FLAGS, np.zeros((0, 1, len(gains))), gains)


def _response(experiment: Experiment, fit: Fit) -> Gains:
    """Who responds when contacted. Calibration turns that into a gain.

    Where most respond, it is the unlikeliest who have the most room to change.
    """
    count, problem = experiment.treatments, experiment.problem
    is_common = problem.objective == "binary" and np.average(problem.y, 0, problem.weights) > 0.5
    weights = (-1 if is_common else 1) * np.eye(count)[:, None]
    parts = [fit(experiment.arm(arm)) for arm in range(1, count + 1)]
    return Gains(parts, _NO_FLAGS, weights, np.zeros(count))


def _two_models(experiment: Experiment, fit: Fit) -> Gains:
    """The T-learner: a model of each arm, less that of the control."""
    count = experiment.treatments
    parts = [fit(experiment.arm(arm)) for arm in range(count + 1)]
    return Gains(parts, _NO_FLAGS, _less_the_control(experiment)[:, None], np.zeros(count))


def _single_model(experiment: Experiment, fit: Fit) -> Gains:
    """The S-learner: one model with the arm among its inputs."""
    count, problem = experiment.treatments, experiment.all_arms
    flags = np.eye(count + 1)[:, 1:]
    features = [Feature("arm", "_arm", "_arm", "flag", ("another", "this"))] * count
    x = with_flags(problem.x, flags[experiment.assignment.arms])
    part = fit(replace(problem, x=x, features=problem.features + features))
    return Gains([part], flags, _less_the_control(experiment)[None], np.zeros(count))


def _doubly_robust(experiment: Experiment, fit: Fit) -> Gains:
    """The DR-learner (Kennedy 2023): a model of each row's doubly robust effect."""
    count, weights = experiment.treatments, _unless_equal(experiment.weights)
    problem = replace(experiment.problem, weights=weights, objective="number")
    parts = [fit(replace(problem, y=effects)) for effects in experiment.effects.T]
    return Gains(parts, _NO_FLAGS, np.eye(count)[:, None], np.zeros(count), is_direct=True)


def _less_the_control(experiment: Experiment) -> Array:
    """By arm and treatment, the weight of that arm's outcome in that treatment's gain."""
    count = experiment.treatments
    return experiment.assignment.sign * np.vstack([-np.ones(count), np.eye(count)])


_LEARNERS: dict[str, Callable[[Experiment, Fit], Gains]] = {
    EVERYONE: _everyone,
    "response": _response,
    "single_model": _single_model,
    "two_models": _two_models,
    "doubly_robust": _doubly_robust,
}


def learners_for(family: str) -> list[str]:
    """Effects are numbers of either sign, which not every family can learn."""
    learns_effects = "number" in FAMILIES[_for_numbers(family)].objectives and family != "glm"
    return ["response", "single_model", "two_models", *["doubly_robust"] * learns_effects]
