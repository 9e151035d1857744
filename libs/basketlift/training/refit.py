"""The final fits: in one task each or, where the search had a sample, over all rows in parallel."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import ceil

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import optimize

from basketlift import parcels
from basketlift.features.plan import FeaturePlan
from basketlift.learners.families import style_of
from basketlift.learners.families.contract import Pooled, Problem
from basketlift.learners.families.regression import Coefficients
from basketlift.learners.model import Member, Prepared
from basketlift.learners.preparation.sampling import choose_rows
from basketlift.learners.rows import Array
from basketlift.project.training import Preparation
from basketlift.training.sample import Sample, labelled
from basketlift.training.search import Study, Trial
from basketlift.training.tasks import Crew

_FEWEST_TREES = 10
_MOST_PASSES = 60


def fit_in_tasks(crew: Crew[Study], trials: list[Trial]) -> list[Member]:
    jobs = [(trial.family, trial.settings | trial.tuned, trial.calibration) for trial in trials]

    def work(study: Study, at: int) -> Member:
        family, settings, calibration = jobs[at]
        prepared = Prepared.of(
            study.data, study.preparation, style_of(family, settings), study.seed
        )
        return replace(prepared.fit(family, settings), calibration=calibration)

    return crew.map(work, range(len(jobs)))


def refit_on_all(
    member: Member, trial: Trial, train: DataFrame, plan: FeaturePlan, sample: Sample, study: Study
) -> Member | None:
    """The member with the sample's preparation and a learner of all rows, if it can have one.

    Forests and boosters are fitted on blocks of entities and pooled. Regressions are exact.
    """
    blocks = ceil(sample.rows / sample.limit)
    family, settings = trial.family, trial.settings | trial.tuned
    if family not in ("logistic", "linear", "forest", "bagging", "boosting"):
        return None
    if family in ("forest", "bagging"):
        settings["trees"] = max(_FEWEST_TREES, ceil(settings["trees"] / blocks))
    # With all rows at hand the classes need no evening out, and scores no correction for it.
    preparation, seed = (
        Preparation.model_validate(dict(study.preparation) | {"balance": None}),
        study.seed,
    )
    preparer = member.preparer

    def block(batches: Iterable[pa.RecordBatch]) -> Iterator[Problem]:
        if held := list(batches):
            data = choose_rows(
                labelled(pa.Table.from_batches(held).sort_by("_order"), plan), preparation
            ).data
            x = preparer.training_matrix(data)
            yield Problem(
                x, data.labels, None, data.units, preparer.features, data.task, data.classes, seed
            )

    def fitted(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for problem in block(batches):
            yield parcels.wrap(Prepared(preparer, problem, None).fit(family, settings).predictor)

    spread = train.repartitionById(
        blocks, F.pmod(F.xxhash64("_unit", F.lit(1)), F.lit(blocks)).cast("int")
    )
    calibration = None if study.preparation.balance else member.calibration
    if isinstance(member.predictor, Coefficients):
        packed = spread.mapInArrow(
            lambda batches: map(parcels.wrap, block(batches)), parcels.PARCEL
        )
        with parcels.held(packed) as problems:
            exact = _optimised(member.predictor, problems, settings["penalty"], sample.rows)
        return Member(family, preparer, exact, None)
    return Member(
        family,
        preparer,
        Pooled(parcels.collect(spread.mapInArrow(fitted, parcels.PARCEL))),
        None,
        calibration,
    )


def _optimised(start: Coefficients, problems: DataFrame, penalty: float, rows: int) -> Coefficients:
    """L-BFGS from the sample's coefficients. Each step sums the blocks' gradients in one job."""
    size = start.slopes.size

    def as_model(flat: Array) -> Coefficients:
        return Coefficients(
            start.link, flat[:size].reshape(start.slopes.shape), flat[size:], start.spreads
        )

    def objective(flat: Array) -> tuple[float, Array]:
        model = as_model(flat)

        def gradients(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (parcels.wrap(_loss(model, problem)) for problem in parcels.unwrap(batches))

        total = np.sum(parcels.collect(problems.mapInArrow(gradients, parcels.PARCEL)), axis=0)
        total[0] += penalty / 2 * flat[:size] @ flat[:size]
        total[1 : size + 1] += penalty * flat[:size]
        return total[0] / rows, total[1:] / rows

    first = np.append(start.slopes, start.intercepts)
    return as_model(
        optimize.minimize(
            objective,
            first,
            jac=True,
            method="L-BFGS-B",
            options={"maxfun": _MOST_PASSES, "ftol": 1e-6},
        ).x
    )


def _loss(model: Coefficients, problem: Problem) -> Array:
    """The block's loss, followed by its gradient."""
    scores, y = model.predict(problem.x).reshape(len(problem.y), -1), problem.y[:, None]
    errors = scores - (y == np.arange(problem.classes) if model.link == "softmax" else y)
    if model.link == "identity":
        loss = (errors**2).sum() / 2
    else:
        right = np.take_along_axis(scores, y, 1) if model.link == "softmax" else 1 - np.abs(errors)
        loss = -np.log(np.maximum(right, 1e-300)).sum()
    return np.concatenate([[loss], np.ravel(problem.x.T @ errors), errors.sum(0)])
