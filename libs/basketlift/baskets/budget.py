"""The refusal of a search that is too large: its cause, and settings that are known to work."""

import math
from itertools import takewhile

from basketlift.baskets.blocks import BASKET_SIZES, Block, Blocks, summed
from basketlift.baskets.kernel.shard import Mined
from basketlift.baskets.vocabulary import MAX_ITEMS
from basketlift.errors import DataRefused
from basketlift.project.baskets import Controls

# Baskets that share this many items have a million itemsets in common.
_GIANT = 20


def too_many_itemsets(blocks: Blocks, mined: Mined, left: float, controls: Controls) -> DataRefused:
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


def _safe_length(blocks: Blocks, controls: Controls) -> int:
    """The greatest length at which even all subsets of all baskets would fit both budgets."""
    counted = summed(blocks, Block.basket_sizes, BASKET_SIZES, MAX_ITEMS)
    sizes = list(zip(counted["size"].to_pylist(), counted["count"].to_pylist(), strict=True))
    least = controls.min_count or 1

    def fits(length: int) -> bool:
        subsets = sum(n * math.comb(size, k) for size, n in sizes for k in range(1, length + 1))
        frequent = subsets // least
        return frequent <= controls.max_itemsets and frequent * length <= controls.max_rules

    return max(takewhile(fits, range(1, 64)), default=0)
