"""Mines a table of events, and holds what was found in compact form."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from basketlift.baskets.blocks import Blocks, HeldBlocks
from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.baskets.sequences.events import block_of, gathered
from basketlift.baskets.sequences.items import Items, count_items
from basketlift.baskets.sequences.kernel.steps import Order
from basketlift.baskets.sequences.kernel.tree import Tree
from basketlift.baskets.sequences.rules import SequenceRules, derive_rules
from basketlift.baskets.sequences.search import Search
from basketlift.engine import payloads
from basketlift.project.sequences import SequenceControls

_ITEMS_PER_PAYLOAD = 250_000


@dataclass(frozen=True)
class Found:
    """Item numbers only. The names are spelled out when a table is made."""

    items: Items
    tree: Tree
    floor: int
    rules: SequenceRules
    """None at all, unless they were asked for."""

    def sequence_table(self, spark: SparkSession) -> DataFrame:
        """One row per sequence: `steps`, `count` and `support`."""
        nodes = self.tree.nodes
        parts = [(self.tree.codes(run), nodes["count"][run]) for run in _runs(nodes["length"])]
        return payloads.spread(spark, parts, partial(_sequence_rows, self.items))

    def rule_table(self, spark: SparkSession) -> DataFrame:
        """One row per rule: `antecedent`, `consequent` and the measures."""
        parts = [self.rules.take(run) for run in _runs(self.rules.antecedents.lengths + 1)]
        return payloads.spread(spark, parts, partial(SequenceRules.to_arrow, items=self.items))


def _sequence_rows(items: Items, part: tuple[Rows, Array]) -> pa.RecordBatch:
    codes, counts = part
    shares = {"count": counts.astype(np.int64), "support": counts / max(items.entities, 1)}
    return pa.record_batch({"steps": items.decode(codes)} | shares)


def _runs(lengths: Array) -> Iterator[Array]:
    """Positions in one or more runs, whose lengths add up to about a payload."""
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // _ITEMS_PER_PAYLOAD)) + 1
    yield from np.split(np.arange(len(lengths)), cuts)


def mine(
    events: DataFrame, controls: SequenceControls, order: Order, with_rules: bool = True
) -> Found:
    """Mines the rows of `events_of`."""
    with gathered(events) as blocks:
        return _found(blocks, controls, order, with_rules)


def mine_held(
    events: pa.Table, controls: SequenceControls, order: Order, threads: int = 1
) -> Found:
    """Mines without Spark what `block_of` takes."""
    return _found(HeldBlocks([block_of(events)], threads), controls, order, with_rules=True)


def _found(blocks: Blocks, controls: SequenceControls, order: Order, with_rules: bool) -> Found:
    items = count_items(blocks, controls)
    search = Search(blocks, items, controls, order)
    tree, floor = search.run()
    measured = search.measured(tree, floor) if with_rules else Tree(tree.nodes[:0])
    return Found(items, tree, floor, derive_rules(measured, items, order, controls.min_confidence))
