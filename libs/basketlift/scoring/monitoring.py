"""A model's inputs, scores and outcomes in use, beside those of its test."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine import payloads
from basketlift.engine.broadcasts import broadcast
from basketlift.engine.caching import cached
from basketlift.features.arms import with_known_arms
from basketlift.features.clock import micros
from basketlift.features.examples import Tables, examples_of
from basketlift.features.plan import FeaturePlan
from basketlift.metrics.drift import Histogram, stability_index
from basketlift.metrics.evidence import Evidence
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.rows import read_rows
from basketlift.models.saved import SavedModel
from basketlift.models.scores import watched
from basketlift.project.target import EventTarget
from basketlift.scoring.results import Drift, Realised
from basketlift.tasks.contract import Task
from basketlift.training.evaluation import collect_outcomes
from basketlift.training.randomness import is_an_experiment

_DAYS_JUDGED = 12


def drift(examples: DataFrame, saved: SavedModel) -> list[Drift]:
    """The PSI of the score and of each input, the largest first, from one scan.

    Examples may have a `_weight`, on a scale where the weights add up to what the sample is worth.
    """
    card, inputs = saved.card, saved.inputs
    baselines = [
        *card.histograms.items(),
        *[("score", card.unseen_scores)] * bool(card.unseen_scores),
    ]
    calendar = {each.column for each in inputs if each.is_calendar}
    histograms = [
        (name, Histogram.model_validate(bins, from_attributes=True))
        for name, bins in baselines
        if name not in calendar
    ]
    sent = broadcast(examples.sparkSession, saved.model)

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in payloads.rebatched(batches, 50_000):
            columns = watched(sent.value, read_rows(batch, inputs))
            weights = np.array(batch["_weight"]) if "_weight" in batch.column_names else None
            yield payloads.wrap([known.count(columns[name], weights) for name, known in histograms])

    parts = payloads.collect(examples.mapInArrow(count, payloads.SCHEMA))
    titles = {each.column: each.title for each in inputs} | {"score": "the score"}
    found = []
    for (name, known), *counted in zip(histograms, *parts, strict=True):
        counts = np.sum(counted, 0)
        psi, change = stability_index(known.counts, counts, len(inputs)), known.change_to(counts)
        usual = card.usual_drift.get(name, 0.0)
        found.append(Drift(name=name, title=titles[name], psi=psi, change=change, usual=usual))
    # The score has two baselines. The final model's own scores of rows that it learned from are
    # too sure of themselves, and a like model's fall on other steps. A true shift leaves both.
    return least_drift(found)


def least_drift(found: list[Drift]) -> list[Drift]:
    """Of each name the least, and of those the largest first."""
    least = {each.name: each for each in sorted(found, key=lambda each: -each.psi)}
    return sorted(least.values(), key=lambda each: -each.psi)


def weighted_drift(examples: DataFrame, saved: SavedModel) -> list[Drift]:
    """Unequal weights make a sample worth fewer rows (Kish), which leaves more to chance."""
    weight = F.col("_weight")
    total, squares = examples.agg(F.sum(weight), F.sum(weight * weight)).collect()[0]
    return drift(examples.withColumn("_weight", weight * total / squares), saved) if total else []


def closed_days(days: list[date], plan: FeaturePlan, as_of: date | None) -> list[date]:
    """The scorings whose outcomes may be in. Rows of a table can close at any time."""
    if not isinstance(plan.target, EventTarget):
        return days
    return [day for day in days if as_of and plan.target.horizon.after(day) <= as_of][
        -_DAYS_JUDGED:
    ]


def outcomes_by_day(
    scores: DataFrame,
    plan: FeaturePlan,
    tables: Tables,
    as_of: date | None,
    models: Mapping[date, SavedModel],
    weights: DataFrame | None = None,
) -> list[tuple[date, Outcomes]]:
    """The latest days' scores whose label is known, less any that their model trained on.

    `weights` has a `_weight` for some pairs of `as_of` and `_entity`.
    """
    if not models:
        return []
    cutoffs = list(models) if isinstance(plan.target, EventTarget) else None
    closed = examples_of(plan, tables, as_of, 0, cutoffs).dropna(subset=["_label"])
    closed = closed.where(F.col("_label").isin(*plan.classes)) if plan.classes else closed
    if plan.arms:
        closed = with_known_arms(closed, plan, tables)
    start = [micros(F.col("_cutoff")).alias("_start")] if plan.dated else []
    closed = closed.withColumn("label", F.col("_label"))
    known = closed.select(*plan.key, *plan.task.truth, "_unit", "_entity", *start)
    joined = scores.where(F.col("as_of").isin(*models)).join(known, list(plan.key))
    # A model with a date is not judged on days before it. For one without, its examples tell.
    for day, model in models.items():
        if plan.dated and model.card.as_of is None:
            is_later = F.col("_start") > F.lit(model.card.last_training)
            joined = joined.where((F.col("as_of") != day) | is_later)
    joined = with_weights(joined, weights, ["as_of", "_entity"])
    with cached(joined) as rows:
        outcomes, beside = collect_outcomes(rows, plan, rows.count(), ["as_of", "_weight"])
    outcomes = replace(outcomes, weights=outcomes.weights * np.array(beside["_weight"]))
    days = np.array(beside["as_of"].to_pylist())
    found = [(day, outcomes.take(days == day)) for day in sorted(set(days))[-_DAYS_JUDGED:]]
    return [(day, each) for day, each in found if not plan.arms or is_an_experiment(each)]


def with_weights(rows: DataFrame, weights: DataFrame | None, on: list[str]) -> DataFrame:
    """The rows that count for something, with their `_weight`, which is 1 unless it is given."""
    if weights is None:
        return rows.withColumn("_weight", F.lit(1.0))
    weighted = rows.join(weights.select(*on, "_weight"), on, "left").fillna(1.0, ["_weight"])
    return weighted.where("_weight > 0")


def realised(day: date, version: int, found: Evidence, saved: SavedModel, task: Task) -> Realised:
    """One scoring's figures beside those promised."""
    promised, earnings = saved.card.test.metrics, getattr(found, "profit", None)
    low, high = found.intervals[task.merit]
    return Realised(
        as_of=day,
        model_version=version,
        examples=found.examples,
        metric=task.merit,
        promised=task.promised(found, promised),
        promised_lift=promised.get("lift_top10"),
        low=low,
        high=high,
        **found.model_dump(include={"mean", "mean_score"}),
        profit=earnings and earnings.profit,
        everyone=earnings and earnings.everyone,
        **found.metrics,
    )
