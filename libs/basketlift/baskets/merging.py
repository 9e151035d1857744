"""Items that imply each other become one level."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.lines import gather
from basketlift.baskets.search import Search
from basketlift.baskets.vocabulary import take_census
from basketlift.engine.caching import cached
from basketlift.project.baskets import Controls

SWEEP = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_NAMES_SHOWN = 3


class Pair(NamedTuple):
    confidence: float  # the lower of the two directions
    one: str
    other: str


def mutual_pairs(lines: DataFrame, basket: Sequence[str], min_count: int) -> list[Pair]:
    """The pairs among `item_lines` that are sure enough for any threshold, the surest first."""
    controls = Controls.model_validate({"min_count": min_count, "max_length": 2})
    with cached(gather(lines, basket)) as blocks:
        vocabulary = take_census(blocks, controls)
        least = np.maximum(vocabulary.counts * SWEEP[0], min_count).astype(np.int64)
        mined = Search(vocabulary, controls, thresholds=least).run(blocks)
    rows, weights = mined.families.expand(2, 2)
    items = rows.items.reshape(-1, 2)
    confidence = weights["count"] / vocabulary.counts[items].max(axis=1, initial=1)
    sure = np.flatnonzero(confidence > SWEEP[0])
    names = vocabulary.decode(rows.take(sure)).to_pylist()
    pairs = (Pair(float(c), *both) for c, both in zip(confidence[sure], names, strict=True))
    return sorted(pairs, key=lambda pair: (-pair.confidence, pair.one, pair.other))


def merged_levels(pairs: Sequence[Pair], confidence: float) -> dict[str, str]:
    """The level of each item that merges.

    Two groups join only if every item of one passes with every item of the other (complete
    linkage), so a chain of pairs cannot tie its unrelated ends together.
    """
    passing = [pair for pair in pairs if pair.confidence > confidence]
    partners: dict[str, set[str]] = defaultdict(set)
    for _, one, other in passing:
        partners[one].add(other)
        partners[other].add(one)
    group_of = {item: frozenset([item]) for item in partners}
    for _, one, other in passing:
        if all(group_of[other] <= partners[item] for item in group_of[one]):
            both = group_of[one] | group_of[other]
            group_of |= dict.fromkeys(both, both)
    return {item: _name(sorted(group)) for item, group in group_of.items() if len(group) > 1}


def _name(items: list[str]) -> str:
    more = [f"{len(items) - _NAMES_SHOWN} more"] if len(items) > _NAMES_SHOWN else []
    return " + ".join([*items[:_NAMES_SHOWN], *more])


def levels_saved(levels: dict[str, str]) -> int:
    return len(levels) - len(set(levels.values()))


def level_table(levels: dict[str, str]) -> pa.Table:
    columns = {"item": list(levels), "level": list(levels.values())}
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))


def with_levels(lines: DataFrame, levels: dict[str, str]) -> DataFrame:
    """`item_lines` in which each item that merges has its level's name."""
    mapping = lines.sparkSession.createDataFrame(level_table(levels)).toDF("_item", "_level")
    merged = lines.join(F.broadcast(mapping), "_item", "left")
    return merged.withColumn("_item", F.coalesce("_level", "_item")).drop("_level")
