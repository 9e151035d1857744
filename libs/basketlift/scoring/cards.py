"""What is stored with a model, for scoring, promotion and monitoring to read."""

import json

import numpy as np

from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.learners.labelled import Labelled
from basketlift.metrics.drift import Histogram, usual_drift
from basketlift.metrics.evidence import Evidence
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.significance import Doubt
from basketlift.models.card import Card, HeldOutFigures, Snapshot
from basketlift.models.rows import take
from basketlift.models.scores import watched, watched_inputs
from basketlift.scoring.input_checks import familiar_levels
from basketlift.training.final_model import Final
from basketlift.workspace.manifest import TableVersion

_LAST_CUTOFFS, _MOST_ROWS = 6, 30_000


def tested_card(
    features: FeaturesResult, examples: TableVersion, metric: str, test: Evidence
) -> Card:
    """Of the model that had not seen the test."""
    return Card(
        plan=json.loads(features.plan),
        as_of=features.as_of,
        examples=Snapshot(**dict(examples)),
        last_training=features.timeline.last_training,
        metric=metric,
        histograms={},
        test=HeldOutFigures(metrics=test.metrics, intervals=test.intervals),
    )


def final_card(
    tested: Card,
    plan: FeaturePlan,
    final: Final,
    test: Labelled,
    unseen: Outcomes,
    threshold: float | None,
    doubt: Doubt | None,
) -> Card:
    """It promises what the tested model showed. `unseen` are scores of rows held out of a fit."""
    cutoffs, data = final.sample.cutoffs, final.sample.data
    histograms = {n: Histogram.of(v) for n, v in watched(final.model, test.rows).items()}
    return tested.model_copy(
        update={
            "plan": json.loads(plan.to_json()),
            "last_training": None if cutoffs is None else int(cutoffs.max()),
            "test": tested.test.model_copy(update={"threshold": threshold}),
            "doubt": doubt and doubt.reason,
            "histograms": histograms,
            "usual_drift": _usual_drift(final, histograms),
            "unseen_scores": Histogram.of(_drawn_by_weight(unseen, len(test))),
            "familiar": familiar_levels(data.rows, data.inputs),
        }
    )


def _usual_drift(final: Final, histograms: dict[str, Histogram]) -> dict[str, float]:
    """The score has none: whatever moves it matters."""
    cutoffs, data = final.sample.cutoffs, final.sample.data
    if cutoffs is None:
        return {}
    recent = np.flatnonzero(cutoffs >= np.unique(cutoffs)[-_LAST_CUTOFFS:][0])[:_MOST_ROWS]
    inputs = watched_inputs(take(data.rows, recent))
    return {
        name: usual_drift(histograms[name], values, cutoffs[recent], len(inputs))
        for name, values in inputs.items()
    }


def _drawn_by_weight(outcomes: Outcomes, most: int) -> np.ndarray:
    scores = outcomes.best_scores
    size = min(most, len(scores))
    shares = (np.arange(size) + 0.5) / size
    return np.asarray(np.quantile(scores, shares, method="inverted_cdf", weights=outcomes.weights))
