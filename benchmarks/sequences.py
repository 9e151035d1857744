"""Frequent sequences against MLlib's PrefixSpan, from cached events to every result row."""

from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
import pandas as pd
from pyspark.ml.fpm import PrefixSpan
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from timing import benchmark_spark, print_table, reference_data, timed
from workloads import purchases

from basketlift import frequent_sequences

# MLlib must be given a limit. No sequence here reaches it.
MAX_LENGTH = 100


def workloads() -> Iterator[tuple[str, pd.DataFrame, int]]:
    """Each one's name, its events (`entity`, `order`, `item`), and the least count."""
    bought = purchases()[["household_id", "transaction_timestamp", "product_type"]].dropna()
    events = bought.set_axis(["entity", "order", "item"], axis=1).astype({"item": str})
    yield "Complete Journey, product_type", events, 970
    if folder := reference_data():
        for name, min_count in (("SIGN", 35), ("LEVIATHAN", 35)):
            tokens = np.array((folder / "sequences" / f"{name}.txt").read_text().split())
            ends = {"entity": np.cumsum(tokens == "-2"), "order": np.cumsum(tokens == "-1")}
            events = pd.DataFrame(ends | {"item": tokens})
            yield f"SPMF {name}", events[~np.isin(tokens, ["-1", "-2"])], min_count


def checksum(sequences: DataFrame, steps: str, count: str) -> tuple[int, int]:
    """Equal only for equal tables. Spark's hash of a list would miss where the steps part."""
    spelled = F.to_json(F.transform(steps, lambda step: F.sort_array(step)))
    rows, total = sequences.agg(F.count("*"), F.bit_xor(F.xxhash64(spelled, count))).collect()[0]
    return rows, total


def compare(name: str, events: DataFrame, min_count: int) -> list[object]:
    entities = events.select("entity").distinct().count()

    def theirs() -> DataFrame:
        steps = events.groupBy("entity", "order").agg(F.collect_set("item").alias("items"))
        in_order = F.sort_array(F.collect_list(F.struct("order", "items")))
        histories = steps.groupBy("entity").agg(in_order["items"].alias("sequence")).cache()
        search = PrefixSpan(minSupport=(min_count - 0.5) / entities, maxPatternLength=MAX_LENGTH)
        found = search.findFrequentSequentialPatterns(histories).localCheckpoint()
        histories.unpersist()
        return found

    def ours() -> DataFrame:
        limits = {"min_count": min_count, "max_length": MAX_LENGTH}
        found = frequent_sequences(events, entity="entity", order="order", item="item", **limits)
        return found.localCheckpoint()

    first, warm, mllib = timed(ours), timed(ours, 3), timed(theirs)
    answer = checksum(warm.answer, "steps", "count")
    assert answer == checksum(mllib.answer, "sequence", "freq"), name
    sizes = name, min_count, answer[0]
    return [*sizes, *mllib.cost, first.seconds, *warm.cost, mllib.seconds / warm.seconds]


def main() -> None:
    spark, rows = benchmark_spark(), []
    for name, table, min_count in workloads():
        events = spark.createDataFrame(table).repartition(4, "entity").localCheckpoint()
        rows.append(compare(name, events, min_count))
    headings = ["Data", "Count", "Sequences", "MLlib s", "MB", "First call s", "Warm s", "MB"]
    print_table([*headings, "Ratio"], rows)
    print(f"Geometric mean: {geometric_mean(float(str(row[-1])) for row in rows):.1f}")


if __name__ == "__main__":
    main()
