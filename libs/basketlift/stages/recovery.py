"""What a lost MLflow store or a killed run leaves to be mended."""

from typing import TYPE_CHECKING

from basketlift.stages.context import Context
from basketlift.workspace.databricks import is_databricks
from basketlift.workspace.manifest import Entry
from basketlift.workspace.tracking import CHAMPION, champion_version, model_run, tracking

if TYPE_CHECKING:
    from mlflow import MlflowClient

_LEFT_OPEN = "attributes.status = 'RUNNING' AND tags.`mlflow.source.name` = 'basketlift'"
_HAD_A_MODEL: set[str] = set()
"""Workspaces of this process's runs. Nothing else remembers one that has been deleted."""


def mend_tracking(context: Context, stage: str) -> tuple[list[str], list[str]]:
    """Notes on the runs that were closed, and on a lost model, for which the stage must run."""
    if stage not in ("train", "monitor"):
        return [], []
    project, trained = context.project, context.workspace.manifest.latest.get("train")
    with tracking(project) as (client, experiment):
        closed, lost = _close_killed_runs(context, client, experiment), []
        if stage == "train" and trained and trained.project == project.name:
            lost = _write_off_lost_models(client, project.name, trained)
    if stage == "train" and not trained and project.workspace in _HAD_A_MODEL:
        lost = ["the workspace was deleted since the last run, so a model is trained again"]
    return closed, lost


def mend_takeover(context: Context) -> None:
    """MLflow cannot make a change depend on a lease, but no deleted version becomes champion."""
    project, lease = context.project, context.lease
    if lease is None or not lease.follows_a_takeover():
        return
    if project.target:
        with tracking(project) as (client, experiment):
            for version in _unfinished_versions(client, experiment, project.name):
                lease.require()
                client.delete_model_version(project.name, str(version))
    lease.forget_takeover()


def _unfinished_versions(client: "MlflowClient", experiment: str, name: str) -> set[int]:
    """Those that an open run has registered, and not yet made the champion."""
    open_runs = {run.info.run_id for run in client.search_runs([experiment], _LEFT_OPEN)}
    registered = client.search_model_versions(f"name = '{name}'")
    versions = {int(found.version) for found in registered if found.run_id in open_runs}
    return versions - {champion_version(client, name)}


def note_model(context: Context) -> None:
    if "train" in context.workspace.manifest.latest:
        _HAD_A_MODEL.add(context.project.workspace)


def _close_killed_runs(context: Context, client: "MlflowClient", experiment: str) -> list[str]:
    """A workspace has one writer, so a run that is open before it starts work was killed."""
    runs = client.search_runs([experiment], _LEFT_OPEN)
    context.workspace.require_lock()
    for run in runs:
        client.set_terminated(run.info.run_id, "KILLED")
    return [
        f"an earlier run was killed; its MLflow run '{run.info.run_name}' is now marked so"
        for run in runs
        if "mlflow.parentRunId" not in run.data.tags
    ]


def _write_off_lost_models(client: "MlflowClient", name: str, trained: Entry) -> list[str]:
    """Makes way for a new model if the champion or the last one is gone, and says which."""
    version, lost = trained.facts["version"], []
    is_lost = model_run(client, name, version) != trained.facts["run_id"]
    if is_lost:
        lost.append(version)
        _use_up_numbers(client, name, version)
    champion = champion_version(client, name)
    if champion and (is_lost or champion != version) and not model_run(client, name, champion):
        lost.append(champion)
        client.delete_registered_model_alias(name, CHAMPION)
    return [
        f"model version {number} is missing from MLflow's store (mlflow.db and mlartifacts, or "
        "`tracking`), so a model is trained again"
        for number in lost[:1]
    ]


def _use_up_numbers(client: "MlflowClient", name: str, last: int) -> None:
    """Stored scores name their model by number, which MLflow would give out again from 1."""
    if is_databricks(
        client.tracking_uri
    ):  # Unity Catalog makes no version without a model's files.
        return
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    known = [int(found.version) for found in client.search_model_versions(f"name = '{name}'")]
    for _ in range(max(known, default=0), last):
        client.delete_model_version(name, client.create_model_version(name, "runs:/lost").version)
