"""A shuffle of narrow rows in Arrow batches.

Spark would write, read and sort each row by itself, which is slower.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine import payloads
from basketlift.engine.caching import cached
from basketlift.engine.partitioning import partitioned_by_number
from basketlift.engine.settings import partitions_of, preferably

_ROWS_DEALT_AT_ONCE = 2_000_000
# Under any other limit, Spark measures the whole batch again after every row.
_UNMEASURED = {"spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1)}


@contextmanager
def dealt(
    rows: DataFrame, keys: Sequence[str], work: Callable[[pa.Table], object]
) -> Iterator[DataFrame]:
    """Payloads of what `work` makes of each share of the rows. Equal `keys` are in one share."""
    spark = rows.sparkSession
    shares = partitions_of(spark, rows.count())

    def gather(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if received := list(payloads.unwrap(batches)):
            yield payloads.wrap(work(pa.Table.from_batches(received)))

    numbered = rows.withColumn("_share", F.pmod(F.xxhash64(*keys), F.lit(shares)).cast("int"))
    hands = numbered.mapInArrow(_deal, f"_share long, {payloads.SCHEMA}")
    results = partitioned_by_number(hands, shares, F.col("_share")).mapInArrow(
        gather, payloads.SCHEMA
    )
    with ExitStack() as stack:
        with preferably(spark, _UNMEASURED):
            held = stack.enter_context(cached(results))
            held.count()
        yield held


def _deal(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in payloads.rebatched(filter(len, batches), _ROWS_DEALT_AT_ONCE):
        shares, rows = np.asarray(batch["_share"]), batch.drop_columns("_share")
        order = np.argsort(shares.astype(np.min_scalar_type(shares.max())), kind="stable")
        for share, own in enumerate(np.split(order, np.cumsum(np.bincount(shares))[:-1])):
            if len(own):
                yield payloads.wrap(rows.take(own), _share=share)
