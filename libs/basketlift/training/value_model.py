"""A second model, of what a response brings, which learns from the responders alone."""

from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.task_pool import TaskPool
from basketlift.features.plan import FeaturePlan
from basketlift.models.card import ResponseValue
from basketlift.models.model import Model
from basketlift.project.families import Families
from basketlift.project.model import Project
from basketlift.project.target import Validation
from basketlift.project.training import Preparation
from basketlift.tasks.number import Number
from basketlift.training import search
from basketlift.training.folds import entity_folds
from basketlift.training.refit import fit_in_tasks
from basketlift.training.sample import collect_sample

_FEWEST_ENTITIES = 50
_FAMILIES = Families.model_validate({"linear": {}, "boosting": {}})
_LEAST_QUANTILE = 0.01


class ValueModel(NamedTuple):
    known: ResponseValue
    model: Model | None = None
    """None if no estimate beats the mean."""


def as_number(plan: FeaturePlan) -> FeaturePlan:
    """The plan of a model that predicts a number from the same inputs."""
    return plan.model_copy(update={"task_name": Number.name, "positive": (), "arms": ()})


def fit_value(responders: DataFrame, plan: FeaturePlan, project: Project, sql: str) -> ValueModel:
    """`responders` are examples with the `_value` that `sql` gave them."""
    plan, seed = as_number(plan), project.seed
    labelled = responders.dropna(subset=["_value"]).withColumn("label", F.col("_value"))
    data = collect_sample(labelled, plan, project.search.max_rows).data
    least, most = np.quantile(data.labels, [_LEAST_QUANTILE, 1])
    known = ResponseValue(source=sql, mean=data.labels.mean(), least=least, most=most)
    if len(np.unique(data.units)) < _FEWEST_ENTITIES or least == most:
        return ValueModel(known)
    folds = entity_folds(data, Validation(), seed)
    study = search.Study(plan.task, data, folds, Preparation(), seed)
    with TaskPool(responders.sparkSession, study) as pool:
        candidates = search.candidates_of(_FAMILIES, plan.task, None, seed)
        best = search.ranked(search.cross_validate(pool, candidates), "rmse")[0]
        r2 = study.outcomes(best.scores).metric("r2")
        model = Model(fit_in_tasks(pool, [best])) if r2 > 0 else None
    return ValueModel(known.model_copy(update={"r2": r2 if model else None}), model)
