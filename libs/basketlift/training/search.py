"""Cross-validation: every (candidate, fold) fit is a Spark task of its own."""

import random
import time
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from basketlift.engine.task_pool import TaskPool
from basketlift.errors import DataRefused, ProjectError
from basketlift.learners.calibration import calibrate, calibrate_gains
from basketlift.learners.families import FAMILIES, style_of
from basketlift.learners.fitting import Prepared
from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.style import Style
from basketlift.learners.stretching import is_shrunk
from basketlift.metrics.outcomes import LOWER_IS_BETTER, Outcomes, mean_of
from basketlift.models.calibration import Calibration, GainCalibration
from basketlift.models.rows import Array, Matrix, take
from basketlift.project.families import Families, Settings
from basketlift.project.training import Preparation
from basketlift.tasks.contract import Task
from basketlift.training.folds import Fold

_OUT_OF_TIME = "not tried within search.minutes"


@dataclass
class Study:
    """What every task needs."""

    task: Task
    data: Labelled
    folds: list[Fold]
    preparation: Preparation
    seed: int
    _last: dict[tuple[int, Style], tuple[Prepared, Matrix]] = field(default_factory=dict)

    def prepared(self, fold: int, style: Style) -> tuple[Prepared, Matrix]:
        """A fold's training and validation rows. A worker keeps the last for its next task."""
        if (fold, style) not in self._last:
            self._last.clear()
            train, check = self.folds[fold]
            ready = Prepared.of(self.data.take(train), self.preparation, style, self.seed)
            self._last[fold, style] = ready, ready.preparer.transform(take(self.data.rows, check))
        return self._last[fold, style]

    def outcomes(self, scores: list[Array], folds: list[Fold] | None = None) -> Outcomes:
        """Validation scores, fold after fold, beside their labels."""
        rows = np.concatenate([fold.check for fold in folds or self.folds])
        return self.data.outcomes(np.concatenate(scores), rows)


class Candidate(NamedTuple):
    family: str
    settings: Settings


@dataclass
class Trial:
    """How one candidate did."""

    family: str
    settings: Settings
    scores: list[Array] = field(default_factory=list)
    uncalibrated: list[Array] = field(default_factory=list)
    by_fold: list[dict[str, float]] = field(default_factory=list)
    tuned: Settings = field(default_factory=Settings)
    seconds: float = 0.0
    failure: str | None = None
    calibration: Calibration | GainCalibration | None = None
    members: list["Trial"] = field(default_factory=list)

    @property
    def is_shrunk(self) -> bool:
        return is_shrunk(self.family, self.settings)

    @property
    def kind(self) -> str:
        """Its family and, for uplift, the learner that uses it."""
        return f"{self.settings.get('learner', '')} {self.family}".strip()

    def mean(self, metric: str) -> float:
        return mean_of([fold[metric] for fold in self.by_fold])

    def outcomes(self, study: Study) -> list[Outcomes]:
        """For each fold."""
        pairs = zip(self.scores, study.folds, strict=True)
        return [study.outcomes([scores], [fold]) for scores, fold in pairs]

    def judge(self, study: Study) -> None:
        self.by_fold = list(map(study.task.measure_all, self.outcomes(study)))


class _Fit(NamedTuple):
    scores: Array | None
    tuned: Settings
    seconds: float
    failure: str | None


def default_models(task: Task) -> Families:
    return Families.model_validate(
        {family: dict(task.family_settings.get(family, {})) for family in task.families}
    )


def candidates_of(
    models: Families | None, task: Task, trials: int | None, seed: int
) -> list[Candidate]:
    searches = (models or default_models(task)).searches()
    candidates = []
    for family, search in searches.items():
        if family == "average":
            continue
        if task.objective not in FAMILIES[family].objectives:
            suitable = ", ".join(
                name for name, each in FAMILIES.items() if task.objective in each.objectives
            )
            raise ProjectError(
                f"models: {family} cannot predict {task.words}.", f"Choose from {suitable}."
            )
        grid = search.grid()
        if trials and trials < len(grid):
            grid = random.Random(seed).sample(grid, trials)
        candidates += [Candidate(family, settings) for settings in grid]
    if not candidates:
        raise ProjectError("models: `average` has nothing to average.", "Name other families too.")
    return candidates


def cross_validate(
    pool: TaskPool[Study], candidates: list[Candidate], minutes: float | None = None
) -> list[Trial]:
    trials = try_out(pool, candidates, minutes)
    if all(trial.failure for trial in trials):
        causes = dict.fromkeys(f"{trial.family}: {trial.failure}" for trial in trials)
        raise DataRefused(
            "\n".join(["No model could be fitted.", *causes]),
            "Check the inputs, or use fewer folds.",
        )
    return trials


