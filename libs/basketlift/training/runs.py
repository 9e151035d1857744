"""A training as MLflow runs: a parent for the winner, and a child for each candidate."""

import csv
import io
import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from basketlift.metrics.evidence import RankingEvidence
from basketlift.training.results import Compared, TrainResult
from basketlift.workspace.manifest import TableVersion


@contextmanager
def run(
    client: MlflowClient, experiment: str, name: str, parent: str | None = None
) -> Iterator[str]:
    """The id of a run that ends as failed if its block does."""
    tags = {"mlflow.source.name": "basketlift"} | ({"mlflow.parentRunId": parent} if parent else {})
    run_id = client.create_run(experiment, tags=tags, run_name=name).info.run_id
    try:
        yield run_id
    except BaseException:
        client.set_terminated(run_id, "FAILED")
        raise
    client.set_terminated(run_id)


def log(
    client: MlflowClient,
    run_id: str,
    params: Mapping[str, object],
    metrics: Mapping[str, float | list[float | None] | None],
) -> None:
    """A list of values becomes steps, counted from 1. Undefined values are left out."""
    now = int(time.time() * 1000)
    points = [
        Metric(name, value, now, step)
        for name, values in metrics.items()
        for step, value in (enumerate(values, 1) if isinstance(values, list) else [(0, values)])
        if value is not None and math.isfinite(value)
    ]
    client.log_batch(
        run_id, points, [Param(name, str(value)[:6000]) for name, value in params.items()]
    )


def log_training(client: MlflowClient, experiment: str, result: TrainResult) -> None:
    for candidate in result.candidates:
        _log_candidate(client, experiment, result.run_id, candidate)
    run_id, test, winner = result.run_id, result.test, result.candidates[0]
    about = result.model_dump(
        include={"validation", "metric", "training_rows", "search_rows", "seed"}
    )
    metrics = {f"cv_{name}": value for name, value in winner.cv.items()}
    metrics |= {f"test_{name}": value for name, value in test.metrics.items()}
    log(client, run_id, {"family": winner.family, **winner.settings, **about}, metrics)
    if isinstance(test, RankingEvidence):
        _log_deciles(client, run_id, test)
    log_charts(client, run_id, result.charts)
    client.log_dict(run_id, result.model_dump(mode="json", exclude={"charts"}), "evidence.json")


def _log_candidate(client: MlflowClient, experiment: str, parent: str, candidate: Compared) -> None:
    means = {f"cv_{name}": value for name, value in candidate.cv.items()}
    folds = {f"fold_{name}": [fold[name] for fold in candidate.by_fold] for name in candidate.cv}
    with run(client, experiment, candidate.name, parent) as child:
        settings = {"family": candidate.family, **candidate.settings}
        log(client, child, settings, {**means, **folds, "fit_seconds": candidate.seconds})
    if candidate.failure:
        client.set_tag(child, "failure", candidate.failure)
        client.set_terminated(child, "FAILED")


def _log_deciles(client: MlflowClient, run_id: str, test: RankingEvidence) -> None:
    rows = [band.model_dump() for band in test.deciles]
    steps = {f"test_decile_{n}": [row[n] for row in rows] for n in ("lift", "cumulative_gain")}
    log(client, run_id, {}, steps)
    text = io.StringIO()
    csv.writer(text).writerows([list(rows[0]), *(row.values() for row in rows)])
    client.log_text(run_id, text.getvalue(), "lift.csv")


def log_lineage(
    client: MlflowClient, run_id: str, workspace: str, tables: Mapping[str, TableVersion]
) -> None:
    datasets = [
        DatasetInput(
            Dataset(
                name,
                at.stamp[:8],
                "delta_table",
                json.dumps({"path": f"{workspace}/{name}", "delta_table_version": at.version}),
            ),
            [
                InputTag(
                    "mlflow.data.context", "training" if name.startswith("results") else "source"
                )
            ],
        )
        for name, at in tables.items()
    ]
    client.log_inputs(run_id, datasets)
    log(client, run_id, {f"version.{name}": at.version for name, at in tables.items()}, {})


def log_charts(client: MlflowClient, run_id: str, charts: Mapping[str, str]) -> None:
    for name, svg in charts.items():
        client.log_text(run_id, svg, f"charts/{name}.svg")
