"""The refusal of a search that is too large: its cause, and settings that are known to work."""

import math
from collections.abc import Iterable, Iterator
from itertools import takewhile

import pyarrow as pa
from pyspark.sql import DataFrame

from basketlift.baskets.kernel.shard import Mined
from basketlift.engine import payloads
from basketlift.errors import DataRefused
from basketlift.project.baskets import Controls

# Baskets that share this many items have a million itemsets in common.
_GIANT = 20


def too_many_itemsets(
    blocks: DataFrame, mined: Mined, left: float, controls: Controls
) -> DataRefused:
    """`mined` was cut to a count at which `left` itemsets remain."""
    shared, sharing = mined.widest
    cause = "The threshold is low for these baskets."
    if shared >= _GIANT:
        who = "One basket holds" if sharing == 1 else f"{sharing:,} baskets share the same"
        cause = f"{who} {shared} items, and every subset of those is frequent."
    least = int(mined.floors.max())
    remedies = [f"`min_count: {least}`, which leaves at most {left:,.0f} itemsets"] if left else []
    if (longest := _safe_length(blocks, controls)) >= 2:
        remedies.append(f"`max_length: {longest}`")
    remedy = f"Set {', or '.join(remedies or [f'`min_count: {least}`'])}."
    if shared >= _GIANT:
        remedy += " `max_basket_size` leaves giant baskets out."
    return DataRefused(
        f"The search would pass {controls.max_itemsets:,} itemsets (`max_itemsets`). {cause}",
        remedy,
    )


def _safe_length(blocks: DataFrame, controls: Controls) -> int:
    """The greatest length at which even all subsets of all baskets would fit both budgets."""

    def sizes_of(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch({"size": b.baskets.lengths}) for b in payloads.unwrap(batches))

    sizes = blocks.mapInArrow(sizes_of, "size long").groupBy("size").count().collect()
    least = controls.min_count or 1

    def fits(length: int) -> bool:
        subsets = sum(n * math.comb(size, k) for size, n in sizes for k in range(1, length + 1))
        frequent = subsets // least
        return frequent <= controls.max_itemsets and frequent * length <= controls.max_rules

    return max(takewhile(fits, range(1, 64)), default=0)
