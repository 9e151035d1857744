"""A bounded sample of the finished examples, and what it shows."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.features.guard.giveaways import giveaways
from basketlift.features.guard.merits import Training
from basketlift.features.guard.other_outcomes import other_outcomes
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import SplitCount
from basketlift.features.sweeps import DAY
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows, read_rows

_ROWS, _CELLS, _SPARSE_CELLS, _CHARACTERS = 8000, 2_000_000, 200, 100
_GRAINS = 1_000_003


class ExampleSample:
    """Training examples of each class alike, and the inputs alone of test and open ones."""

    def __init__(self, stored: DataFrame, plan: FeaturePlan, counts: dict[str, SplitCount]) -> None:
        self.plan = plan
        cells = sum(_SPARSE_CELLS if each.kind == "sparse" else 1 for each in plan.inputs)
        rate = _rate(counts, min(_ROWS, max(_CELLS // cells, 300)))
        chosen = stored.where(F.pmod("_order", F.lit(_GRAINS)) < rate * _GRAINS)
        self.table = chosen.select(
            *map(_bounded, plan.inputs),
            F.when(F.col("split") == "train", F.col("label")).alias("label"),
            (1 / F.least(rate, F.lit(1.0))).alias("_weight"),
            *("split", "_unit", "_order", *(["_start"] if plan.dated else [])),
            *plan.task.truth[1:],
        ).toArrow()
        self.table = self.table.sort_by("_order")

    @cached_property
    def training(self) -> Training:
        table, task = self._part("train"), self.plan.task
        return Training(
            read_rows(table, self.plan.inputs),
            task.encode(table["label"]),
            bool(task.strata),
            np.array(table["_unit"]),
            np.array(table["_weight"]),
            np.array(table["_start"]) // DAY if self.plan.dated else None,
        )

    def giveaways(self, judged: Collection[str]) -> dict[str, str]:
        found = giveaways(self.training, self._rows("open"), judged) if judged else {}
        if self.plan.arms:
            arms = pc.index_in(self._part("train")["_arm"], pa.array(self.plan.arms))
            found |= other_outcomes(self.training, np.array(arms), judged)
        return found

    def texts(self, column: str) -> list[str | None]:
        return list(self._part("train")[column].cast(pa.string()).to_pylist())

    def late_groups(self) -> Iterator[str]:
        """Warnings of groups that training had next to nothing of."""
        test = self._rows("test")
        for name, group in self.plan.groups.items():
            if not group.inputs or not len(filled := _any_filled(test, group.inputs)):
                continue
            in_training = _any_filled(self.training.rows, group.inputs)
            before = np.average(in_training, weights=self.training.weights)
            if filled.mean() > 0.05 and before < filled.mean() / 10:
                yield (
                    f"group {name} is filled in {filled.mean():.0%} of test examples but "
                    f"{before:.0%} of training examples: load its earlier data, if there is any"
                )

    def _part(self, split: str) -> pa.Table:
        return self.table.filter(pc.field("split") == split)

    def _rows(self, split: str) -> InputRows:
        return read_rows(self._part(split), self.plan.inputs)


def _rate(counts: dict[str, SplitCount], rows: int) -> Column:
    """The share of the examples like this one that is taken."""
    split, train = F.col("split"), counts["train"]
    rate = F.when(split == "test", rows / 8 / max(counts["test"].examples, 1))
    rate = rate.when(split == "open", rows / 2 / max(counts["open"].examples, 1))
    rate = rate.when(split != "train", 0.0)
    if not train.positives or train.positives == train.examples:
        return rate.otherwise(rows / train.examples)
    rate = rate.when(F.col("label") == 1, rows / 2 / train.positives)
    return rate.otherwise(rows / 2 / (train.examples - train.positives))


def _bounded(each: Input) -> Column:
    value = named(each.column)
    if each.kind == "sparse":
        parts = [
            F.slice(value[part], 1, _SPARSE_CELLS).alias(part) for part in ("indices", "values")
        ]
        return F.struct(*parts).alias(each.column)
    if each.kind == "category":
        return F.substring(value, 1, _CHARACTERS).alias(each.column)
    return value


def _any_filled(rows: InputRows, inputs: list[Input]) -> Array:
    def is_filled(each: Input) -> Array:
        values = rows[each.column]
        if each.kind == "number":
            return np.asarray(
                np.nan_to_num(values) != 0 if each.point_in_time else ~np.isnan(values)
            )
        return np.asarray(values.getnnz(1) > 0 if each.kind == "sparse" else values.codes >= 0)

    return np.asarray(np.any([is_filled(each) for each in inputs], axis=0))
