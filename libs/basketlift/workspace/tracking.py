"""The project's MLflow store."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from basketlift.engine.storage import is_local
from basketlift.errors import ProjectError, ServiceFailure, redact
from basketlift.project.model import Project
from basketlift.workspace import databricks, sqlite_store
from basketlift.workspace.databricks import is_databricks

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION, PREVIOUS = "champion", "previous"
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND", "INVALID_PARAMETER_VALUE")
_OPENS_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}


def tracking_uri(project: Project) -> str:
    if uri := project.tracking or os.environ.get("MLFLOW_TRACKING_URI"):
        return uri
    if not is_local(project.workspace):
        raise ProjectError(
            "A workspace that is not local cannot hold MLflow's database.",
            "Set `tracking` or MLFLOW_TRACKING_URI to a server.",
        )
    return _own_store(project)


def _own_store(project: Project) -> str:
    return f"sqlite:///{project.workspace}/mlflow.db"


@contextmanager
def tracking(project: Project) -> Iterator[tuple["MlflowClient", str]]:
    """A client, and the id of the project's experiment."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import DatabaseError

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    uri = tracking_uri(project)
    try:
        if uri == _own_store(project):
            sqlite_store.make_ready(Path(project.workspace, "mlflow.db"))
        registry = databricks.registry_uri(uri, project.name) if is_databricks(uri) else uri
        client = MlflowClient(uri, registry)
        yield client, _experiment(client, project, uri)
    except (MlflowException, DatabaseError) as error:
        raise _unusable(uri, error) from None


def model_run(client: "MlflowClient", name: str, version: int) -> str | None:
    """The run that holds a model's files, unless the version or they are gone."""
    from mlflow.exceptions import MlflowException

    try:
        run_id = str(client.get_model_version(name, str(version)).run_id)
        return run_id if client.list_artifacts(run_id, "model") else None
    except MlflowException as error:
        if error.error_code not in _ABSENT:
            raise
        return None


def champion_version(client: "MlflowClient", name: str, alias: str = CHAMPION) -> int | None:
    from mlflow.exceptions import MlflowException

    try:
        return int(client.get_model_version_by_alias(name, alias).version)
    except MlflowException as error:
        if error.error_code not in _ABSENT:
            raise
        return None


def _is_server(uri: str) -> bool:
    return uri.startswith(("http", "databricks"))


def _unusable(uri: str, error: Exception) -> ServiceFailure:
    first_line = str(error).partition("\n")[0]
    cause = redact(f"MLflow at {uri} cannot be used: {first_line[:300].rstrip('.')}.")
    if "out-of-date database schema" in first_line:
        return ServiceFailure(
            cause, "Back that database up, and migrate it: `mlflow db upgrade URI`."
        )
    if uri.startswith("sqlite"):
        return ServiceFailure(cause, "Restore that file, or delete it: the next run trains again.")
    return ServiceFailure(
        cause, "Check `tracking`, and that the server is running. Then run again."
    )


def _experiment(client: "MlflowClient", project: Project, uri: str) -> str:
    """A server keeps artifacts itself. With a bare database they go into the workspace."""
    folder = f"{project.workspace}/mlartifacts"
    artifacts = None
    if not _is_server(uri):
        artifacts = Path(folder).as_uri() if is_local(folder) else folder
    name = databricks.experiment_path(uri, project.name) if is_databricks(uri) else project.name
    found = client.get_experiment_by_name(name)
    if found is None:
        return str(client.create_experiment(name, artifacts, _OPENS_ON_RUNS))
    if found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    database = f"{project.workspace}/mlflow.db"
    if artifacts and uri == f"sqlite:///{database}" and found.artifact_location != artifacts:
        sqlite_store.follow_move(database, found.artifact_location, artifacts)
    return str(found.experiment_id)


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
