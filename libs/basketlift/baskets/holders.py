"""Which baskets hold which itemsets."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import IntegerType, LongType, StructType

from basketlift.baskets.kernel.matching import matcher_for, matches
from basketlift.baskets.kernel.rows import Rows, offsets_of, rows_of


def holders(
    lines: DataFrame, basket: Sequence[str], itemsets: Sequence[Sequence[str]]
) -> DataFrame:
    """One row per basket and itemset that it holds: `basket`, `_itemset` (an index) and `_time`.

    `lines` have `_item` and an integer `_time`. The result's is when the last of the itemset's
    items first entered the basket, so lines added later cannot move it.
    """
    names = sorted({item for itemset in itemsets for item in itemset})
    number = {name: position for position, name in enumerate(names)}
    wanted = rows_of([[number[item] for item in itemset] for itemset in itemsets])
    vocabulary = pa.array(names, pa.string())

    def find(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        matcher = matcher_for(wanted, len(names))
        for batch in batches:
            item, time = batch["_lines"].flatten().flatten()
            held = Rows(
                np.asarray(pc.index_in(item, vocabulary)),
                offsets_of(np.asarray(batch["_lines"].value_lengths())),
            )
            # Sorted by basket and item, so that a search finds an item's earliest line.
            keys = held.row_of_item * len(names) + held.items
            order = np.lexsort((np.asarray(time), keys))
            keys, times = keys[order], np.asarray(time)[order]
            first = np.empty(len(keys), bool)
            first[order] = np.diff(keys, prepend=-1) != 0
            for row, itemset in matches(held.keep(first), matcher):
                if len(row) == 0:
                    continue
                needed = wanted.take(itemset)
                sought = row[needed.row_of_item].astype(np.int64) * len(names) + needed.items
                completed = np.maximum.reduceat(
                    times[np.searchsorted(keys, sought)], needed.offsets[:-1]
                )
                found = batch.select(list(basket)).take(row)
                yield found.append_column("_itemset", pa.array(itemset)).append_column(
                    "_time", pa.array(completed)
                )

    relevant = lines.where(F.col("_item").isin(names)).select(*basket, "_item", "_time")
    baskets = (
        relevant.dropna(subset=list(basket))
        .repartition(*basket)
        .groupBy(*basket)
        .agg(F.collect_list(F.struct("_item", F.col("_time").cast("long"))).alias("_lines"))
    )
    schema = StructType([baskets.schema[column] for column in basket])
    return baskets.mapInArrow(find, schema.add("_itemset", IntegerType()).add("_time", LongType()))
