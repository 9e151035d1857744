"""A model's inputs, scores and outcomes in use, beside those of its test."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine import payloads
from basketlift.engine.caching import cached
from basketlift.engine.task_pool import broadcast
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

_DAYS_JUDGED = 12


def drift(examples: DataFrame, saved: SavedModel) -> list[Drift]:
    """The PSI of the score and of each input, the largest first, from one scan."""
    histograms = {name: Histogram(**dict(found)) for name, found in saved.card.histograms.items()}
    sent, inputs = (
        broadcast(examples.sparkSession, saved.model),
        FeaturePlan.of(saved).inputs,
    )

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in payloads.rebatched(batches, 50_000):
            columns = watched(sent.value, read_rows(batch, inputs))
            yield payloads.wrap(
                {name: histograms[name].count(values) for name, values in columns.items()}
            )

    parts = payloads.collect(examples.mapInArrow(count, payloads.SCHEMA))
    titles = {each.column: each.title for each in inputs} | {"score": "the score"}
    indices = {
        name: stability_index(known.counts, np.sum([part[name] for part in parts], 0))
        for name, known in histograms.items()
    }
    largest_first = sorted(indices, key=lambda name: -indices[name])
    return [Drift(name=name, title=titles[name], psi=indices[name]) for name in largest_first]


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
) -> list[tuple[date, Outcomes]]:
    """The latest days' scores whose label is known, less any that their model trained on."""
    if not models:
        return []
    cutoffs = list(models) if isinstance(plan.target, EventTarget) else None
    closed = examples_of(plan, tables, as_of, 0, cutoffs).dropna(subset=["_label"])
    closed = closed.where(F.col("_label").isin(*plan.classes)) if plan.classes else closed
    start = [micros(F.col("_cutoff")).alias("_start")] if plan.dated else []
    known = closed.select(*plan.key, F.col("_label").alias("label"), "_unit", *start)
    joined = scores.where(F.col("as_of").isin(*models)).join(known, list(plan.key))
    if plan.dated:
        pairs = [F.lit(part) for day, m in models.items() for part in (day, m.card.last_training)]
        joined = joined.where(F.col("_start") > F.create_map(*pairs)[F.col("as_of")])
    with cached(joined) as rows:
        outcomes, beside = collect_outcomes(rows, plan, rows.count(), ["as_of"])
    days = np.array(beside["as_of"].to_pylist())
    return [(day, outcomes.take(days == day)) for day in sorted(set(days))[-_DAYS_JUDGED:]]


def realised(day: date, version: int, found: Evidence, saved: SavedModel, task: Task) -> Realised:
    """One scoring's figures beside those promised."""
    promised, earnings = saved.card.test.metrics, getattr(found, "profit", None)
    low, high = found.intervals[task.merit]
    return Realised(
        as_of=day,
        model_version=version,
        examples=found.examples,
        metric=task.merit,
        promised=promised[task.merit],
        promised_lift=promised.get("lift_top10"),
        low=low,
        high=high,
        **found.model_dump(include={"mean", "mean_score"}),
        profit=earnings and earnings.profit,
        everyone=earnings and earnings.everyone,
        **found.metrics,
    )