def try_out(
    pool: TaskPool[Study], candidates: list[Candidate], minutes: float | None = None
) -> list[Trial]:
    """A trial of each candidate on the study's folds. Any of them may have failed."""
    study = pool.shared
    deadline = time.time() + 60 * minutes if minutes else None
    folds = sorted(range(len(study.folds)), key=lambda fold: -len(study.folds[fold].train))
    jobs = [(at, fold) for at in range(len(candidates)) for fold in folds]
    families = [candidate.family for candidate in candidates]

    def whole_candidates_first(job: tuple[int, int]) -> tuple[int, ...]:
        """Each family's first comes before any second, and the quick ones lead."""
        family = families[job[0]]
        return families[: job[0]].count(family), FAMILIES[family].cost, job[0]

    def slow_fits_first(job: tuple[int, int]) -> tuple[int, ...]:
        return -FAMILIES[families[job[0]]].cost, folds.index(job[1])

    jobs.sort(key=whole_candidates_first if deadline else slow_fits_first)
    always = jobs[0][0]

    def work(study: Study, job: tuple[int, int]) -> _Fit:
        if deadline and job[0] != always and time.time() > deadline:
            return _Fit(None, {}, 0.0, _OUT_OF_TIME)
        return _fit(study, candidates[job[0]], job[1])

    fits = dict(zip(jobs, pool.map(work, jobs), strict=True))
    return [
        _trial(study, candidate, [fits[at, fold] for fold in sorted(folds)])
        for at, candidate in enumerate(candidates)
    ]


def _fit(study: Study, candidate: Candidate, fold: int) -> _Fit:
    started = time.monotonic()
    try:
        prepared, check = study.prepared(fold, style_of(*candidate))
        member = prepared.fit(*candidate)
        scores = member.predict_prepared(check)
        if not np.isfinite(scores).all():
            raise ArithmeticError("some scores are not finite")
    except Exception as error:  # One family's failure must not end the search.
        return _Fit(None, {}, time.monotonic() - started, f"{type(error).__name__}: {error}"[:300])
    return _Fit(scores, member.predictor.tuned, time.monotonic() - started, None)


def _trial(study: Study, candidate: Candidate, fits: list[_Fit]) -> Trial:
    trial = Trial(*candidate, seconds=sum(fit.seconds for fit in fits))
    trial.failure = next((fit.failure for fit in fits if fit.failure), None)
    if trial.failure:
        return trial
    trial.scores = trial.uncalibrated = [fit.scores for fit in fits if fit.scores is not None]
    if fits[0].tuned:  # Forward folds grow, and the larger ones are most like the final fit.
        largest = max(len(fold.train) for fold in study.folds)
        rounds = [
            fit.tuned["trees"]
            for fit, fold in zip(fits, study.folds, strict=True)
            if 2 * len(fold.train) > largest
        ]
        trial.tuned = {"trees": round(median(rounds)), "early_stopping": False}
    is_distorted = (
        study.preparation.balance or trial.is_shrunk or not FAMILIES[candidate.family].calibrated
    )
    if study.task.arms:
        limit = 1.0 if study.task.counts_responses else None
        trial = under(trial, calibrate_gains(trial.outcomes(study), limit))
    elif is_distorted and study.task.strata:
        trial = _calibrated(trial, study.outcomes(trial.uncalibrated))
    trial.judge(study)
    return trial


def recalibrated(study: Study, trial: Trial, wanted: Array | None = None) -> Trial:
    """A response rate moves with time, so dated scores are set to that of the `wanted` rows."""
    if not study.task.counts_responses:
        return trial
    outcomes = study.outcomes(trial.uncalibrated)
    return _calibrated(trial, outcomes if wanted is None else outcomes.take(wanted))


def _calibrated(trial: Trial, outcomes: Outcomes) -> Trial:
    return under(trial, calibrate(outcomes.scores, outcomes.labels, outcomes.weights))


def under(trial: Trial, calibration: Calibration | GainCalibration) -> Trial:
    scores = list(map(calibration.apply, trial.uncalibrated))
    return replace(trial, calibration=calibration, scores=scores)


def mean_scores(trials: list[Trial]) -> list[Array]:
    """For each fold."""
    return [np.mean(fold, axis=0) for fold in zip(*(each.scores for each in trials), strict=True)]


def ranked(trials: list[Trial], metric: str) -> list[Trial]:
    """The best first and the failed last. Of equals, the one listed first wins."""
    sign = 1 if metric in LOWER_IS_BETTER else -1
    return sorted(
        trials,
        key=lambda trial: (
            np.inf if trial.failure else np.nan_to_num(sign * trial.mean(metric), nan=1e300)
        ),
    )


def best_of_each_family(trials: list[Trial], metric: str) -> list[Trial]:
    best: dict[str, Trial] = {}
    for trial in ranked(trials, metric):
        if not trial.failure:
            best.setdefault(trial.kind, trial)
    return list(best.values())


def averaged(study: Study, trials: list[Trial], metric: str, count: int) -> Trial:
    members = best_of_each_family(trials, metric)[:count]
    trial = Trial("average", {"of": " + ".join(member.kind for member in members)}, members=members)
    trial.scores = mean_scores(members)
    trial.judge(study)
    return trial
