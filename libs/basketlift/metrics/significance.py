"""Whether a model is shown to rank better than chance."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from basketlift.metrics.intervals import Z_95, auc_interval, widest
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.records import Record

FEWEST_RESPONSES = 10
"""With fewer of the rarer outcome, a test tells nothing either way."""
_BEYOND_DOUBT = 3.3
"""Standard errors that noise reaches once in 2,000 tests."""


class Doubt(Record):
    """Why a model must not make a list."""

    kind: Literal["too_few", "chance"]
    reason: str
    remedy: str


def doubt_about(test: Outcomes, folds: Sequence[Outcomes], seed: int) -> Doubt | None:
    """The outcomes' labels are classes. One test in 40 passes by luck, so folds must agree."""
    if doubt := too_few(test):
        return doubt
    rare, common = rarer_and_commoner(test)
    auc, resampled = test.metric("auc"), test.interval(lambda w: test.metric("auc", w), seed)
    low, high = widest(resampled, auc_interval(auc, rare, common))
    in_the_test = (
        f"it ranks the test with an AUC of {auc:.3f}, likely {low:.3f} to {high:.3f}, where a "
        "random order has 0.5"
    )
    if low > 0.5:
        if Z_95 * (auc - 0.5) >= _BEYOND_DOUBT * (auc - low) or _z_score(folds) > Z_95:
            return None
        in_the_test += ", and no lead in validation to confirm it"
    return Doubt(
        kind="chance",
        reason=f"not shown to beat chance: {in_the_test}",
        remedy="Add inputs that bear on the outcome, such as rollups of past behaviour, or more "
        "examples; and check that the target means what you intend.",
    )


def too_few(test: Outcomes) -> Doubt | None:
    rare, _ = rarer_and_commoner(test)
    if rare >= FEWEST_RESPONSES:
        return None
    return Doubt(
        kind="too_few",
        reason=f"too few responses to tell: the test has {rare:,.0f} of the rarer outcome, "
        f"and needs {FEWEST_RESPONSES}",
        remedy="Load more history, widen the outcome or its horizon, or enlarge `validation.test`.",
    )


def rarer_and_commoner(outcomes: Outcomes) -> tuple[float, float]:
    """The examples outside the commonest class, and those in it."""
    sizes = np.bincount(outcomes.labels.astype(int), outcomes.weights, 2)
    return float(sizes.sum() - sizes.max()), float(sizes.max())


def _z_score(folds: Sequence[Outcomes]) -> float:
    """Mann and Whitney's test within each fold, weighted by what each can tell."""
    lead = precision = 0.0
    for fold in folds:
        sizes = np.bincount(fold.labels.astype(int), minlength=2)
        common = int(sizes.max())
        if rare := len(fold.labels) - common:
            weight = 12 * rare * common / (rare + common + 1)
            lead, precision = lead + weight * (fold.metric("auc") - 0.5), precision + weight
    return lead / precision**0.5 if precision else 0.0
