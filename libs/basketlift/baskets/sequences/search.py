"""The parallel search. A sequence belongs to its first item, and items are dealt to shards."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.blocks import Blocks, HeldBlocks, summed
from basketlift.baskets.kernel.prefixes import ShardPlan, plan_shards
from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.kernel.shard import comfortable, count_reaching
from basketlift.baskets.sequences.events import DAY_COUNTS, Block
from basketlift.baskets.sequences.items import Items
from basketlift.baskets.sequences.kernel.baseline import Baseline, blank_baseline
from basketlift.baskets.sequences.kernel.growth import Database, Growth
from basketlift.baskets.sequences.kernel.shard import Mined, Quota, combined, mine_shard
from basketlift.baskets.sequences.kernel.steps import Order, bounds_of, joined
from basketlift.baskets.sequences.kernel.tree import ITEMS_PER_PLACE, Tree, merged
from basketlift.engine import payloads
from basketlift.engine.caching import cached
from basketlift.engine.partitioning import partitioned_by_number
from basketlift.engine.settings import cores
from basketlift.errors import DataRefused
from basketlift.project.sequences import SequenceControls

_WINDOW_COUNTS = pa.schema({"place": "int64", "count": "int64"})
_MOST_DAYS = 4_000_000
_FEW_SHARDS, _SHARDS_PER_THREAD = 4, 6
_WORK_FOR_ADVICE = 100_000_000


@dataclass(frozen=True)
class Search:
    blocks: Blocks
    items: Items
    controls: SequenceControls
    order: Order

    def run(self) -> tuple[Tree, int]:
        """The wanted sequences, and the least count at which they are all that is frequent."""
        controls = self.controls
        budget, top = controls.max_sequences, controls.wanted_itemsets
        mined = self._mined(Quota(self.items.floor, top, budget, comfortable(budget)))
        if mined.tree is None:
            raise self._too_many()
        return mined.tree, mined.floor

    def measured(self, tree: Tree, floor: int) -> Tree:
        """The same sequences, found again with the measures of their rules."""
        if len(tree.rules) == 0:
            return tree
        baseline = self._baseline(np.unique(tree.nodes["code"][tree.rules] >> 1))
        found = self._mined(Quota(floor, None, math.inf, 0), baseline).tree
        assert found is not None
        return found

    def _mined(self, quota: Quota, baseline: Baseline | None = None) -> Mined:
        if len(self.items.names) == 0:
            return Mined(merged([]), quota.floor)

        def mine(database: Database, roots: Array) -> Mined:
            roots = roots & (database.counts >= quota.floor)
            return mine_shard(Growth(database, roots, baseline), quota)

        if isinstance(self.blocks, HeldBlocks):
            return combined(self._in_threads(self.blocks.threads, mine, quota), quota)
        return combined(self._in_tasks(self.blocks, mine, quota), quota)

    def _plan(self, shards: int) -> ShardPlan:
        return plan_shards(self.items.counts.astype(float) ** 2, shards)

    @cached_property
    def _held(self) -> Database:
        assert isinstance(self.blocks, HeldBlocks)
        steps = joined([block.numbered(self.items.names) for block in self.blocks.blocks])
        return Database.of(steps, self.items.counts, self.controls, self.order)

    def _in_threads(
        self, threads: int, mine: Callable[[Database, Array], Mined], quota: Quota
    ) -> list[Mined]:
        """Small shards even out the threads' work, but each would look for a `top` of its own."""
        plan, database = (
            self._plan(threads if quota.top else threads * _SHARDS_PER_THREAD),
            self._held,
        )
        parts: list[Mined] = []

        def mine_unless_refused(shard: int) -> None:
            if quota.top or sum(part.places for part in parts) <= quota.budget:
                parts.append(mine(database, plan.first == shard))

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(mine_unless_refused, range(plan.shards)))
        return parts

    def _in_tasks(
        self, blocks: DataFrame, mine: Callable[[Database, Array], Mined], quota: Quota
    ) -> list[Mined]:
        """A shard is sent the entities that hold any of its items."""
        plan = self._plan(cores(blocks.sparkSession))
        items, controls, order = self.items, self.controls, self.order

        def route(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for block in payloads.unwrap(batches):
                steps = block.numbered(items.names)
                for shard in range(plan.shards):
                    holders = np.flatnonzero(steps.by_entity.holds_any(plan.first == shard))
                    yield payloads.wrap((shard, steps.take(holders)), shard=shard)

        def search(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            if arrived := list(payloads.unwrap(batches)):
                shard, steps = arrived[0][0], joined([steps for _, steps in arrived])
                del arrived
                mined = mine(Database.of(steps, items.counts, controls, order), plan.first == shard)
                yield payloads.wrap(mined, size=mined.places)

        routed = blocks.mapInArrow(route, f"shard long, {payloads.SCHEMA}")
        placed = partitioned_by_number(routed, plan.shards, F.col("shard"))
        shards = placed.mapInArrow(search, f"size double, {payloads.SCHEMA}")
        if quota.top or plan.shards <= _FEW_SHARDS:
            return payloads.collect(shards)
        # Each shard keeps to the budget, but together many of them could pass it far.
        with cached(shards) as results:
            (total,) = results.agg(F.sum("size")).collect()[0]
            return payloads.collect(results) if total <= quota.budget else [Mined(None, 0)]

    def _baseline(self, consequents: Array) -> Baseline:
        days = DAY_COUNTS.empty_table()
        if self.order.kind == "time":
            days = summed(self.blocks, Block.day_counts, DAY_COUNTS, _MOST_DAYS).sort_by("day")
        names, controls, order = self.items.names, self.controls, self.order
        blank = blank_baseline(consequents, len(names), *map(np.asarray, days.columns))

        def windows(block: Block) -> pa.RecordBatch:
            steps = block.numbered(names)
            counts = blank.counted(steps, bounds_of(steps, controls, order)).ravel()
            places = np.flatnonzero(counts)
            return pa.record_batch([places, counts[places].astype(np.int64)], _WINDOW_COUNTS.names)

        counts = np.zeros((len(consequents) + 1, blank.rates.shape[1]), np.int64)
        found = summed(self.blocks, windows, _WINDOW_COUNTS, counts.size)
        counts.flat[found["place"].to_numpy()] = found["count"].to_numpy()
        return blank.with_counts(counts)

    def _too_many(self) -> DataRefused:
        """A search for the commonest finds a threshold that is known to work."""
        budget = self.controls.max_sequences
        quota = Quota(self.items.floor, comfortable(budget), math.inf, 0, _WORK_FOR_ADVICE)
        tree, least = self._mined(quota)
        assert tree is not None
        if tree.places.sum() > budget:
            least = count_reaching(budget + 1, tree.nodes["count"], tree.places)[0] + 1
        left = len(tree.above(least).nodes)
        remedies = [f"`min_count: {least}`" + f", which leaves {left:,} sequences" * (left > 0)]
        if (longest := self._safe_length()) >= 2:
            remedies.append(f"`max_length: {longest}`")
        return DataRefused(
            f"The search would pass {budget:,} sequences (`max_sequences`). The threshold is low "
            "for these entities, of which a few with long histories can share billions.",
            f"Set {', or '.join(remedies)}. `max_gap` and `max_step_size` narrow the search too.",
        )

    def _safe_length(self) -> int:
        """The greatest length at which even all arrangements of the items would fit the budget."""
        items, budget = len(self.items.names), self.controls.max_sequences
        ways = items if self.controls.max_step_size == 1 else 2 * items

        def fits(length: int) -> bool:
            return sum(items * ways**more for more in range(length)) <= budget

        return max(takewhile(fits, range(1, ITEMS_PER_PLACE + 1)), default=0)
