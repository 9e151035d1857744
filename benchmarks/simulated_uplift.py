"""Simulated experiments whose true gains are known, and the default search on them in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from basketlift.learners.labelled import Labelled
from basketlift.metrics.assignment import Assignment
from basketlift.models.inputs import Input, Objective
from basketlift.models.model import Model
from basketlift.models.rows import Array
from basketlift.project.target import Validation
from basketlift.project.training import Preparation
from basketlift.tasks import TASKS
from basketlift.training import search, uplift
from basketlift.training.folds import entity_folds
from basketlift.training.refit import fit_in_tasks

TASK = TASKS["uplift"](arms=("control", "contact"))
# What contact adds to the log odds of a response, and the share that is contacted.
DESIGNS: dict[str, tuple[Callable[[Array], Array], float]] = {
    "the same for all": (lambda x: np.full(len(x), 0.45), 0.5),
    "linear in two inputs": (lambda x: 0.25 + 0.25 * x[:, 2] - 0.2 * x[:, 8], 0.5),
    "one segment": (lambda x: 0.8 * (x[:, 2] > 0) * x[:, 8], 0.5),
    "an interaction and a wave": (
        lambda x: 0.2 + 0.9 * np.sign(x[:, 2] * x[:, 3]) + 0.5 * np.sin(2 * x[:, 4]),
        0.5,
    ),
    "best customers put off, 15% control": (
        lambda x: 0.4 - 1.3 * (x[:, 0] > 0.7) + 0.6 * (abs(x[:, 3]) < 0.5),
        0.85,
    ),
}


class Simulated(NamedTuple):
    x: Array
    arms: Array
    labels: Array
    gains: Array

    def labelled(self, objective: Objective = "binary") -> Labelled:
        rows = {f"x{at}": column for at, column in enumerate(self.x.T)}
        inputs = tuple(Input(column=name, group="all", title=name) for name in rows)
        assignment = Assignment(self.arms, np.zeros_like(self.arms), 2)
        units = np.arange(len(self.x))
        return Labelled(inputs, rows, self.labels, units, objective, assignment=assignment)


def simulate(design: str, rows: int, seed: int) -> Simulated:
    effect, contacted = DESIGNS[design]
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 10))
    x[:, 7:] = x[:, 7:] > 0
    odds = -1.8 + 0.6 * x[:, 0] + 0.4 * np.abs(x[:, 1]) - 0.4 * x[:, 7]
    alone, with_contact = expit(odds), expit(odds + effect(x))
    arms = (random.random(rows) < contacted).astype(int)
    labels = (random.random(rows) < np.where(arms, with_contact, alone)).astype(int)
    return Simulated(x, arms, labels, with_contact - alone)


@dataclass
class InProcess:
    """Does a task pool's jobs one after the other."""

    shared: search.Study

    def map(self, work: Callable[[search.Study, Any], Any], jobs: Sequence[Any]) -> list[Any]:
        return [work(self.shared, job) for job in jobs]


def default_model(data: Labelled) -> tuple[str, Model]:
    """The winner's name, and the winner."""
    models, metric = search.default_models(TASK), TASK.metrics[0]
    most = max(models.average.best) if models.average else 1
    candidates = uplift.with_learners(search.candidates_of(models, TASK, None, 0))
    folds = entity_folds(data, Validation(), 0)
    study = search.Study(TASK, uplift.with_expected_outcomes(data, 0), folds, Preparation(), 0)
    pool: Any = InProcess(study)
    trials = search.cross_validate(pool, candidates)
    winner = uplift.winner_first(study, trials, metric, most)[0]
    return winner.kind, Model(fit_in_tasks(pool, winner.members or [winner]))
