"""What is made of a model's scores."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from basketlift.models.model import Model
from basketlift.models.rows import Array, InputRows


def score_columns(
    scores: Array, classes: tuple[str, ...], arms: tuple[str, ...] = ()
) -> dict[str, pa.Array]:
    """`score` is the probability of the `predicted` class, or the gain of the best `action`."""
    names = classes or arms[1:]
    if not names:
        return {"score": pa.array(scores, pa.float64())}
    best, each = ("action", "gains") if arms else ("predicted", "probabilities")
    offsets = np.arange(len(scores) + 1) * len(names)
    return {
        "score": pa.array(scores.max(1)),
        best: pa.array(names).take(scores.argmax(1)),
        each: pa.ListArray.from_arrays(offsets, scores.ravel()),
    }


def watched(model: Model, rows: InputRows) -> InputRows:
    """The values whose drift is measured: the score and the inputs."""
    scores = model.predict(rows)
    return {"score": scores.max(1) if scores.ndim == 2 else scores} | watched_inputs(rows)


def watched_inputs(rows: InputRows) -> InputRows:
    """A sparse group is watched by its size."""
    sizes = {
        name: np.diff(v.indptr).astype(float) for name, v in rows.items() if sparse.issparse(v)
    }
    return rows | sizes
