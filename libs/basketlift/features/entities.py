"""Every entity once, with its features as of one date."""

from datetime import date

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from basketlift.features.examples import Tables, examples_of
from basketlift.features.plan import FeaturePlan
from basketlift.project.periods import Duration
from basketlift.project.target import EventTarget


def entities_at(plan: FeaturePlan, tables: Tables, as_of: date, seed: int) -> DataFrame:
    """One example per entity known before the date, eligible or not, that sees all up to it."""
    if isinstance(plan.target, EventTarget):
        everyone = {"active": Duration.parse("all"), "had": None, "had_not": None}
        widened = plan.model_copy(update={"target": plan.target.model_copy(update=everyone)})
        return examples_of(widened, tables, as_of, seed, [as_of])
    rows = examples_of(plan, tables, as_of, seed)
    return latest_of_each(rows, "_cutoff").withColumn("_at", F.lit(as_of).cast("timestamp"))


def latest_of_each(examples: DataFrame, time: str | None) -> DataFrame:
    """One row per entity."""
    latest = Window.partitionBy("_unit").orderBy(*([F.desc(time)] if time else []), "_order")
    return examples.withColumn("_place", F.row_number().over(latest)).where("_place = 1")
