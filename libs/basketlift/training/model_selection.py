"""From training examples to a fitted winner, and the account of how it was chosen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame

from basketlift.engine.task_pool import TaskPool
from basketlift.errors import ProjectError, suggest
from basketlift.features.plan import FeaturePlan
from basketlift.learners.families import FAMILIES
from basketlift.learners.uplift import EVERYONE
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.model import Model
from basketlift.models.rows import Array
from basketlift.project.families import Families
from basketlift.project.model import Project
from basketlift.project.training import Effort
from basketlift.tasks.contract import Task
from basketlift.training import search, uplift
from basketlift.training.bundles import bundles_of
from basketlift.training.folds import Fold, entity_folds, forward_folds, overlapping_forward_folds
from basketlift.training.grid_edges import past_the_edges
from basketlift.training.ladder import measure_groups
from basketlift.training.parsimony import simplest_first
from basketlift.training.recency import most_recent
from basketlift.training.refit import fit_in_tasks, on_all_rows
from basketlift.training.results import Compared, Comparison
from basketlift.training.sample import Sample, collect_sample
from basketlift.training.search import Candidate, Study, Trial
from basketlift.training.single_inputs import single_inputs
from basketlift.words import counted

_METHOD_WORDS = {"holdout": "a validation partition", "bootstrap": "{} bootstrap samples"}


class Winner(NamedTuple):
    model: Model
    """Fitted on all training examples."""
    parts: list[Trial]
    """The winning trial, or the members of an average."""
    folds: list[Outcomes]
    validated: Outcomes
    """The validation scores that a threshold rests on: of dated examples, the most recent."""
    comparison: Comparison


def choose_winner(
    train: DataFrame,
    plan: FeaturePlan,
    project: Project,
    fold_starts: list[int],
    step: Callable[[str], None],
) -> Winner:
    task = plan.task
    metric = task.choosing_metric(project.validation.metric)
    _check_settings(project, plan)
    models = project.models or search.default_models(task)
    candidates = search.candidates_of(models, task, project.search.trials, project.seed)
    sample = collect_sample(train, plan, project.search.max_rows)
    folds, validation = _folds(sample, fold_starts, project, task)
    data = sample.data
    if task.arms:
        candidates = uplift.with_learners(candidates)
        data = uplift.with_expected_outcomes(data, project.seed)
    study = Study(task, data, folds, project.preparation, project.seed)
    with TaskPool(train.sparkSession, study) as pool:
        step(f"cross-validating {counted(len(candidates), 'candidate')} on {validation}")
        trials = compare(pool, candidates, models, project.search, metric)
        parts, ladder = trials[0].members or trials[:1], None
        if project.validation.ladder and not uplift.is_everyone(parts[0]):
            step("measuring what each feature group adds")
            ladder = measure_groups(pool, parts[0], bundles_of(plan))
        step(f"fitting the winner, {trials[0].family}")
        recent = _recent(study, sample)
        if recent is not None:
            parts = [search.recalibrated(study, part, recent) for part in parts]
        fitted = fit_in_tasks(pool, parts + _also_worth_reading(trials, parts, metric))
    model, refitted = on_all_rows(fitted[: len(parts)], parts, train, plan, sample, study)
    comparison = Comparison(
        task=task.name,
        metric=metric,
        seed=project.seed,
        validation=validation,
        training_rows=sample.rows,
        search_rows=len(sample.data),
        refitted=refitted,
        class_sizes={c: (sample.data.labels == at).sum() for at, c in enumerate(task.classes)},
        candidates=[_compared(trial, trials, task) for trial in trials],
        passed_over=None if task.arms else _best_if_passed_over(trials, task, metric),
        singles=single_inputs(sample.data, folds, task),
        ladder=ladder,
        readable={each.family: found for each in fitted if (found := each.explain(task.classes))},
    )
    scores = search.mean_scores(parts)
    by_fold = [study.outcomes([each], [fold]) for each, fold in zip(scores, folds, strict=True)]
    validated = study.outcomes(scores) if recent is None else study.outcomes(scores).take(recent)
    return Winner(model, parts, by_fold, validated, comparison)


def compare(
    pool: TaskPool[Study],
    candidates: list[Candidate],
    models: Families,
    effort: Effort,
    metric: str,
) -> list[Trial]:
    """Every trial that was made: the winner, and then the others in their order of merit."""
    study = pool.shared
    trials = search.cross_validate(pool, candidates, effort.minutes)
    sizes = models.average.best if models.average else ()
    if study.task.arms:
        return uplift.winner_first(study, trials, metric, max(sizes, default=1))
    if not (effort.trials or effort.minutes):
        trials = past_the_edges(pool, trials, models, metric)
    families = len(search.best_of_each_family(trials, metric))
    possible = sorted({min(size, families) for size in sizes} - {1})
    trials += [search.averaged(study, trials, metric, size) for size in possible]
    return simplest_first(study, search.ranked(trials, metric), metric)


def _best_if_passed_over(trials: list[Trial], task: Task, metric: str) -> str | None:
    best = search.ranked(trials, metric)[0]
    return None if best is trials[0] else _compared(best, trials, task).name


def _recent(study: Study, sample: Sample) -> Array | None:
    """Marks the most recent of the validated rows, if they are dated."""
    if sample.cutoffs is None or not study.task.follows_time:
        return None
    rows = np.concatenate([fold.check for fold in study.folds])
    return most_recent(sample.cutoffs[rows], sample.data.labels[rows])


def _check_settings(project: Project, plan: FeaturePlan) -> None:
    columns = [each.column for each in plan.inputs]
    for column in set(project.preparation.columns) - set(columns):
        raise ProjectError(
            f"preparation.columns: there is no input '{column}'.", suggest(column, columns)
        )
    if plan.task.arms and project.preparation.balance:
        raise ProjectError("preparation.balance: this does not suit an uplift model.", "Remove it.")
    if project.profit:
        plan.task.check_profit(project.profit)


def _folds(
    sample: Sample, starts: list[int], project: Project, task: Task
) -> tuple[list[Fold], str]:
    """The folds, and what they are in words."""
    validation, cutoffs = project.validation, sample.cutoffs if task.follows_time else None
    if starts and cutoffs is not None and sample.untils is not None:
        folds = forward_folds(cutoffs, sample.untils, starts)
        words = "{} forward folds" if folds[1:] else "1 forward fold"
    else:
        folds, words = entity_folds(sample.data, validation, project.seed), "{} stratified folds"
        if cutoffs is not None and validation.method in ("auto", "holdout"):
            later = overlapping_forward_folds(sample.data, cutoffs, folds)
            folds, words = (
                (later, "{} forward folds of other entities") if later else (folds, words)
            )
    return folds, _METHOD_WORDS.get(validation.method, words).format(len(folds))


def _also_worth_reading(trials: list[Trial], parts: list[Trial], metric: str) -> list[Trial]:
    """The best of each readable family is shown in the report, even if it lost."""
    in_the_winner = {part.kind for part in parts}
    readable = {name for name, family in FAMILIES.items() if family.readable}
    return [
        best
        for best in search.best_of_each_family(trials, metric)
        if best.family in readable and best.kind not in in_the_winner
    ]


def _compared(trial: Trial, trials: list[Trial], task: Task) -> Compared:
    """Its name holds only the settings in which it differs from others of its family."""
    kin = [other.settings for other in trials if other.kind == trial.kind]
    varied = [
        f"{key} {value}"
        for key, value in trial.settings.items()
        if key == "of" or any(other.get(key) != value for other in kin)
    ]
    name, family = trial.kind + (f" ({', '.join(varied)})" if varied else ""), trial.family
    settings = trial.settings | ({"rounds": trial.tuned["trees"]} if trial.tuned else {})
    if uplift.is_everyone(trial):
        name, family, settings = "contact everyone", EVERYONE, {}
    return Compared(
        name=name,
        family=family,
        settings=settings,
        cv={} if trial.failure else {name: trial.mean(name) for name in task.metrics},
        by_fold=trial.by_fold,
        seconds=trial.seconds,
        failure=trial.failure,
    )
