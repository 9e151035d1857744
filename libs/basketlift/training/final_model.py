"""The model that makes the list: the winner, fitted again on every closed example."""

from typing import NamedTuple

from pyspark.sql import DataFrame

from basketlift.engine.task_pool import TaskPool
from basketlift.features.plan import FeaturePlan
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.model import Model
from basketlift.project.model import Project
from basketlift.project.training import Profit
from basketlift.tasks.contract import Task
from basketlift.training import search
from basketlift.training.holdout import Tested
from basketlift.training.recency import recent_folds
from basketlift.training.refit import fit_in_tasks, on_all_rows
from basketlift.training.sample import Sample, collect_sample
from basketlift.training.search import Candidate, Study, Trial


class Final(NamedTuple):
    model: Model
    sample: Sample
    recent: Outcomes | None
    """The latest dated examples, each scored by a like model that had not seen its entity."""


def fit_final(closed: DataFrame, plan: FeaturePlan, project: Project, parts: list[Trial]) -> Final:
    """`parts` are the winner, or the members of an average."""
    sample = collect_sample(closed, plan, project.search.max_rows)
    cutoffs = sample.cutoffs if plan.task.follows_time else None
    folds = [] if cutoffs is None else recent_folds(sample.data, cutoffs)
    study, recent = Study(plan.task, sample.data, folds, project.preparation, project.seed), None
    with TaskPool(closed.sparkSession, study) as pool:
        if folds:
            # Tuned again within one period, a booster would go on to learn that period by heart.
            as_tested = [Candidate(part.family, part.settings | part.tuned) for part in parts]
            again = search.try_out(pool, as_tested)
            if not any(trial.failure for trial in again):
                parts = [search.recalibrated(study, trial) for trial in again]
                recent = study.outcomes(search.mean_scores(parts))
        members = fit_in_tasks(pool, parts)
    model, _ = on_all_rows(members, parts, closed, plan, sample, study)
    return Final(model, sample, recent)


def final_threshold(
    task: Task, final: Final, validated: Outcomes, tested: Tested, profit: Profit | None
) -> float | None:
    """Chosen on the newest scores of unseen rows that are like the final model's."""
    if final.recent:
        return task.threshold(final.recent, profit)
    return task.final_threshold(validated, tested.outcomes, tested.campaign, profit)
