"""A model's inputs, scores and outcomes in use, beside those of its test."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift import parcels
from basketlift.features.clock import micros
from basketlift.features.examples import Tables, examples_of
from basketlift.features.plan import FeaturePlan
from basketlift.learners.rows import read_rows
from basketlift.learners.saved import Saved, watched
from basketlift.metrics.drift import Histogram, stability_index
from basketlift.project.target import EventTarget


def drift(examples: DataFrame, saved: Saved, plan: FeaturePlan) -> dict[str, float]:
    """The PSI of the score and of each input, from one scan."""
    histograms = {name: Histogram(**found) for name, found in saved.card["histograms"].items()}
    sent, inputs = examples.sparkSession.sparkContext.broadcast(saved.model), plan.inputs

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in parcels.rebatched(batches, 50_000):
            columns = watched(sent.value, read_rows(batch, inputs))
            yield parcels.wrap(
                {name: histograms[name].count(values) for name, values in columns.items()}
            )

    parts = parcels.collect(examples.mapInArrow(count, parcels.PARCEL))
    return {
        name: stability_index(known.counts, np.sum([part[name] for part in parts], 0))
        for name, known in histograms.items()
    }


def with_outcomes(
    scores: DataFrame,
    plan: FeaturePlan,
    tables: Tables,
    as_of: date | None,
    days: list[date],
    cards: Mapping[int, dict[str, Any]],
) -> DataFrame:
    """The scores of these days whose `label` is known, less any that the model trained on."""
    cutoffs = days if isinstance(plan.target, EventTarget) else None
    closed = examples_of(plan, tables, as_of, 0, cutoffs).dropna(subset=["_label"])
    closed = closed.where(F.col("_label").isin(*plan.classes)) if plan.classes else closed
    known = [
        F.col("_label").alias("label"),
        "_unit",
        *([micros(F.col("_cutoff")).alias("_start")] if plan.dated else []),
    ]
    joined = scores.where(F.col("as_of").isin(days) & F.col("model_version").isin(*cards)).join(
        closed.select(*plan.key, *known), list(plan.key)
    )
    if not plan.dated:
        return joined
    pairs = [
        F.lit(part) for version, card in cards.items() for part in (version, card["last_training"])
    ]
    return joined.where(F.col("_start") > F.create_map(*pairs)[F.col("model_version")])
