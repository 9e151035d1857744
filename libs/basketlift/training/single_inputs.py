"""How well each input predicts on its own: the baseline to beat, and a sign of leaks."""

from typing import Any

import numpy as np
from scipy import sparse

from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.binning import bin_of, equal_frequency
from basketlift.learners.preparation.selection import select
from basketlift.metrics.outcomes import mean_of
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, dense, uniform_hash
from basketlift.project.reduction import Selection
from basketlift.tasks.contract import Task
from basketlift.training.folds import Fold
from basketlift.training.results import Single

_RANGES, _PRIOR_EXAMPLES, _MAX_ROWS = 20, 2, 50_000


def single_inputs(data: Labelled, folds: list[Fold], task: Task) -> list[Single]:
    """The best first."""
    thin = uniform_hash(data.units, 6) < _MAX_ROWS / len(data)
    folds = [Fold(*(rows[thin[rows]] for rows in fold)) for fold in folds[:10]]
    targets = [targets_of(data, fold.train) for fold in folds]
    found = []
    for each in data.inputs:
        results = [_on_fold(each, data, *pair, task) for pair in zip(folds, targets, strict=True)]
        merit = mean_of([merit for _, merit in results])
        found.append(
            Single(
                title=results[-1][0],
                column=each.column,
                group=each.group,
                merit=merit,
                # The guard has judged the others. Past events leak only if dated too early.
                suspect=each.point_in_time and merit >= task.suspect_merit,
            )
        )
    return sorted(found, key=lambda single: -(single.merit or 0))


def targets_of(data: Labelled, rows: Array) -> Array:
    """What the scores of these rows are to be the means of."""
    if data.assignment is None:
        return np.asarray(data.targets[rows])
    return data.assignment.take(rows).effects(data.labels[rows], data.weights[rows])


def one_column(source: Input, data: Labelled, rows: Array) -> tuple[str, Any]:
    """An input's title and values. Of a sparse one, the cell that tells most in these rows."""
    values = data.rows[source.column]
    if not sparse.issparse(values):
        return source.title, values
    labels_only = Labelled((), {}, data.labels[rows], data.units[rows], data.objective)
    (best,) = select(values[rows], labels_only, Selection(keep=1))
    level, measure = divmod(best, len(source.measures))
    title = f"{source.level_title(level)}: {source.measures[measure]}"
    return title, dense(values[:, best]).ravel()


def _on_fold(
    source: Input, data: Labelled, fold: Fold, targets: Array, task: Task
) -> tuple[str, float]:
    title, values = one_column(source, data, fold.train)
    codes = _codes(values, fold.train)
    seen, size = codes[fold.train], codes.max() + 1
    counts = np.bincount(seen, minlength=size) + _PRIOR_EXAMPLES
    means = np.column_stack(
        [(np.bincount(seen, t, size) + _PRIOR_EXAMPLES * t.mean()) / counts for t in targets.T]
    )
    scores = means[codes[fold.check]]
    outcomes = data.outcomes(scores if task.outputs else scores[:, 0], fold.check)
    return title, task.measure(outcomes, task.merit)


def _codes(values: Any, train: Array) -> Array:
    if not isinstance(values, np.ndarray):
        return np.asarray(values.codes.astype(int) + 1)
    known = values[train][~np.isnan(values[train])]
    return np.where(np.isnan(values), _RANGES, bin_of(values, equal_frequency(known, _RANGES)))
