"""From training examples to a fitted winner, and the account of how it was chosen."""

from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import DataFrame

from basketlift.engine.task_pool import TaskPool
from basketlift.errors import ProjectError, suggest
from basketlift.features.plan import FeaturePlan
from basketlift.learners.families import FAMILIES
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.model import Member, Model
from basketlift.project.model import Project
from basketlift.tasks.contract import Task
from basketlift.training import search
from basketlift.training.folds import Fold, entity_folds, forward_folds
from basketlift.training.ladder import measure_groups
from basketlift.training.refit import fit_in_tasks, refit_on_all
from basketlift.training.results import Compared, Comparison
from basketlift.training.sample import Sample, collect_sample
from basketlift.training.search import Study, Trial
from basketlift.training.single_inputs import single_inputs

_METHOD_WORDS = {"holdout": "a validation partition", "bootstrap": "{} bootstrap samples"}


class Winner(NamedTuple):
    model: Model
    """Fitted on all training examples."""
    validated: Outcomes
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
    candidates = search.candidates_of(project.models, task, project.search.trials, project.seed)
    sample = collect_sample(train, plan, project.search.max_rows)
    folds, validation = _folds(sample, fold_starts, project)
    study = Study(task, sample.data, folds, project.preparation, project.seed)
    with TaskPool(train.sparkSession, study) as pool:
        step(f"cross-validating {len(candidates)} candidates on {validation}")
        trials = search.cross_validate(pool, candidates, project.search.minutes)
        sizes = project.models.average.best if project.models and project.models.average else ()
        trials += [search.averaged(study, trials, metric, size) for size in sizes]
        trials = search.ranked(trials, metric)
        ladder = None
        if project.validation.ladder:
            step("measuring what each feature group adds")
            ladder = measure_groups(pool)
        step(f"fitting the winner, {trials[0].family}")
        parts = trials[0].members or trials[:1]
        fitted = fit_in_tasks(pool, parts + _also_worth_reading(trials, parts, metric))
    members, refits = fitted[: len(parts)], list[Member | None]([None] * len(parts))
    if sample.is_partial:
        refits = [
            refit_on_all(member, part, train, plan, sample, study)
            for member, part in zip(members, parts, strict=True)
        ]
    comparison = Comparison(
        task=task.name,
        metric=metric,
        seed=project.seed,
        validation=validation,
        training_rows=sample.rows,
        search_rows=len(sample.data),
        refitted=all(refits),
        class_sizes={c: (sample.data.labels == at).sum() for at, c in enumerate(task.classes)},
        candidates=[_compared(trial, trials, task) for trial in trials],
        singles=single_inputs(sample.data, folds, task),
        ladder=ladder,
        readable={each.family: found for each in fitted if (found := each.explain(task.classes))},
    )
    model = Model([refit or member for refit, member in zip(refits, members, strict=True)])
    return Winner(model, study.outcomes(trials[0].scores), comparison)


def _check_settings(project: Project, plan: FeaturePlan) -> None:
    columns = [each.column for each in plan.inputs]
    for column in set(project.preparation.columns) - set(columns):
        raise ProjectError(
            f"preparation.columns: there is no input '{column}'.", suggest(column, columns)
        )
    if project.profit:
        plan.task.check_profit(project.profit)


def _folds(sample: Sample, starts: list[int], project: Project) -> tuple[list[Fold], str]:
    """The folds, and what they are in words."""
    validation = project.validation
    if starts and sample.cutoffs is not None and sample.untils is not None:
        folds, words = forward_folds(sample.cutoffs, sample.untils, starts), "{} forward folds"
    else:
        folds, words = entity_folds(sample.data, validation, project.seed), "{} stratified folds"
    return folds, _METHOD_WORDS.get(validation.method, words).format(len(folds))


def _also_worth_reading(trials: list[Trial], parts: list[Trial], metric: str) -> list[Trial]:
    """The best of each readable family is shown in the report, even if it lost."""
    in_the_winner = {part.family for part in parts}
    wanted = {name for name, family in FAMILIES.items() if family.readable} - in_the_winner
    return [best for best in search.best_of_each_family(trials, metric) if best.family in wanted]


def _compared(trial: Trial, trials: list[Trial], task: Task) -> Compared:
    """Its name holds only the settings in which it differs from others of its family."""
    kin = [other.settings for other in trials if other.family == trial.family]
    varied = [
        f"{key} {value}"
        for key, value in trial.settings.items()
        if key == "of" or any(other[key] != value for other in kin)
    ]
    return Compared(
        name=trial.family + (f" ({', '.join(varied)})" if varied else ""),
        family=trial.family,
        settings=trial.settings | ({"rounds": trial.tuned["trees"]} if trial.tuned else {}),
        cv={} if trial.failure else {name: trial.mean(name) for name in task.metrics},
        by_fold=trial.by_fold,
        seconds=trial.seconds,
        failure=trial.failure,
    )
