"""From stored examples to a winner, its scored test examples, and the facts about both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.task_pool import TaskPool
from basketlift.errors import ProjectError, suggest
from basketlift.features.plan import FeaturePlan
from basketlift.learners.families import FAMILIES
from basketlift.learners.model import Member, Model
from basketlift.learners.saved import watched
from basketlift.metrics.drift import Histogram
from basketlift.metrics.evidence import broken_down, evidence
from basketlift.metrics.outcomes import METRICS, Outcomes
from basketlift.metrics.profit import chosen_cutoff
from basketlift.project.model import Project
from basketlift.training import importance, ladder, search
from basketlift.training.evaluation import collect_outcomes, with_scores
from basketlift.training.folds import Fold, entity_folds, forward_folds
from basketlift.training.refit import fit_in_tasks, refit_on_all
from basketlift.training.sample import Sample, collect_sample, labelled
from basketlift.training.search import Study, Trial
from basketlift.training.single_inputs import single_inputs

_METHOD_WORDS = {"holdout": "a validation partition", "bootstrap": "{} bootstrap samples"}


@dataclass
class Trainer:
    project: Project
    plan: FeaturePlan
    examples: DataFrame
    step: Callable[[str], None]
    facts: dict[str, Any] = field(default_factory=dict)
    histograms: dict[str, Any] = field(default_factory=dict)
    """Of the inputs and the score in the test, against which drift is measured."""

    def __post_init__(self) -> None:
        project, task = self.project, self.plan.task
        self.metric = project.validation.metric or METRICS[task][0]
        if self.metric not in METRICS[task]:
            raise ProjectError(
                f"validation.metric: {self.metric} does not suit this target.",
                suggest(self.metric, METRICS[task]),
            )
        columns = [each.column for each in self.plan.inputs]
        for column in set(project.preparation.columns) - set(columns):
            raise ProjectError(
                f"preparation.columns: there is no input '{column}'.", suggest(column, columns)
            )
        classes = self.plan.classes or ("0", "1")
        for actual, costs in ((project.profit and project.profit.costs) or {}).items():
            for name in {actual, *costs} - set(classes):
                raise ProjectError(
                    f"profit.costs: there is no class '{name}'.", suggest(name, classes)
                )
        if project.profit and task != "binary" and not (task == "classes" and project.profit.costs):
            raise ProjectError(
                "profit: these settings do not suit this target.",
                "Many classes need `costs`; a number takes none.",
            )
        self.candidates = search.candidates_of(
            project.models, task, project.search.trials, project.seed
        )

    def choose(self, fold_starts: list[int]) -> tuple[Model, Outcomes]:
        """The winner, fitted on all training examples, and its scores in validation."""
        project, train = self.project, self.examples.where("split = 'train'")
        self.sample = sample = collect_sample(train, self.plan, project.search.max_rows)
        study = Study(
            sample.data, self._folds(sample, fold_starts), project.preparation, project.seed
        )
        with TaskPool(train.sparkSession, study) as pool:
            self.step(
                f"cross-validating {len(self.candidates)} candidates on {self.facts['validation']}"
            )
            trials = search.cross_validate(pool, self.candidates, project.search.minutes)
            sizes = project.models.average.best if project.models and project.models.average else ()
            trials += [search.averaged(study, trials, self.metric, size) for size in sizes]
            trials = search.ranked(trials, self.metric)
            self.facts["ladder"] = None
            if project.validation.ladder:
                self.step("measuring what each feature group adds")
                self.facts["ladder"] = ladder.climb(pool)
            self.step(f"fitting the winner, {trials[0].family}")
            members = self._final_fits(pool, trials)
        if sample.is_partial:
            pairs = zip(members, trials[0].members or trials, strict=False)
            refits = [
                refit_on_all(member, trial, train, self.plan, sample, study)
                for member, trial in pairs
            ]
            members = [refit or member for refit, member in zip(refits, members, strict=True)]
            self.facts["refitted"] = all(refits)
        self.facts |= {
            "task": self.plan.task,
            "metric": self.metric,
            "seed": project.seed,
            "class_sizes": {
                name: (sample.data.labels == at).sum() for at, name in enumerate(self.plan.classes)
            },
            "training_rows": sample.rows,
            "search_rows": len(sample.data),
            "candidates": [_described(trial, trials, self.plan) for trial in trials],
            "singles": [single._asdict() for single in single_inputs(sample.data, study.folds)],
        }
        return Model(members), study.outcomes(trials[0].scores)

    def _folds(self, sample: Sample, starts: list[int]) -> list[Fold]:
        validation = self.project.validation
        if starts and sample.cutoffs is not None and sample.untils is not None:
            folds, words = forward_folds(sample.cutoffs, sample.untils, starts), "{} forward folds"
        else:
            folds, words = (
                entity_folds(sample.data, validation, self.project.seed),
                "{} stratified folds",
            )
        self.facts["validation"] = _METHOD_WORDS.get(validation.method, words).format(len(folds))
        return folds

    def _final_fits(self, pool: TaskPool[Study], trials: list[Trial]) -> list[Member]:
        """The winner's members. The best of each readable family is fitted too, for the report."""
        needed = trials[0].members or trials[:1]
        best = search.best_of_each_family(trials, self.metric)
        readable = {name for name, family in FAMILIES.items() if family.readable}
        others = [t for t in best if t.family in readable - {each.family for each in needed}]
        fitted = fit_in_tasks(pool, needed + others)
        self.facts["readable"] = {
            m.family: found for m in fitted if (found := m.explain(self.plan.classes))
        }
        return fitted[: len(needed)]

    def scored_test(self, model: Model) -> DataFrame:
        internal = [
            column for column in ("_unit", "_start", "_segment") if column in self.examples.columns
        ]
        keep = dict.fromkeys(
            [*self.plan.key, *(["cutoff"] if self.plan.dated else []), "label", *internal]
        )
        return with_scores(self.examples.where("split = 'test'"), model, self.plan, list(keep))

    def judge(self, model: Model, validation: Outcomes, predictions: DataFrame, rows: int) -> None:
        project, by = self.project, {}
        if self.plan.dated:
            by["cutoff"] = F.date_format("cutoff", "yyyy-MM-dd")
        if project.validation.by:
            by[project.validation.by] = F.col("_segment")
        slicing = {f"_by{at}": column for at, column in enumerate(by.values())}
        test, slices = collect_outcomes(
            predictions.withColumns(slicing), self.plan, rows, list(slicing)
        )
        self.facts["test"] = evidence(
            test,
            chosen_cutoff(validation, project.profit),
            self.plan.classes,
            project.profit,
            project.seed,
        )
        self.facts["slices"] = {
            name: broken_down(test, np.array(names))
            for name, names in zip(by, slices.columns, strict=True)
        }
        some = self.examples.where("split = 'test'").orderBy("_order").limit(importance.ROWS)
        data = labelled(some.toArrow(), self.plan)
        self.facts["importance"] = importance.importance(model, data, project.seed)
        self.histograms = {
            name: Histogram.of(values).model_dump()
            for name, values in watched(model, data.rows).items()
        }


def _described(trial: Trial, trials: list[Trial], plan: FeaturePlan) -> dict[str, Any]:
    """Its name holds only the settings in which it differs from others of its family."""
    kin = [other.settings for other in trials if other.family == trial.family]
    varied = [
        f"{key} {value}"
        for key, value in trial.settings.items()
        if key == "of" or any(other[key] != value for other in kin)
    ]
    return {
        "name": trial.family + (f" ({', '.join(varied)})" if varied else ""),
        "family": trial.family,
        "settings": trial.settings | ({"rounds": trial.tuned["trees"]} if trial.tuned else {}),
        "cv": {} if trial.failure else {name: trial.mean(name) for name in METRICS[plan.task]},
        "by_fold": trial.by_fold,
        "seconds": trial.seconds,
        "failure": trial.failure,
    }
