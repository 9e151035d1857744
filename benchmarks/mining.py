"""Itemsets and rules against MLlib's FPGrowth, from cached lines to every result row."""

from statistics import geometric_mean

from pyspark.ml.fpm import FPGrowth
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from timing import benchmark_spark, print_table, timed
from workloads import basket_workloads

from basketlift import frequent_itemsets
from basketlift.baskets.lines import item_lines
from basketlift.baskets.mining import Found, mine
from basketlift.project.baskets import Controls

CONFIDENCE = 0.5
PARTITIONS = 8
RULE_WORKLOADS = ("category", "T10")


def checksum(itemsets: DataFrame, count: str) -> tuple[int, int]:
    """Reads every row, and is equal only for equal tables."""
    digest = F.bit_xor(F.xxhash64(F.sort_array("items"), count))
    rows, total = itemsets.agg(F.count("*"), digest).collect()[0]
    return rows, total


def rule_count(rules: DataFrame) -> int:
    return int(rules.agg(F.count("*"), F.sum("lift"), F.sum(F.size("antecedent"))).collect()[0][0])


def compare(name: str, lines: DataFrame, min_count: int) -> tuple[list[object], list[object]]:
    baskets = lines.select("basket").distinct().count()
    models = []

    def theirs() -> tuple[int, int]:
        grouped = lines.groupBy("basket").agg(F.collect_set("item").alias("items")).cache()
        growth = FPGrowth(
            minSupport=(min_count - 0.5) / baskets,
            minConfidence=CONFIDENCE,
            numPartitions=PARTITIONS,
        )
        models.append(growth.fit(grouped))
        answer = checksum(
            models[0].freqItemsets.cache()
            if any(n in name for n in RULE_WORKLOADS)
            else models[0].freqItemsets,
            "freq",
        )
        grouped.unpersist()
        return answer

    def ours() -> tuple[int, int]:
        return checksum(
            frequent_itemsets(lines, basket="basket", item="item", min_count=min_count), "count"
        )

    first, warm, mllib = timed(ours), timed(ours, 3), timed(theirs)
    assert warm.answer == mllib.answer, name
    itemsets = [
        name,
        f"{warm.answer[0]:,}",
        *mllib.cost,
        first.seconds,
        *warm.cost,
        mllib.seconds / warm.seconds,
    ]
    if not any(part in name for part in RULE_WORKLOADS):
        return itemsets, []
    found = mine(
        item_lines(lines, ["item"]),
        ["basket"],
        Controls(min_count=min_count, min_confidence=CONFIDENCE),
    )
    own = timed(lambda: rule_count(Found(found.spark, found.search, found.mined).rule_table()), 3)
    other = timed(lambda: rule_count(models[0].associationRules), 2)
    assert own.answer == other.answer, name
    return itemsets, [
        name,
        f"{own.answer:,}",
        other.seconds,
        own.seconds,
        other.seconds / own.seconds,
    ]


def main() -> None:
    spark, results = benchmark_spark(), []
    for name, table, min_count in basket_workloads():
        lines = spark.createDataFrame(table).repartition(4, "basket").localCheckpoint()
        results.append(compare(name, lines, min_count))
        spark.catalog.clearCache()
    print_table(
        ["Data", "Itemsets", "MLlib s", "MB", "First call s", "Warm s", "MB", "Ratio"],
        [row for row, _ in results],
    )
    print(f"Geometric mean: {geometric_mean(float(str(row[-1])) for row, _ in results):.1f}\n")
    print_table(
        ["Data", "Rules", "MLlib s", "basketlift s", "Ratio"], [row for _, row in results if row]
    )


if __name__ == "__main__":
    main()
