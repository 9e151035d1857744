"""Cross-validation and a refit against MLlib's CrossValidator, on the same folds and settings."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.ml.classification import GBTClassifier, LogisticRegression, RandomForestClassifier
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.functions import array_to_vector
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from scipy import sparse
from timing import benchmark_spark, print_table, timed
from workloads import purchases

from basketlift.engine.task_pool import TaskPool
from basketlift.features.kinds.columns import ColumnsGroup
from basketlift.features.plan import FeaturePlan
from basketlift.learners.families.forests import forest_draws
from basketlift.models.inputs import Input
from basketlift.project.families import Settings
from basketlift.project.training import Preparation
from basketlift.training.folds import Fold
from basketlift.training.refit import fit_in_tasks
from basketlift.training.sample import collect_sample
from basketlift.training.search import Candidate, Study, cross_validate


class Data(NamedTuple):
    x: Any
    labels: Any
    units: Any
    folds: int
    trees: int
    rounds: int


def households() -> Data:
    """Ninety days' spend by category at nine cutoffs, and whether dog food follows."""
    lines, parts = purchases(), []
    for cutoff in pd.date_range("2017-04-01", periods=9, freq="MS"):
        days = (lines["transaction_timestamp"] - cutoff).dt.days
        spend = (
            lines[days.between(-90, -1)]
            .groupby(["household_id", "product_category"])["sales_value"]
            .sum()
            .unstack()
        )
        buyers = lines[days.between(0, 27) & (lines["product_category"] == "DOG FOODS")][
            "household_id"
        ]
        parts.append(spend.assign(label=spend.index.isin(buyers)))
    table = pd.concat(parts).fillna(0)
    return Data(
        np.log2(1 + table.drop(columns="label").to_numpy()),
        table["label"].to_numpy(),
        table.index.to_numpy(),
        5,
        100,
        50,
    )


def generated() -> Data:
    random = np.random.default_rng(0)
    x = random.normal(size=(1_000_000, 20))
    margin = x[:, 0] + x[:, 1] * x[:, 2] - np.abs(x[:, 3]) + x[:, 4:8].sum(1) / 3
    return Data(x, margin + random.logistic(size=len(x)) > 1, np.arange(len(x)), 3, 20, 20)


def frames(spark: SparkSession, data: Data) -> tuple[DataFrame, DataFrame, FeaturePlan]:
    """The same rows, cached in the form that each side reads."""
    rows, width = data.x.shape
    common = {
        "label": data.labels.astype(np.int32),
        "_unit": data.units.astype(np.int64),
        "_order": np.arange(rows),
    }
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * width, data.x.ravel())
    vectors = spark.createDataFrame(pa.table(common | {"x": lists}))
    theirs = vectors.select(
        "label",
        (F.col("_unit") % data.folds).cast("int").alias("fold"),
        array_to_vector(F.col("x")).alias("features"),
    )
    if (data.x == 0).mean() > 0.5:  # Preparation takes the logarithms itself.
        matrix = sparse.csr_matrix(2**data.x - 1, dtype=np.float32)
        parts = [
            pa.ListArray.from_arrays(matrix.indptr, part) for part in (matrix.indices, matrix.data)
        ]
        columns = {"x": pa.StructArray.from_arrays(parts, ["indices", "values"])}
        inputs = [
            Input(
                column="x",
                group="x",
                title="x",
                kind="sparse",
                levels=tuple(map(str, range(width))),
                measures=("spend",),
            )
        ]
    else:
        columns = {f"x{at}": data.x[:, at] for at in range(width)}
        inputs = [Input(column=name, group="x", title=name) for name in columns]
    plan = FeaturePlan(
        timezone="UTC",
        target={"table": "t", "column": "label"},
        key=(),
        groups={"x": ColumnsGroup(name="x", settings={"columns": []}, inputs=inputs)},
    )
    ours = spark.createDataFrame(pa.table(common | columns))
    return ours.repartition(2).localCheckpoint(), theirs.repartition(2).localCheckpoint(), plan


def contenders(data: Data) -> list[tuple[Candidate, Any]]:
    rows = len(data.labels) * (data.folds - 1) // data.folds
    per_tree, per_split = forest_draws(rows, data.x.shape[1], "binary")
    boosting: Settings = {
        "trees": data.rounds,
        "early_stopping": False,
        # MLlib's rate of 0.1 moves the log odds by 0.8 (y - p), and Newton's divides by p (1 - p).
        "learning_rate": 0.8 * data.labels.var(),
        "leaves": 32,
        "min_leaf": 20,
        "feature_share": 1.0,
    }
    return [
        (
            Candidate("logistic", {"penalty": 300.0}),
            LogisticRegression(regParam=300 / rows, standardization=False),
        ),
        (
            Candidate("forest", {"trees": data.trees, "max_depth": 10, "min_leaf": 5}),
            RandomForestClassifier(
                numTrees=data.trees,
                maxDepth=10,
                minInstancesPerNode=5,
                maxMemoryInMB=1024,
                seed=0,
                subsamplingRate=per_tree / rows,
                featureSubsetStrategy=str(per_split),
            ),
        ),
        (
            Candidate("boosting", boosting),
            GBTClassifier(maxIter=data.rounds, maxDepth=5, minInstancesPerNode=20, seed=0),
        ),
    ]


def compare(spark: SparkSession, data: Data, ratios: list[float]) -> Iterator[list[object]]:
    """A row for each family, whose ratio is also added to `ratios`."""
    examples, vectors, plan = frames(spark, data)

    def ours(candidate: Candidate) -> float:
        sample = collect_sample(examples, plan, len(data.labels)).data
        held = [sample.units % data.folds == fold for fold in range(data.folds)]
        folds = [Fold(np.flatnonzero(~check), np.flatnonzero(check)) for check in held]
        with TaskPool(spark, Study(plan.task, sample, folds, Preparation(), 0)) as pool:
            trials = cross_validate(pool, [candidate])
            fit_in_tasks(pool, trials)
        return trials[0].mean("auc")

    def theirs(estimator: Any) -> float:
        judge = BinaryClassificationEvaluator(numBins=0 if len(data.labels) < 100_000 else 1000)
        validator = CrossValidator(
            estimator=estimator,
            estimatorParamMaps=[{}],
            evaluator=judge,
            numFolds=data.folds,
            foldCol="fold",
            parallelism=2,
        )
        return float(validator.fit(vectors).avgMetrics[0])

    ours(contenders(data)[0][0])
    for candidate, estimator in contenders(data):
        own, mllib = timed(partial(ours, candidate)), timed(partial(theirs, estimator))
        ratios.append(mllib.seconds / own.seconds)
        sides = ([*each.cost, f"{each.answer:.4f}"] for each in (mllib, own))
        yield [f"{len(data.labels):,}", candidate.family, *chain(*sides), ratios[-1]]


if __name__ == "__main__":
    session, sizes = benchmark_spark(), {"small": households, "large": generated}
    for size in sys.argv[1:] or sizes:
        found: list[float] = []
        print_table(
            ["Rows", "Family", "MLlib s", "MB", "AUC", "basketlift s", "MB", "AUC", "Ratio"],
            compare(session, sizes[size](), found),
        )
        print(f"Geometric mean: {geometric_mean(found):.1f}\n")
