"""The items worth mining, numbered from the commonest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.baskets.blocks import Blocks, summed
from basketlift.baskets.kernel.rows import Array, Rows, offsets_of
from basketlift.baskets.sequences.events import ITEM_COUNTS, Block
from basketlift.baskets.vocabulary import MAX_ITEMS, alphabet_of
from basketlift.errors import DataRefused
from basketlift.project.sequences import SequenceControls

# A shard may need them all, at about 100 bytes each.
MAX_EVENTS = 100_000_000


@dataclass(frozen=True)
class Items:
    names: pa.Array
    counts: Array
    """The entities that hold each."""
    entities: int
    """Those with any item, frequent or not."""
    distinct: int
    """How many different items there are, frequent or not."""
    floor: int

    def decode(self, codes: Rows) -> pa.ListArray:
        """Each sequence as a list of steps, and each step as its sorted names."""
        alphabet, places = self._alphabet
        begins_step = codes.items & 1 == 1
        step_offsets = np.append(np.flatnonzero(begins_step), len(begins_step))
        in_order = Rows(places[codes.items >> 1], step_offsets).sort().items
        steps = pa.ListArray.from_arrays(step_offsets.astype(np.int32), alphabet.take(in_order))
        offsets = offsets_of(begins_step)[codes.offsets]
        return pa.ListArray.from_arrays(offsets.astype(np.int32), steps)

    @cached_property
    def _alphabet(self) -> tuple[pa.Array, Array]:
        return alphabet_of(self.names)


def count_items(blocks: Blocks, controls: SequenceControls) -> Items:
    counted = summed(blocks, Block.item_counts, ITEM_COUNTS, MAX_ITEMS + 1)
    if len(counted) > MAX_ITEMS:
        raise DataRefused(
            f"Mining takes up to {MAX_ITEMS:,} different items.",
            "Check that `item` names products and not lines, or mine a part of the table.",
        )
    totals = counted.filter(pc.is_null(counted["item"]))
    entities, steps = (sum(totals[name].to_pylist()) for name in ("count", "lines"))
    floor, items = controls.least_count(entities), counted.drop_null()
    frequent = items.filter(pc.field("count") >= floor)
    frequent = frequent.sort_by([("count", "descending"), ("item", "ascending")])
    if (events := max(steps, frequent["lines"].to_numpy().sum())) > MAX_EVENTS:
        raise DataRefused(
            f"Sequences are mined in up to {MAX_EVENTS:,} events, and these are {events:,}.",
            "Mine a sample of the entities: a table with `sql` and a condition such as "
            "`pmod(xxhash64(customer_id), 10) = 0`.",
        )
    names, counts = frequent["item"].combine_chunks(), frequent["count"].to_numpy()
    return Items(names, counts, entities, len(items), floor)
