"""Scores for every row of a DataFrame, and their way back to the driver as outcomes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, MapType, StructType

from basketlift.engine import payloads
from basketlift.engine.broadcasts import broadcast
from basketlift.engine.columns import named, only, require_columns
from basketlift.errors import DataRefused
from basketlift.features.plan import FeaturePlan
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.ranking import ScoreTable
from basketlift.models.model import Model
from basketlift.models.reasons import reasons
from basketlift.models.rows import read_rows
from basketlift.models.scores import score_columns
from basketlift.training.sample import assignment_of

EXACT_ROWS = 1_000_000
"""Past this many, two classes are counted by rounded score, and other outcomes are sampled."""
_MOST_SCORES = 8_000_000
"""Bounds the rows of many classes, each of which has a score for every class."""
_GRAINS = 1_000_000
_ENTITY_BUCKETS = 64
_BATCH_ROWS = 20_000


def with_scores(
    examples: DataFrame, model: Model, plan: FeaturePlan, keep: Sequence[str], explained: int = 0
) -> DataFrame:
    """The columns to `keep`, and those of the task's `score_schema`.

    If some are to be `explained`, `reasons` holds up to so many for each row.
    """
    sent = broadcast(examples.sparkSession, model)
    inputs, classes, arms = plan.inputs, plan.classes, plan.arms

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in payloads.rebatched(batches, _BATCH_ROWS):
            rows = read_rows(batch, inputs)
            scores = sent.value.predict(rows)
            columns = score_columns(scores, classes, arms)
            if explained:
                found = reasons(sent.value, rows, inputs, explained, scores)
                columns["reasons"] = pa.array(found, pa.list_(pa.string()))
            yield pa.record_batch({name: batch[name] for name in keep} | columns)

    explanation = ", reasons array<string>" if explained else ""
    added = DataType.fromDDL(plan.task.score_schema + explanation)
    assert isinstance(added, StructType)
    needed = dict.fromkeys([*keep, *(each.column for each in inputs)])
    schema = StructType([examples.schema[name] for name in keep] + added.fields)
    return only(examples, needed).mapInArrow(score, schema)


def rounded(value: Column) -> Column:
    """To four significant digits."""
    step = F.pow(10.0, F.floor(F.log10(F.abs(value))) - 3)
    return F.coalesce(F.round(value / step) * step, value)


def collect_outcomes(
    scored: DataFrame, plan: FeaturePlan, rows: int, by: Sequence[str] = ()
) -> tuple[Outcomes, pa.Table]:
    """The outcomes in a fixed order, and beside them the columns to break them down `by`."""
    task, many = plan.task, len(plan.task.outputs)
    judged = F.col(task.judged_column)
    if isinstance(scored.schema[task.judged_column].dataType, MapType):
        judged = F.array(*(judged[name] for name in task.outputs))
    narrow = scored.select(*task.truth, judged.alias("score"), "_unit", *by)
    limit = min(EXACT_ROWS, _MOST_SCORES // max(many, 1))
    if rows <= limit:
        counted = narrow.withColumn("count", F.lit(1))
    elif task.counts_responses and not many:
        coarse = {
            "score": rounded(F.col("score")),
            "_unit": F.pmod("_unit", F.lit(_ENTITY_BUCKETS)),
        }
        counted = narrow.withColumns(coarse).groupBy(*narrow.columns).count()
    else:
        grains = max(_GRAINS * limit // rows, 1)
        drawn = narrow.where(F.pmod(F.xxhash64("_unit", F.lit(2)), F.lit(_GRAINS)) < grains)
        # One entity can hold any number of rows.
        counted = drawn.limit(2 * limit).withColumn("count", F.lit(_GRAINS / grains))
    table = counted.toArrow()
    table = table.sort_by(
        [(name, "ascending") for name in ("_unit", *task.truth, *by, *([] if many else ["score"]))]
    )
    scores = table["score"].combine_chunks()
    matrix = np.array(scores.flatten()).reshape(-1, many) if many else np.array(scores)
    weights, units = np.array(table["count"], float), np.array(table["_unit"])
    labels, assignment = task.encode(table["label"]), assignment_of(table, plan)
    return Outcomes(labels, matrix, weights, units, assignment), table.select(list(by))


def lift_table(
    scored: DataFrame, *, label: str = "label", score: str = "score", bins: int = 10
) -> DataFrame:
    """One row per decile of the scores, best first. Tied scores share their rank.

    `label` is 0 or 1, or boolean. Rows without a label or a score are left out.
    """
    require_columns(scored, [label, score], "lift_table")
    rows = scored.select(
        named(label).try_cast("double").alias("label"), named(score).cast("double").alias("score")
    ).dropna()
    counted = rows.groupBy("label", "score").count().limit(EXACT_ROWS + 1).toArrow()
    if len(counted) > EXACT_ROWS:
        counted = rows.groupBy("label", rounded(F.col("score")).alias("score")).count().toArrow()
    labels, scores, counts = (np.array(column, float) for column in counted.columns)
    if not np.isin(labels, (0, 1)).all() or not labels.any():
        raise DataRefused(
            f"{label} must be 0 or 1, and 1 at least once.", "Turn it into a boolean column first."
        )
    bands = ScoreTable.of(labels, scores, counts).bands(bins)
    return scored.sparkSession.createDataFrame(
        pa.Table.from_pylist([band.model_dump() for band in bands])
    )
