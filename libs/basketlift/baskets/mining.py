"""Mines a table of lines, and holds what was found in compact form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from itertools import combinations, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from basketlift.baskets.kernel.families import Families, Itemsets, alone
from basketlift.baskets.kernel.lattice import Lattice, link
from basketlift.baskets.kernel.rows import Array, Rows, offsets_of
from basketlift.baskets.kernel.shard import Mined
from basketlift.baskets.lines import gathered, level_items, segment_of
from basketlift.baskets.rules import Rules, derive_rules
from basketlift.baskets.search import Search
from basketlift.baskets.sizes import expected_by_size
from basketlift.baskets.vocabulary import Vocabulary, count_items
from basketlift.engine import payloads
from basketlift.project.baskets import Controls

_ROWS_PER_PAYLOAD = 50_000
# So many itemsets of a family cost about what one more family does.
_ITEMSETS_PER_ROW = 8


@dataclass(frozen=True)
class Found:
    """Item numbers only. The names are spelled out when a table is made."""

    spark: SparkSession
    search: Search
    mined: Mined
    levels: Sequence[str] = ()
    by: str | None = None
    dated: bool = False

    @cached_property
    def itemsets(self) -> Families:
        """The wanted itemsets."""
        controls = self.search.controls
        if controls.itemsets == "all" and not controls.required:
            return self.mined.families
        rows, weights, *_ = self._lattice
        return alone(Itemsets(rows, weights)).take(np.flatnonzero(self._wanted))

    @cached_property
    def rules(self) -> Rules:
        return derive_rules(
            self._lattice, self._wanted, self.search.vocabulary, self.search.controls
        )

    @property
    def itemset_count(self) -> int:
        return int(self.itemsets.sizes(*self._lengths)[0].sum())

    def itemset_table(self) -> DataFrame:
        """One row per itemset: `items`, `count` and `support`."""
        families = self.itemsets.within(*self._lengths)
        sizes, _ = families.sizes(*self._lengths)
        parts = [families.take(np.arange(*run)) for run in _runs(1 + sizes / _ITEMSETS_PER_ROW)]
        halves = payloads.spread(self.spark, parts, partial(halved, self.search.vocabulary))
        # Spark joins the halves several times quicker than it could read whole itemsets.
        pairs = halves.selectExpr("*", "explode(heads) AS head").selectExpr(
            "*", "explode(tails) AS tail"
        )
        segment = ["segment"] if self.by else []
        return pairs.selectExpr(*segment, "concat(head, tail) AS items", "count", "support")

    def rule_table(self) -> DataFrame:
        """One row per rule: `antecedent`, `consequent` and the measures."""
        vocabulary, dated, by = self.search.vocabulary, self.dated, self.by

        def to_rows(rules: Rules) -> pa.RecordBatch:
            rows = pa.record_batch(rules.to_arrow(vocabulary, dated))
            return rows if by else rows.drop_columns("segment")

        parts = [self.rules.between(*run) for run in _runs(np.ones(len(self.rules)))]
        return payloads.spread(self.spark, parts, to_rows)

    @property
    def _lengths(self) -> tuple[int, int]:
        return self.search.controls.min_length, self.search.longest

    @cached_property
    def _lattice(self) -> Lattice:
        vocabulary, parents = self.search.vocabulary, self.search.parents
        itemsets: Itemsets = self.mined.families.expand(1, self.search.longest)
        depths = np.zeros(len(vocabulary), np.int64)
        if parents is None:
            parents = Rows(np.empty(0, np.int32), np.zeros(len(vocabulary) + 1, np.int64))
        for depth, level in enumerate(reversed(self.levels) if len(self.levels) > 1 else ()):
            depths[np.asarray(pc.starts_with(vocabulary.names, f"{level}="))] = depth
        rows, by_size = itemsets.rows.sort(), self.mined.by_size
        expected = np.empty(0)
        if by_size:  # Without frequent items nothing was counted.
            finest = depths == max(len(self.levels) - 1, 0)
            expected = expected_by_size(rows, by_size, vocabulary, finest)
        return link(itemsets, expected, parents, depths)

    @cached_property
    def _wanted(self) -> Array:
        """For each itemset of the lattice, which also has the subsets that rules need."""
        rows, weights, subsets, *_ = self._lattice
        controls = self.search.controls
        wanted = rows.lengths >= controls.min_length
        for items in controls.required:
            wanted &= rows.holds_any(self.search.vocabulary.marked(items))
        if controls.itemsets != "all":
            absorbed = subsets >= 0
            if controls.itemsets == "closed":
                absorbed &= weights["count"][subsets] == weights["count"][rows.row_of_item]
            wanted[subsets[absorbed]] = False
        return wanted


def halved(vocabulary: Vocabulary, families: Families) -> pa.RecordBatch:
    """One row per family. Its itemsets are each of the `heads` followed by each of the `tails`."""
    rows, segments = families.rows, vocabulary.segments
    segment = vocabulary.segment_of[rows.items[rows.offsets[:-1]]]
    counts = families.weights["count"].astype(np.int64)
    columns = {
        "segment": segments.names.take(segment),
        "count": counts,
        "support": counts / segments.baskets[segment],
    }
    for name, half in zip(("heads", "tails"), families.halves(vocabulary.ranks), strict=True):
        offsets = offsets_of(1 << (half.rows.lengths - half.bases)).astype(np.int32)
        subsets = half.expand(0, len(vocabulary)).rows
        columns[name] = pa.ListArray.from_arrays(offsets, vocabulary.decode(subsets))
    return pa.record_batch(columns)


def _runs(sizes: Array) -> Iterator[tuple[int, int]]:
    """The starts and stops of runs whose sizes add up to about a payload."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _ROWS_PER_PAYLOAD)) + 1
    return pairwise([0, *cuts.tolist(), len(sizes)])


def mine(
    lines: DataFrame,
    basket: Sequence[str],
    controls: Controls,
    *,
    levels: Sequence[str] = (),
    by: str | None = None,
    later: tuple[str, date] | None = None,
    shards: int | None = None,
) -> Found:
    """Mines `item_lines`, whose items came from the columns `levels`, the finest first."""
    size, finest = controls.max_basket_size, f"{levels[0]}=" if len(levels) > 1 else ""
    with gathered(lines, basket, by, later, (size, finest) if size else None) as blocks:
        vocabulary = count_items(blocks, controls)
        parents = vocabulary.related(_hierarchy(lines, levels, by)) if len(levels) > 1 else None
        search = Search(vocabulary, controls, parents, shards=shards, levels=levels)
        return Found(lines.sparkSession, search, search.run(blocks), levels, by, bool(later))


def _hierarchy(lines: DataFrame, levels: Sequence[str], by: str | None) -> pa.Table:
    """Each `item` with each coarser `other` on one of its lines: a few rows for each item."""
    pairs = [
        F.struct(finer.alias("item"), coarser.alias("other"))
        for finer, coarser in combinations(level_items(lines, levels), 2)
    ]
    paired = lines.select(segment_of(lines, by).alias("segment"), F.inline(F.array(*pairs)))
    return paired.dropna().distinct().toArrow()
