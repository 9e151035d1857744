"""The parallel search: items are dealt to shards, and a task or a thread mines each shard."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.blocks import Block, Blocks, HeldBlocks
from basketlift.baskets.budget import too_many_itemsets
from basketlift.baskets.kernel.families import Families, Scope, joined
from basketlift.baskets.kernel.prefixes import Prefixes, ShardPlan, plan_shards, route
from basketlift.baskets.kernel.rows import WEIGHT, Array, Rows, grouped
from basketlift.baskets.kernel.shard import Mined, Quota, mine_shard
from basketlift.baskets.sizes import SizeTally
from basketlift.baskets.vocabulary import Vocabulary
from basketlift.engine import payloads
from basketlift.engine.caching import cached
from basketlift.engine.partitioning import partitioned_by_number
from basketlift.engine.settings import cores
from basketlift.project.baskets import Controls

# A unit of work is an item of a prefix, which takes some 30 bytes with its share of the row.
WORK_PER_SHARD = 50_000_000
_ENDLESS = 2**30


@dataclass(frozen=True)
class Search:
    vocabulary: Vocabulary
    controls: Controls
    parents: Rows | None = None
    """For each item, the coarser items of the hierarchy that it belongs to."""
    thresholds: Array | None = None
    """For each item, a count for the itemsets whose rarest it is, in place of the segment's."""
    shards: int | None = None
    levels: Sequence[str] = ()
    """The columns that the items came from, the finest first."""

    @property
    def longest(self) -> int:
        return self.controls.max_length or _ENDLESS

    @property
    def quota(self) -> Quota:
        controls = self.controls
        return Quota(self.vocabulary.segment_of, controls.wanted_itemsets, controls.max_itemsets)

    def run(self, blocks: Blocks) -> Mined:
        """All frequent itemsets. The driver receives no more than the budget allows."""
        if len(self.vocabulary) == 0:
            return self.combine([])
        mined = self.combine(
            self.in_threads(blocks) if isinstance(blocks, HeldBlocks) else self._in_tasks(blocks)
        )
        if mined.overflowed or self._size(mined.families) > self.quota.budget:
            mined = mined.within(self.quota.comfortable, self.quota, self.longest)
            raise too_many_itemsets(blocks, mined, self._size(mined.families), self.controls)
        return mined

    def combine(self, parts: list[Mined]) -> Mined:
        floors = self.vocabulary.segments.thresholds
        mined = Mined(
            joined([part.families for part in parts]),
            floors,
            any(part.overflowed for part in parts),
            max((part.widest for part in parts), default=(0, 0)),
            next((part.by_size for part in parts if part.by_size), None),
        ).above(np.max([floors, *(part.floors for part in parts)], axis=0), self.quota)
        return mined.best(self.quota.top, self.quota, self.longest) if self.quota.top else mined

    def in_threads(self, held: HeldBlocks) -> list[Mined]:
        """Threads share their memory, so each is given the whole baskets."""
        whole, plan = plan_shards(self._work, 1), plan_shards(self._work, held.threads)
        tally = SizeTally(self.vocabulary, self.levels)
        prefixes = [part for each in held.blocks for _, part in self._prefixes(each, whole, tally)]
        mine = partial(mine_shard, prefixes, self._scope(), quota=self.quota)
        with ThreadPoolExecutor(held.threads) as pool:
            return [*pool.map(mine, map(plan.share, range(plan.shards))), self._tallied(tally)]

    def _in_tasks(self, blocks: DataFrame) -> list[Mined]:
        plan = self.plan(cores(blocks.sparkSession))
        routed = blocks.mapInArrow(
            lambda batches: self.route(batches, plan), f"shard long, {payloads.SCHEMA}"
        )
        placed = partitioned_by_number(routed, plan.shards + 1, F.col("shard"))
        shards = placed.mapInArrow(
            lambda batches: self.mine(batches, plan), f"size double, {payloads.SCHEMA}"
        )
        return self._collect(shards, plan)

    def _collect(self, shards: DataFrame, plan: ShardPlan) -> list[Mined]:
        """Each shard keeps to the budget, but together many of them could pass it far."""
        if plan.shards <= 4:
            return payloads.collect(shards)
        quota, longest = self.quota, self.longest

        def cut(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for part in payloads.unwrap(batches):
                part = part.within(quota.budget // plan.shards, quota, longest)
                yield payloads.wrap(part._replace(overflowed=True))

        with cached(shards) as results:
            (total,) = results.agg(F.sum("size")).collect()[0]
            fits = quota.top or (total or 0) <= quota.budget
            return payloads.collect(results if fits else results.mapInArrow(cut, payloads.SCHEMA))

    def _size(self, families: Families) -> float:
        return float(families.sizes(1, self.longest)[0].sum())

    @property
    def _work(self) -> Array:
        """An item's work is its count times the commoner items that a basket has on average."""
        counts, segment_of = self.vocabulary.counts, self.vocabulary.segment_of
        before = np.cumsum(counts) - counts
        before -= before[np.searchsorted(segment_of, segment_of)]
        return counts * (1 + before / self.vocabulary.segments.baskets[segment_of])

    def plan(self, cores: int) -> ShardPlan:
        work = self._work
        if self.shards:
            return plan_shards(work, self.shards, work.sum() / self.shards)
        waves = math.ceil(work.sum() / WORK_PER_SHARD / cores)
        return plan_shards(work, waves * cores, WORK_PER_SHARD)

    def route(self, batches: Iterable[pa.RecordBatch], plan: ShardPlan) -> Iterator[pa.RecordBatch]:
        """Prefixes for each shard, and for one past the last the counts by basket size."""
        tally = SizeTally(self.vocabulary, self.levels)
        for block in payloads.unwrap(batches):
            for shard, prefixes in self._prefixes(block, plan, tally):
                yield payloads.wrap((shard, prefixes), shard=shard)
        yield payloads.wrap((plan.shards, tally.counts()), shard=plan.shards)

    def _prefixes(
        self, block: Block, plan: ShardPlan, tally: SizeTally
    ) -> Iterator[tuple[int, Prefixes]]:
        """The block is added to `tally` on the way, which spares that a pass of its own."""
        numbers = self.vocabulary.numbers(block.segments.take(block.segment_of), block.names)
        rows = block.baskets.renumbered(np.array(numbers)).sort()
        tally.add(block, rows)
        weights = np.ones(rows.size, WEIGHT)
        weights["later"] = block.later
        for items in self.controls.required:
            weights["focus"] &= rows.holds_any(self.vocabulary.marked(items))
        return route(rows, weights, plan)

    def mine(self, batches: Iterable[pa.RecordBatch], plan: ShardPlan) -> Iterator[pa.RecordBatch]:
        """Mines the one shard whose prefixes these are."""
        arriving = payloads.unwrap(batches)
        for shard, first in arriving:
            parts = (part for _, part in chain([(shard, first)], arriving))
            if shard == plan.shards:
                mined = self._tallied(SizeTally(self.vocabulary).merge(parts))
            else:
                mined = mine_shard(parts, self._scope(), plan.share(shard), self.quota)
            yield payloads.wrap(mined, size=self._size(mined.families))

    def _tallied(self, tally: SizeTally) -> Mined:
        return Mined(joined([]), self.vocabulary.segments.thresholds, by_size=tally.counts())

    def _scope(self) -> Scope:
        vocabulary, thresholds = self.vocabulary, self.thresholds
        if thresholds is None:
            thresholds = vocabulary.segments.thresholds[vocabulary.segment_of]
        pairs = np.empty((2, 0), np.int64)
        if self.parents is not None:
            pairs = np.sort([self.parents.row_of_item, self.parents.items], axis=0)
        relatives = grouped(pairs[1], pairs[0], len(vocabulary))
        return Scope(
            thresholds, relatives, np.isin(np.arange(len(vocabulary)), pairs), self.longest
        )
