"""Ranks and deciles of scores, without sorting all rows in one task."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from basketlift.training.evaluation import rounded


def with_ranks(scored: DataFrame, rows: int, by: str = "score") -> DataFrame:
    """Equal scores share a rank. Rows are ranked within narrow bands, then offset."""
    banded = scored.withColumn("_band", rounded(F.col(by)))
    above = F.sum("count").over(Window.orderBy(F.desc("_band"))) - F.col("count")
    offsets = banded.groupBy("_band").count().select("_band", above.alias("_above"))
    rank = F.col("_above") + F.rank().over(Window.partitionBy("_band").orderBy(F.desc(by)))
    ranked = banded.join(F.broadcast(offsets), "_band").withColumn("rank", rank)
    decile = (F.floor((F.col("rank") - 1) * 10 / rows) + 1).cast("int")
    return ranked.withColumn("decile", decile).drop("_band", "_above")
