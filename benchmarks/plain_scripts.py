"""What one would write by hand: plain_scripts.py (demo | groceries) SOURCE OUTPUT

`demo` has the demo's tables, mining, features, folds and candidates, in MLlib. It leaves out the
checks, the ladder, intervals, MLflow, scoring and the report. `groceries` only starts Spark and
writes three Delta tables of the right size.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import and_
from typing import Any

from pyspark.ml import classification
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import RFormula, VectorAssembler
from pyspark.ml.fpm import FPGrowth, FPGrowthModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from basketlift.engine.jars import delta_package, jars_of

KEY = ["campaign_id", "household_id"]
FOLDS = ["2017-06-28", "2017-07-12", "2017-08-08", "2017-10-30"]
OFFERS = """
SELECT c.campaign_id, c.household_id, campaign_type, start_date, date_add(end_date, 1) AS closed,
       CAST(r.household_id IS NOT NULL AS DOUBLE) AS label
FROM campaigns c JOIN campaign_descriptions USING (campaign_id)
LEFT JOIN (SELECT DISTINCT campaign_id, household_id FROM coupon_redemptions) r
  ON r.campaign_id = c.campaign_id AND r.household_id = c.household_id
WHERE start_date >= '2017-01-01'
"""


def session() -> SparkSession:
    settings = {
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars_of(delta_package()))),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.session.timeZone": "UTC",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def store(rows: DataFrame, name: str) -> DataFrame:
    rows.write.format("delta").save(f"{sys.argv[3]}/{name}")
    stored = rows.sparkSession.read.format("delta").load(f"{sys.argv[3]}/{name}")
    stored.createOrReplaceTempView(name)
    return stored


def groceries(spark: SparkSession) -> None:
    lines = spark.read.text(sys.argv[2]).select(F.explode(F.split("value", ",")).alias("item"))
    store(lines, "lines")
    for name, rows in (("itemsets", 13_492), ("rules", 5668)):
        store(
            spark.range(rows).select(F.array(F.col("id").cast("string")).alias("items"), "id"), name
        )


def mined(baskets: DataFrame) -> FPGrowthModel:
    return FPGrowth(minSupport=0.005, minConfidence=0.1, numPartitions=8).fit(baskets)


def before(events: DataFrame, offers: DataFrame, time: str, days: int) -> DataFrame:
    joined = events.join(F.broadcast(offers.select(*KEY, "start_date")), "household_id")
    return joined.withColumn("age", F.datediff("start_date", time)).where(
        F.col("age").between(1, days)
    )


def features(
    spark: SparkSession, offers: DataFrame, sales: DataFrame, baskets: DataFrame
) -> list[DataFrame]:
    recent = before(sales, offers, "transaction_timestamp", 90).cache()
    within = {days: F.col("age") <= days for days in (28, 90)}
    shopping = [
        summary(F.when(inside, F.col(column)))
        for inside in within.values()
        for column in ("sales_value", "retail_disc", "coupon_disc")
        for summary in (F.sum, F.avg, F.min, F.max)
    ]
    shopping += [
        f(F.when(inside, F.col("basket_id")))
        for inside in within.values()
        for f in (F.count, F.count_distinct)
    ]
    ages = [F.min("age"), F.max("age"), F.avg("age")]
    coupons = before(
        spark.table("coupon_redemptions").drop("campaign_id"), offers, "redemption_date", 999
    )
    rules = mined(baskets.where(F.col("at") < FOLDS[0])).associationRules.where(
        "size(antecedent) <= 2"
    )
    itemsets = rules.groupBy(F.sort_array(F.concat("antecedent", "consequent"))).agg(
        F.max("lift").alias("lift")
    )
    flags = [
        F.max(reduce(and_, (F.array_contains("items", item) for item in items)).cast("int"))
        for items, _ in itemsets.orderBy(F.desc("lift")).head(200)
    ]
    groups = [
        recent.groupBy(*KEY).agg(*shopping, *ages),
        coupons.groupBy(*KEY).agg(F.count("*"), F.count_if(within[90]), *ages),
        recent.groupBy(*KEY)
        .pivot("product_category")
        .agg(F.count("age"), F.sum("sales_value"), F.max(0.5 ** (F.col("age") / 30))),
        before(baskets, offers, "at", 90).groupBy(*KEY).agg(*flags),
    ]
    return [
        rows.toDF(*KEY, *(f"f{n}_{at}" for at in range(len(rows.columns) - 2)))
        for n, rows in enumerate(groups)
    ]


def candidates() -> list[Any]:
    trees = [
        classification.DecisionTreeClassifier(maxDepth=12, minInstancesPerNode=leaf)
        for leaf in (5, 50)
    ]
    forests = [
        classification.RandomForestClassifier(numTrees=150, maxDepth=30, minInstancesPerNode=leaf)
        for leaf in (1, 20)
    ]
    boosters = [
        classification.GBTClassifier(maxIter=60, stepSize=0.05, maxDepth=depth) for depth in (3, 5)
    ]
    return [
        *(classification.LogisticRegression(regParam=penalty / 3780) for penalty in (1, 30, 300)),
        *trees,
        *forests,
        *boosters,
    ]


def demo(spark: SparkSession) -> None:
    for name in (
        "products",
        "demographics",
        "campaigns",
        "campaign_descriptions",
        "coupon_redemptions",
    ):
        store(spark.read.parquet(f"{sys.argv[2]}/{name}.parquet"), name)
    lines = spark.read.parquet(f"{sys.argv[2]}/transactions.parquet").where("quantity > 0")
    sales = store(lines.join(spark.table("products"), "product_id", "left"), "transactions")
    offers = store(spark.sql(OFFERS), "offers")
    known = sales.where("product_category IS NOT NULL AND transaction_timestamp < '2018-01-01'")
    baskets = (
        known.groupBy("basket_id", "household_id")
        .agg(
            F.collect_set("product_category").alias("items"),
            F.min("transaction_timestamp").alias("at"),
        )
        .cache()
    )
    model = mined(baskets)
    store(model.freqItemsets.cache().where("size(items) <= 3"), "itemsets")
    store(model.associationRules.where("size(antecedent) <= 2"), "rules")
    people = offers.join(spark.table("demographics"), "household_id", "left").fillna("missing")
    texts = ["campaign_type", *spark.table("demographics").columns[1:]]
    table = (
        RFormula(formula=f"~ {' + '.join(texts)}", featuresCol="f_texts")
        .fit(people)
        .transform(people)
    )
    table = reduce(
        lambda rows, group: rows.join(group, KEY, "left"),
        features(spark, offers, sales, baskets),
        table,
    ).fillna(0)
    vectors = VectorAssembler(
        inputCols=[c for c in table.columns if c.startswith("f")], outputCol="features"
    ).transform(table)
    examples = (
        store(vectors.select("label", "start_date", "closed", "features"), "examples")
        .repartition(2)
        .cache()
    )

    def auc(estimator: Any, start: str, stop: str) -> float:
        fitted = estimator.fit(examples.where(F.col("closed") <= start))
        judged = examples.where(
            f"start_date >= '{start}' AND start_date < '{stop}' AND closed <= "
            f"'{max(stop, FOLDS[-1])}'"
        )
        return BinaryClassificationEvaluator().evaluate(fitted.transform(judged))

    with ThreadPoolExecutor(2) as threads:
        totals = list(
            threads.map(lambda each: sum(map(auc, [each] * 3, FOLDS, FOLDS[1:])), candidates())
        )
    print(f"test: auc {auc(candidates()[totals.index(max(totals))], FOLDS[-1], '2018-01-01'):.3f}")


if __name__ == "__main__":
    {"demo": demo, "groceries": groceries}[sys.argv[1]](session())
