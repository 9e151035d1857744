"""Rows sent to the partitions that their numbers name.

A hash of the number would leave some partitions empty and double others, and `repartitionById` is
new in Spark 4.1. So each number is given a key that Spark's hash sends to the right place. That
hash cannot change, since bucketed tables are stored by it.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame, GroupedData
from pyspark.sql import functions as F


def partitioned_by_number(rows: DataFrame, partitions: int, number: Column) -> DataFrame:
    """Each row in the partition of its number, modulo `partitions`."""
    return rows.repartition(partitions, _key_of(number, partitions, 1))


def in_buckets(rows: DataFrame, partitions: int, each: int, number: Column) -> GroupedData:
    """Grouped by a new column `_bucket`, with `each` buckets in every partition. One shuffle."""
    bucketed = rows.withColumn("_bucket", _key_of(number, partitions, each))
    return bucketed.repartition(partitions, "_bucket").groupBy("_bucket")


def _key_of(number: Column, partitions: int, each: int) -> Column:
    keys = F.expr(f"array({', '.join(map(str, _keys(partitions, each)))})")
    return F.get(keys, F.pmod(number, F.lit(partitions * each)).cast("int"))


@cache
def _keys(partitions: int, each: int) -> list[int]:
    """Distinct integers, of which the one at place n belongs in partition n modulo `partitions`."""
    tried = partitions * each
    while True:
        tried *= 4
        places = _murmur3(np.arange(tried, dtype=np.uint32)) % partitions
        counts = np.bincount(places, minlength=partitions)
        if counts.min() >= each:
            starts = np.cumsum(counts) - counts
            by_partition = np.argsort(places, kind="stable")
            return list(by_partition[np.add.outer(np.arange(each), starts)].ravel().tolist())


def _murmur3(values: NDArray[np.integer]) -> NDArray[np.int32]:
    """MurmurHash3 of 32-bit integers, with Spark's seed."""
    block = _rotated(values * 0xCC9E2D51, 15) * 0x1B873593
    state = (_rotated(block ^ 42, 13) * 5 + 0xE6546B64) ^ 4
    state = (state ^ state >> 16) * 0x85EBCA6B
    state = (state ^ state >> 13) * 0xC2B2AE35
    return (state ^ state >> 16).view(np.int32)


def _rotated(values: NDArray[np.integer], bits: int) -> NDArray[np.integer]:
    return values << bits | values >> (32 - bits)
