"""Regressions on more rows than a task holds."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy import optimize

from basketlift.engine import payloads
from basketlift.learners.families.contract import Problem
from basketlift.models.forms.linear import Regression
from basketlift.models.rows import Array

_MOST_PASSES = 60


def optimised(start: Regression, problems: DataFrame, penalties: Array, rows: int) -> Regression:
    """L-BFGS from the sample's coefficients. Each step sums the blocks' gradients in one job."""
    size, of_slopes = start.slopes.size, np.repeat(penalties, start.slopes.shape[1])

    def as_model(flat: Array) -> Regression:
        return Regression(
            start.link, flat[:size].reshape(start.slopes.shape), flat[size:], start.spreads
        )

    def objective(flat: Array) -> tuple[float, Array]:
        model = as_model(flat)

        def gradients(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (payloads.wrap(_loss(model, problem)) for problem in payloads.unwrap(batches))

        total = np.sum(payloads.collect(problems.mapInArrow(gradients, payloads.SCHEMA)), axis=0)
        total[0] += of_slopes @ flat[:size] ** 2 / 2
        total[1 : size + 1] += of_slopes * flat[:size]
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


def _loss(model: Regression, problem: Problem) -> Array:
    """The block's loss, followed by its gradient."""
    scores, y = model.predict(problem.x).reshape(len(problem.y), -1), problem.y[:, None]
    errors = scores - (y == np.arange(problem.classes) if model.link == "softmax" else y)
    if model.link == "identity":
        loss = (errors**2).sum() / 2
    else:
        right = np.take_along_axis(scores, y, 1) if model.link == "softmax" else 1 - np.abs(errors)
        loss = -np.log(np.maximum(right, 1e-300)).sum()
    return np.concatenate([[loss], np.ravel(problem.x.T @ errors), errors.sum(0)])
