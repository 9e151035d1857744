import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from basketlift.engine.partitioning import in_buckets, partitioned_by_number


@pytest.mark.parametrize("partitions", [1, 2, 37])
def test_rows_reach_the_partition_of_their_number(spark, partitions):
    placed = partitioned_by_number(spark.range(-5, 100), partitions, F.col("id"))
    found = dict(placed.select("id", F.spark_partition_id()).collect())
    assert found == {number: number % partitions for number in range(-5, 100)}


def test_buckets_are_spread_evenly_by_one_shuffle(spark, capsys):
    def numbers(rows):
        return pa.table({"ids": [sorted(rows["id"].to_pylist())]})

    buckets = in_buckets(spark.range(24), 3, 4, F.col("id")).applyInArrow(
        numbers, "ids array<long>"
    )
    found = buckets.select("ids", F.spark_partition_id()).collect()
    assert sorted(map(tuple, found)) == [([n, n + 12], n % 3) for n in range(12)]
    buckets.explain()
    assert capsys.readouterr().out.count("Exchange") == 1
