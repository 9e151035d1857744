"""Why a row scored as it did: the inputs without whose untypical values it would score lower.

Each member names likely causes from its own form, which is quick but rough. The whole model then
scores each row again with one of its likeliest causes made typical, and only what lowers the
score is given as a reason.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from basketlift.models.causes import Causes
from basketlift.models.inputs import Input
from basketlift.models.model import Model
from basketlift.models.rows import Array, InputRows, Matrix, take
from basketlift.models.sentences import sentences

_SPARE = 1
"""So many more causes are tried than reasons are wanted."""
_NOTABLE = 0.05
"""A reason must raise the score by at least this share of what the row's strongest does."""
_ROUNDING = 1e-14
NONE = -1


def reasons(
    model: Model,
    rows: InputRows,
    inputs: Sequence[Input],
    count: int,
    scores: Array | None = None,
) -> list[list[str]]:
    """Up to `count` for each row, the strongest first. `scores` spares working them out again."""
    causes = Causes(inputs, model.members[0].preparer.typical)
    scores = model.predict(rows) if scores is None else scores
    scores = scores.reshape(len(scores), -1)
    outputs = scores.argmax(1)
    pushes = sum(causes.pushes(member, rows, outputs) for member in model.members)
    likeliest = _likeliest(pushes, causes.subjects, count + _SPARE)
    own, gains = scores.max(1), np.zeros(likeliest.shape)
    for place, tried in enumerate(likeliest.T):
        if len(some := np.flatnonzero(tried != NONE)):
            without = model.predict(causes.made_typical(take(rows, some), tried[some]))
            without = without.reshape(len(some), -1)[np.arange(len(some)), outputs[some]]
            gains[some, place] = own[some] - without
    least = np.maximum(_NOTABLE * gains.max(1), _ROUNDING * np.abs(own))
    order = np.argsort(-gains, axis=1, kind="stable")[:, :count]
    chosen = np.where(gains > least[:, None], likeliest, NONE)
    return _worded(np.take_along_axis(chosen, order, 1), causes, rows)


def _likeliest(pushes: Matrix, subjects: Array, count: int) -> Array:
    """For each row, the causes that push hardest, no two of them about the same subject."""
    pushes = sparse.csr_matrix(pushes)
    owners = np.repeat(np.arange(pushes.shape[0]), np.diff(pushes.indptr))
    is_open = pushes.data > 0
    owners, causes, sizes = owners[is_open], pushes.indices[is_open], pushes.data[is_open]
    found = np.full((pushes.shape[0], count), NONE)
    for place in range(count):
        hardest = np.zeros(len(found))
        np.maximum.at(hardest, owners, sizes)
        is_best = sizes == hardest[owners]
        np.maximum.at(found[:, place], owners[is_best], causes[is_best])
        is_open = subjects[causes] != subjects[found[owners, place]]
        owners, causes, sizes = owners[is_open], causes[is_open], sizes[is_open]
    return found


def _worded(chosen: Array, causes: Causes, rows: InputRows) -> list[list[str]]:
    words = np.full(chosen.shape, None)
    owners, places = np.nonzero(chosen != NONE)
    for source, among, cells in causes.by_input(chosen[owners, places]):
        values = rows[source.column][owners[among]]
        words[owners[among], places[among]] = sentences(source, values, cells, causes.typical)
    return [[reason for reason in row if reason] for row in words.tolist()]
