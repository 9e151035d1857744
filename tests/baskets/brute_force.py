"""Mining by listing every subset of every basket, to hold the kernel against."""

import random
from collections import Counter
from itertools import combinations

from hypothesis import strategies as st

ITEMS = "abcdefgh"
baskets_strategy = st.lists(st.sets(st.sampled_from(ITEMS), min_size=1), min_size=1, max_size=30)


def itemsets(baskets, min_count=1, max_length=None):
    counts = Counter(
        subset
        for basket in baskets
        for length in range(1, (max_length or len(basket)) + 1)
        for subset in combinations(sorted(basket), length)
    )
    return {items: count for items, count in counts.items() if count >= min_count}


def rules(frequent):
    """The confidence of each (antecedent, consequent)."""
    return {
        (antecedent, item): count / frequent[antecedent]
        for items, count in frequent.items()
        for item in items
        if (antecedent := tuple(other for other in items if other != item))
    }


def random_baskets(seed, count=300, items=12):
    draw = random.Random(seed)
    shares = {f"item{n}": 0.7 / (1 + n / 3) for n in range(items)}
    baskets = [{item for item, p in shares.items() if draw.random() < p} for _ in range(count)]
    return [basket for basket in baskets if basket]


def as_lines(spark, baskets):
    import pyarrow as pa

    pairs = [(number, item) for number, basket in enumerate(baskets) for item in basket]
    return spark.createDataFrame(pa.table(list(zip(*pairs, strict=True)), ["basket", "item"]))
