"""The project's MLflow store."""

import logging
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from basketlift.engine.storage import is_local
from basketlift.errors import ProjectError, ServiceFailure, redact
from basketlift.project.model import Project

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION, PREVIOUS = "champion", "previous"
ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
_OPENS_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}
_ARTIFACT_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def tracking_uri(project: Project) -> str:
    if uri := project.tracking or os.environ.get("MLFLOW_TRACKING_URI"):
        return uri
    if not is_local(project.workspace):
        raise ProjectError(
            "A workspace that is not local cannot hold MLflow's database.",
            "Set `tracking` or MLFLOW_TRACKING_URI to a server.",
        )
    return f"sqlite:///{project.workspace}/mlflow.db"


@contextmanager
def tracking(project: Project) -> Iterator[tuple["MlflowClient", str]]:
    """A client, and the id of the project's experiment."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    uri = tracking_uri(project)
    try:
        client = MlflowClient(uri, uri)
        yield client, _experiment(client, project, uri)
    except MlflowException as error:
        raise _unusable(uri, error) from None


def champion_version(client: "MlflowClient", name: str, alias: str = CHAMPION) -> int | None:
    from mlflow.exceptions import MlflowException

    try:
        return int(client.get_model_version_by_alias(name, alias).version)
    except MlflowException as error:
        if error.error_code not in ABSENT:
            raise
        return None


def _is_server(uri: str) -> bool:
    return uri.startswith(("http", "databricks"))


def _unusable(uri: str, error: Exception) -> ServiceFailure:
    cause = redact(f"MLflow at {uri} cannot be used: {str(error)[:300]}")
    return ServiceFailure(
        cause, "Check `tracking`, and that the server is running. Then run again."
    )


def _experiment(client: "MlflowClient", project: Project, uri: str) -> str:
    """A server keeps artifacts itself. With a bare database they go into the workspace."""
    folder = f"{project.workspace}/mlartifacts"
    artifacts = None
    if not _is_server(uri):
        artifacts = Path(folder).as_uri() if is_local(folder) else folder
    found = client.get_experiment_by_name(project.name)
    if found is None:
        return str(client.create_experiment(project.name, artifacts, _OPENS_ON_RUNS))
    if found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    database = f"{project.workspace}/mlflow.db"
    if artifacts and uri == f"sqlite:///{database}" and found.artifact_location != artifacts:
        _follow_move(database, found.artifact_location, artifacts)
    return str(found.experiment_id)


def _follow_move(database: str, old: str, new: str) -> None:
    """MLflow stores absolute locations and has no call to change them, yet workspaces get moved."""
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, columns in _ARTIFACT_COLUMNS.items():
            for column in columns:
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new)
                )


def serve_ui(project: Project, port: int) -> None:
    """Runs until interrupted."""
    uri = tracking_uri(project)
    if _is_server(uri):
        raise ProjectError(
            redact(f"This project logs to the server at {uri}."), "Open that in a browser."
        )
    if not Path(project.workspace).exists():
        raise ProjectError("Nothing has been logged yet.", "Use `basketlift run` first.")
    with tracking(project) as (_, experiment):
        print(
            f"MLflow is starting at http://127.0.0.1:{port}/#/experiments/{experiment}/runs",
            flush=True,
        )
    # The address may hold a password, so it travels in the environment.
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    command = [sys.executable, "-m", "mlflow", "server", "--no-serve-artifacts"]
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, command + options, environment)
