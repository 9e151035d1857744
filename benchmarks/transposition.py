"""Ninety days' spend by product type at nine cutoffs, against `pivot` and VectorAssembler."""

from datetime import date

from pyspark.ml.feature import VectorAssembler
from pyspark.ml.stat import Summarizer
from pyspark.sql import functions as F
from timing import benchmark_spark, print_table, timed
from workloads import purchases

from basketlift.features.building import with_features
from basketlift.features.kinds.transpose import TransposeGroup
from basketlift.features.plan import FeaturePlan
from basketlift.models.inputs import OTHER, Input


def main() -> None:
    spark = benchmark_spark()
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    table = purchases()[
        ["household_id", "transaction_timestamp", "product_type", "sales_value"]
    ].dropna()
    levels = sorted(table["product_type"].unique())
    sales = (
        spark.createDataFrame(table.set_axis(["customer", "at", "level", "amount"], axis=1))
        .repartition(2)
        .localCheckpoint()
    )
    cutoffs = spark.createDataFrame(
        [(date(2017, month, 1),) for month in range(4, 13)], "cutoff date"
    )
    examples = sales.select("customer").distinct().crossJoin(cutoffs).localCheckpoint()

    def theirs() -> float:
        inside = (F.col("at") < F.col("cutoff")) & (F.col("at") >= F.date_sub("cutoff", 90))
        totals = (
            sales.join(F.broadcast(cutoffs), inside)
            .groupBy("customer", "cutoff")
            .pivot("level", levels)
            .sum("amount")
        )
        names = [f"c{at}" for at in range(len(levels))]
        wide = examples.join(
            totals.toDF("customer", "cutoff", *names), ["customer", "cutoff"], "left"
        ).fillna(0)
        vectors = VectorAssembler(inputCols=names, outputCol="x").transform(wide)
        return float(sum(vectors.select(Summarizer.sum(F.col("x"))).collect()[0][0].toArray()))

    def ours() -> float:
        settings = {
            "transpose": "sales",
            "by": "level",
            "values": "amount",
            "windows": "90d",
            "measures": "sum",
        }
        column = Input(
            column="x",
            group="x",
            title="x",
            kind="sparse",
            levels=(OTHER, *levels),
            measures=("amount",),
        )
        group = TransposeGroup(
            name="x", settings=settings, table="sales", time="at", inputs=[column]
        )
        target = {
            "table": "t",
            "column": "y",
            "entity": "customer",
            "cutoff": "cutoff",
            "until": "28d",
        }
        plan = FeaturePlan(timezone="UTC", target=target, key=(), groups={"x": group})
        ready = examples.withColumns(
            {"_entity": F.col("customer").cast("string"), "_at": F.col("cutoff").cast("timestamp")}
        )
        return float(
            with_features(ready, plan, lambda _: sales)
            .select(F.explode("x.values"))
            .agg(F.sum("col"))
            .collect()[0][0]
        )

    first, own, pivoted = timed(ours), timed(ours, 3), timed(theirs)
    assert abs(own.answer / pivoted.answer - 1) < 1e-5
    print_table(
        ["Levels", "pivot s", "MB", "First call s", "Warm s", "MB", "Ratio"],
        [[len(levels), *pivoted.cost, first.seconds, *own.cost, pivoted.seconds / own.seconds]],
    )


if __name__ == "__main__":
    main()
