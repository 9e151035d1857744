"""A training as MLflow runs: a parent for the winner, and a child for each candidate."""

import csv
import io
import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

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
    metrics: Mapping[str, float | list[float] | None],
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


def log_candidates(
    client: MlflowClient, experiment: str, parent: str, candidates: list[dict[str, Any]]
) -> None:
    for candidate in candidates:
        with run(client, experiment, candidate["name"], parent) as child:
            folds = candidate["by_fold"]
            metrics = {f"cv_{name}": value for name, value in candidate["cv"].items()}
            metrics |= {f"fold_{name}": [fold[name] for fold in folds] for name in candidate["cv"]}
            log(
                client,
                child,
                {"family": candidate["family"], **candidate["settings"]},
                metrics | {"fit_seconds": candidate["seconds"]},
            )
        if candidate["failure"]:
            client.set_tag(child, "failure", candidate["failure"])
            client.set_terminated(child, "FAILED")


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


def log_evidence(client: MlflowClient, run_id: str, facts: dict[str, Any]) -> None:
    test, winner = facts["test"], facts["candidates"][0]
    metrics = {f"cv_{name}": value for name, value in winner["cv"].items()}
    metrics |= {f"test_{name}": value for name, value in test["metrics"].items()}
    if deciles := test.get("deciles"):
        metrics |= {
            f"test_decile_{name}": [row[name] for row in deciles]
            for name in ("lift", "cumulative_gain")
        }
        text = io.StringIO()
        csv.writer(text).writerows([list(deciles[0]), *(row.values() for row in deciles)])
        client.log_text(run_id, text.getvalue(), "lift.csv")
    params = {"family": winner["family"], **winner["settings"]}
    params |= {
        name: facts[name]
        for name in ("validation", "metric", "training_rows", "search_rows", "seed")
    }
    log(client, run_id, params, metrics)
    log_charts(client, run_id, facts["charts"])
    client.log_dict(
        run_id, {name: value for name, value in facts.items() if name != "charts"}, "evidence.json"
    )


def log_charts(client: MlflowClient, run_id: str, charts: Mapping[str, str]) -> None:
    for name, svg in charts.items():
        client.log_text(run_id, svg, f"charts/{name}.svg")
