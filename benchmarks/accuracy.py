"""Default settings on public sets, by cross-validation: accuracy.py [mllib] [SET ...]

With `mllib`, MLlib's linear model, forest and boosting get the same folds and prepared columns.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import classification, regression
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from timing import benchmark_spark, print_table, reference_data

import basketlift
from basketlift.engine.task_pool import TaskPool
from basketlift.features.plan import FeaturePlan
from basketlift.learners.preparation.style import Style
from basketlift.project.target import Validation
from basketlift.project.training import Effort, Preparation
from basketlift.training.folds import entity_folds
from basketlift.training.model_selection import compare
from basketlift.training.sample import collect_sample
from basketlift.training.search import Study, candidates_of, default_models

# The target, and the four-fold mean of a lightly tuned LightGBM on all rows.
SETS: dict[str, tuple[dict[str, Any], str, float]] = {
    "bank_marketing": ({"column": "y", "exclude": ["duration"]}, "auc", 0.804),
    "telco_churn": ({"column": "churn"}, "auc", 0.842),
    "hmeq": ({"column": "bad"}, "auc", 0.959),
    "spambase": ({"column": "c58"}, "auc", 0.990),
    "letter": ({"column": "letter"}, "accuracy", 0.965),
    "california_housing": ({"column": "median_house_value"}, "r2", 0.843),
}


def study_of(spark: SparkSession, source: Path, target: dict[str, Any], folder: Path) -> Study:
    project = {
        "name": "set",
        "tables": {"rows": {"source": str(source)}},
        "target": {"table": "rows", **target},
    }
    (folder / "project.yaml").write_text(json.dumps(project))
    facts = basketlift.run(folder / "project.yaml", ["mart", "features"])["features"].facts
    examples = spark.read.format("delta").load(str(folder / "workspace/results/examples"))
    plan = FeaturePlan.read(facts["plan"])
    data = collect_sample(examples, plan, 10**6).data
    return Study(plan.task, data, entity_folds(data, Validation(folds=4), 0), Preparation(), 0)


def best_of_mllib(spark: SparkSession, study: Study, metric: str) -> float:
    def frame(x: Any, labels: Any) -> DataFrame:
        lists = pa.ListArray.from_arrays(
            np.arange(len(x) + 1) * x.shape[1], x.ravel().astype(float)
        )
        table = pa.table({"x": lists, "label": labels.astype(float)})
        return spark.createDataFrame(table).select(
            array_to_vector(F.col("x")).alias("features"), "label"
        )

    task = study.task.name
    forest: dict[str, Any] = {"numTrees": 50, "maxDepth": 12}
    learners: list[Any] = [
        classification.LogisticRegression(regParam=0.001),
        classification.RandomForestClassifier(**forest),
    ]
    if task == "binary":
        learners.append(classification.GBTClassifier(maxIter=40))
    if task == "number":
        learners = [
            regression.LinearRegression(regParam=0.001),
            regression.RandomForestRegressor(**forest),
            regression.GBTRegressor(maxIter=40),
        ]
    results = np.zeros((len(study.folds), len(learners)))
    for at, fold in enumerate(study.folds):
        prepared, check = study.prepared(at, Style())
        train, held = (
            frame(prepared.problem.x, prepared.problem.y).cache(),
            frame(check, study.data.labels[fold.check]),
        )
        for position, learner in enumerate(learners):
            scored = (
                learner.fit(train)
                .transform(held)
                .select("prediction" if task == "number" else vector_to_array(F.col("probability")))
            )
            scores = np.array([row[0] for row in scored.collect()])
            results[at, position] = study.outcomes(
                [scores[:, 1] if task == "binary" else scores], [fold]
            ).metric(metric)
    return float(results.mean(0).max())


def measure(spark: SparkSession, name: str) -> list[object]:
    target, metric, reference = SETS[name]
    with tempfile.TemporaryDirectory() as folder:
        study = study_of(spark, Path(reference_data() or ".", name), target, Path(folder))
    with TaskPool(spark, study) as pool:
        models = default_models(study.task)
        candidates = candidates_of(models, study.task, None, 0)
        trials = compare(pool, candidates, models, Effort(), study.task.metrics[0])
    winner = trials[0]
    mllib = f"{best_of_mllib(spark, study, metric):.3f}" if "mllib" in sys.argv else "-"
    return [
        name,
        metric,
        f"{reference:.3f}",
        f"{winner.mean(metric):.3f}",
        winner.family,
        f"{sum(t.seconds for t in trials):.0f}",
        mllib,
    ]


if __name__ == "__main__":
    session, chosen = benchmark_spark(), [name for name in SETS if name in sys.argv] or list(SETS)
    rows = [measure(session, name) for name in chosen]
    print_table(
        ["Data", "Metric", "Reference", "basketlift", "Winner", "Fit s", "MLlib's best"], rows
    )
