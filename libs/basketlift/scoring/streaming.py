"""Scores modelling rows as they arrive in a Delta table."""

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming.query import StreamingQuery

from basketlift.engine.columns import require_columns
from basketlift.features.plan import FeaturePlan
from basketlift.models.saved import SavedModel
from basketlift.training.evaluation import with_scores


def start_scoring(
    spark: SparkSession, source: str, output: str, version: int, saved: SavedModel, *, once: bool
) -> StreamingQuery:
    """Delta commits each batch together with its number, so a restart scores no row twice."""
    plan = FeaturePlan.of(saved)
    rows = spark.readStream.format("delta").load(source)
    require_columns(rows, [*plan.key, *(each.column for each in plan.inputs)], source)
    scored = with_scores(rows, saved.model, plan, plan.key).withColumn(
        "model_version", F.lit(version)
    )
    writer = scored.writeStream.format("delta").option(
        "checkpointLocation", f"{output}/_checkpoint"
    )
    return (writer.trigger(availableNow=True) if once else writer).start(output)
