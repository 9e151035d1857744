"""Items that imply each other become one level."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.lines import gathered
from basketlift.baskets.search import Search
from basketlift.baskets.vocabulary import count_items
from basketlift.engine.frames import arrow_rows
from basketlift.learners.linkage import Pair, merged_groups
from basketlift.project.baskets import Controls

SWEEP = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_NAMES_SHOWN = 3


def mutual_pairs(lines: DataFrame, basket: Sequence[str], min_count: int) -> list[Pair]:
    """The pairs among `item_lines` that are sure enough for any threshold."""
    controls = Controls.model_validate({"min_count": min_count, "max_length": 2})
    with gathered(lines, basket) as blocks:
        vocabulary = count_items(blocks, controls)
        least = np.maximum(vocabulary.counts * SWEEP[0], min_count).astype(np.int64)
        mined = Search(vocabulary, controls, thresholds=least).run(blocks)
    rows, weights = mined.families.expand(2, 2)
    items = rows.items.reshape(-1, 2)
    confidence = weights["count"] / vocabulary.counts[items].max(axis=1, initial=1)
    sure = np.flatnonzero(confidence > SWEEP[0])
    names = vocabulary.decode(rows.take(sure)).to_pylist()
    return [Pair(float(c), *both) for c, both in zip(confidence[sure], names, strict=True)]


def level_names(pairs: Sequence[Pair], confidence: float) -> dict[str, str]:
    """The level of each item that merges."""
    return {item: _name(group) for group in merged_groups(pairs, confidence) for item in group}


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
    mapping = arrow_rows(lines.sparkSession, level_table(levels)).toDF("_item", "_level")
    merged = lines.join(F.broadcast(mapping), "_item", "left")
    return merged.withColumn("_item", F.coalesce("_level", "_item")).drop("_level")
