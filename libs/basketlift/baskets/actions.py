"""Acting on rules: who holds them, and what to offer next."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from basketlift.baskets.findings import sound_rules
from basketlift.baskets.holders import holders
from basketlift.baskets.kernel.matching import matcher_for, matches
from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.lines import in_a_basket, segment_of
from basketlift.baskets.mining import Found
from basketlift.engine.frames import spark_schema

MAX_RECOMMENDING_RULES = 100_000


def rule_holders(
    lines: DataFrame, basket: Sequence[str], by: Sequence[str], rules: Sequence[Sequence[str]]
) -> DataFrame:
    """One row per holder and rule: `by`, the rule's `items`, and the `baskets` that hold them."""
    itemsets = [sorted(set(rule)) for rule in rules]
    keys = list(dict.fromkeys([*by, *basket]))
    held = holders(lines.withColumn("_time", F.lit(0)), keys, itemsets)
    items = F.array(*map(F.lit, itemsets))[F.col("_itemset")]
    return held.groupBy(*by, items.alias("items")).agg(F.count("*").alias("baskets"))


def recommendations(lines: DataFrame, found: Found, to: Sequence[str], count: int) -> DataFrame:
    """One row per recipient and `rank`: an item it lacks, and the surest rule that leads there."""
    vocabulary = found.search.vocabulary
    rules = sound_rules(found.rules, vocabulary, MAX_RECOMMENDING_RULES)
    confidence = rules.measures(vocabulary)["confidence"]
    rules = rules.take(np.argsort(-confidence, kind="stable"))
    described = pa.record_batch(rules.to_arrow(vocabulary, dated=False))
    reasons = described.select(["consequent", "antecedent", "confidence", "lift"]).rename_columns(
        ["recommendation", "because", "confidence", "lift"]
    )
    keys = [*to, *(["segment"] if found.by else [])]

    def recommend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        matcher, items = matcher_for(rules.antecedents, len(vocabulary)), len(vocabulary)
        for batch in batches:
            owned = vocabulary.encode(batch["_segment"], batch["_items"])
            has = owned.row_of_item * items + owned.items
            for owner, rule in matches(owned, matcher):
                offer = owner.astype(np.int64) * items + rules.consequents[rule]
                new = ~np.isin(offer, has)
                owner, rule, rank = _ranked(owner[new], rule[new], offer[new], count)
                who = batch.select(range(len(keys))).take(owner)
                yield pa.record_batch(
                    [*who.columns, rank, *reasons.take(rule).columns],
                    [*keys, "rank", *reasons.column_names],
                )

    usual_segment = F.mode(segment_of(lines, found.by), deterministic=True)
    owners = (
        lines.where(in_a_basket(to))
        .groupBy(*to)
        .agg(usual_segment.alias("_segment"), F.collect_set("_item").alias("_items"))
    )
    schema = StructType(owners.withColumnRenamed("_segment", "segment").schema.fields[: len(keys)])
    schema = StructType([*schema.add("rank", "long"), *spark_schema(reasons.schema)])
    return owners.mapInArrow(recommend, schema)


def _ranked(owner: Array, rule: Array, offer: Array, count: int) -> tuple[Array, Array, Array]:
    """Each owner's first `count` different offers. A lower rule number is a surer rule."""
    order = np.lexsort((rule, owner))
    best = order[np.sort(np.unique(offer[order], return_index=True)[1])]
    rank = np.arange(len(best)) - np.searchsorted(owner[best], owner[best]) + 1
    return owner[best][rank <= count], rule[best][rank <= count], rank[rank <= count]
