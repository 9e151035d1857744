"""The training examples that the search works on: all of them, if a task can hold them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named, only
from basketlift.features.plan import FeaturePlan
from basketlift.learners.labelled import Labelled
from basketlift.metrics.assignment import Assignment
from basketlift.models.rows import Array, read_rows

MAX_VALUES = 40_000_000
"""The most filled cells in a task, whatever the number of rows."""
_GRAINS = 1_000_000


@dataclass(frozen=True)
class Sample:
    data: Labelled
    cutoffs: Array | None
    untils: Array | None
    rows: int
    """The number of training examples in all."""
    limit: int

    @property
    def is_partial(self) -> bool:
        return len(self.data) < self.rows


def assignment_of(table: pa.Table, plan: FeaturePlan) -> Assignment | None:
    if not (arms := plan.arms):
        return None
    numbers = np.array(pc.index_in(table["_arm"], pa.array(arms)), np.int64)
    return Assignment(
        numbers, np.array(table["_block"], np.int64), len(arms), -1 if plan.lowers else 1
    )


def labelled(table: pa.Table, plan: FeaturePlan, kept: Array | None = None) -> Labelled:
    labels, units = plan.task.encode(table["label"]), np.array(table["_unit"], np.int64)
    inputs = tuple(plan.inputs)
    return Labelled(
        inputs,
        read_rows(table, inputs),
        labels,
        units,
        plan.task.objective,
        len(plan.classes) or 2,
        kept,
        assignment_of(table, plan),
    )


def collect_sample(
    train: DataFrame, plan: FeaturePlan, max_rows: int, *, stratified: bool = True
) -> Sample:
    """Entities are drawn by hash. Rare classes are drawn at a higher rate, and weighted back."""
    sparse_cells = [
        F.size(named(each.column)["indices"]) for each in plan.inputs if each.kind == "sparse"
    ]
    cells = sum(sparse_cells, F.lit(len(plan.inputs)))
    strata = plan.task.strata if stratified else ()
    by_class = F.col("label") if strata else F.lit(0)
    found = train.groupBy(by_class.alias("class")).agg(F.count("*"), F.sum(cells)).collect()
    counts = {row[0]: row[1] for row in found}
    rows = sum(counts.values())
    limit = min(max_rows, MAX_VALUES * rows // sum(row[2] for row in found))
    kept = None
    if rows > limit:
        rates = _rates(counts, limit)
        rate = F.create_map(*(F.lit(part) for pair in rates.items() for part in pair))[by_class]
        train = train.where(F.pmod(F.xxhash64("_unit"), F.lit(_GRAINS)) < rate * _GRAINS)
        if strata:
            kept = np.array([rates.get(label, 1.0) for label in strata])
    times = ["_start", "_end"] if plan.dated else []
    columns = [*(each.column for each in plan.inputs), *plan.task.truth, "_unit", "_order", *times]
    table = only(train, columns).toArrow().sort_by("_order")
    cutoffs, untils = (np.array(table[time]) for time in times) if times else (None, None)
    return Sample(labelled(table, plan, kept), cutoffs, untils, rows, limit)


def _rates(counts: dict[object, int], limit: int) -> dict[object, float]:
    """No class falls below a fifth of an even share of the sample, if it has that many."""
    floors = {label: min(count, limit / len(counts) / 5) for label, count in counts.items()}
    rest = (limit - sum(floors.values())) / (sum(counts.values()) - sum(floors.values()))
    return {
        label: (floor + rest * (counts[label] - floor)) / counts[label]
        for label, floor in floors.items()
    }
