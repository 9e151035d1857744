"""From margins, a column for each output, to scores."""

from typing import Literal

import numpy as np
from scipy import special

from basketlift.models.rows import Array

Link = Literal["identity", "share", "log", "logit", "softmax"]
"""`share` is the identity held between 0 and 1, which rounding can take a mean just outside."""
_NEARLY_SURE = 1e-12
"""A probability that was rounded to 1 has its reasons too."""


def scores_of(margins: Array, link: Link) -> Array:
    """A single output gives one number for each row."""
    if link == "softmax":
        margins = special.softmax(margins, axis=1)
    elif link == "logit":
        margins = special.expit(margins)
    elif link == "log":
        margins = np.exp(np.minimum(margins, 50))
    elif link == "share":
        margins = margins.clip(0, 1)
    return np.asarray(margins if margins.shape[1] > 1 else margins[:, 0], float)


def gradients(scores: Array, link: Link, outputs: Array) -> Array:
    """By row and output, how fast the score of the row's own output rises with the margin."""
    scores = scores.reshape(len(scores), -1)
    is_own = np.arange(scores.shape[1]) == outputs[:, None]
    if link in ("softmax", "logit"):
        scores = scores.clip(_NEARLY_SURE, 1 - _NEARLY_SURE)
        return np.asarray(scores[is_own][:, None] * (is_own - scores))
    return scores if link == "log" else is_own.astype(float)
