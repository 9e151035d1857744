"""Seeded, realistic sales of any size, with planted rules and a planted signal."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

ITEMS, DAYS = 5000, 364
LINES_PER_BLOCK, CUSTOMERS_PER_BLOCK, BASKETS_PER_BLOCK = 500_000, 2500, 52_000
PLANTED_RULES = [("item 60", "item 900"), ("item 75", "item 1500")]
"""Half the baskets with the first item get the second."""
SIGNAL, OUTCOME = "item 700", "item 800"
"""A tenth of the customers are fond of both, so that one foretells the other."""


def block(number: int, seed: int) -> pa.RecordBatch:
    """About 500,000 lines of 2,500 customers, of whom a few buy a hundred times the usual."""
    random = np.random.default_rng([seed, number])
    appetite = random.lognormal(0, 0.8, CUSTOMERS_PER_BLOCK)
    appetite[:2] = 100
    owner = random.choice(CUSTOMERS_PER_BLOCK, BASKETS_PER_BLOCK, p=appetite / appetite.sum())
    sizes = random.geometric(1 / 9.5, BASKETS_PER_BLOCK)
    sizes[:3] = 400
    basket = np.repeat(np.arange(BASKETS_PER_BLOCK), sizes)
    popularity = 1 / (np.arange(ITEMS) + 10)
    item = random.choice(ITEMS, len(basket), p=popularity / popularity.sum())
    planted = {
        int(then.split()[1]): basket[
            (item == int(given.split()[1])) & (random.random(len(item)) < 0.5)
        ]
        for given, then in PLANTED_RULES
    }
    for name in (SIGNAL, OUTCOME):
        planted[int(name.split()[1])] = np.flatnonzero(
            (owner % 10 == 5) & (random.random(len(owner)) < 0.3)
        )
    item = np.concatenate(
        [item, *(np.full(len(baskets), code) for code, baskets in planted.items())]
    )
    basket = np.concatenate([basket, *planted.values()])
    order = np.argsort(basket, kind="stable")
    item, basket = item[order], basket[order]
    moments = np.datetime64("2024-01-01", "s") + random.integers(
        DAYS * 86_400, size=BASKETS_PER_BLOCK
    )
    columns = {
        "customer": number * CUSTOMERS_PER_BLOCK + owner[basket],
        "basket": number * BASKETS_PER_BLOCK + basket,
        "at": pa.array(moments[basket]).cast(pa.timestamp("us", "UTC")),
        "item": pa.array([f"item {code}" for code in range(ITEMS)]).take(item),
        "amount": random.lognormal(1, 0.7, len(item)).round(2),
    }
    return pa.record_batch(columns)


def generate(spark: SparkSession, lines: int, seed: int = 0) -> DataFrame:
    def blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (block(number, seed) for batch in batches for number in batch["id"].to_pylist())

    spark.sparkContext.addPyFile(__file__)
    count = lines // LINES_PER_BLOCK
    return spark.range(count, numPartitions=max(1, count // 4)).mapInArrow(
        blocks, "customer long, basket long, at timestamp, item string, amount double"
    )
