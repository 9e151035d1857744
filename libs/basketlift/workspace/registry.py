"""Models in MLflow's registry."""

import tempfile
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from basketlift.errors import ProjectError
from basketlift.models.saved import SavedModel
from basketlift.workspace.pyfunc import write_pyfunc
from basketlift.workspace.tracking import CHAMPION, PREVIOUS, champion_version, model_run

_SAVED, _TESTED, _VALUE = "model/data/saved", "tested", "value"


def register(
    client: MlflowClient,
    name: str,
    run_id: str,
    model: SavedModel,
    tested: SavedModel,
    value: SavedModel | None = None,
) -> int:
    """Stores the model with the run, beside the one that was tested for it. Returns its version."""
    with tempfile.TemporaryDirectory() as folder:
        write_pyfunc(model, Path(folder, "model"))
        tested.write(Path(folder, _TESTED))
        if value:
            value.write(Path(folder, _VALUE))
        client.log_artifacts(run_id, folder)
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            raise
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    return int(client.create_model_version(name, source, run_id).version)


def set_champion(client: MlflowClient, name: str, number: int) -> None:
    """The champion until now becomes `previous`, so that one step undoes this."""
    before = champion_version(client, name)
    client.set_registered_model_alias(name, CHAMPION, str(number))
    if before not in (None, number):
        client.set_registered_model_alias(name, PREVIOUS, str(before))


def load(client: MlflowClient, name: str, number: int | None) -> tuple[int, SavedModel]:
    """A version and its model; by default the champion."""
    number = number or champion_version(client, name)
    if number is None:
        raise no_champion(name)
    return number, _read(client, _run_of(client, name, number), _SAVED)


def no_champion(name: str) -> ProjectError:
    return ProjectError(
        f"Model {name} has no champion.",
        "Use `basketlift train`, or `basketlift promote` with a version.",
    )


def load_tested(client: MlflowClient, name: str, number: int) -> SavedModel:
    """The model that a version's test figures come from. In format 1 that is the version itself."""
    run_id = _run_of(client, name, number)
    return _read(client, run_id, _TESTED if client.list_artifacts(run_id, _TESTED) else _SAVED)


def load_value(client: MlflowClient, name: str, number: int) -> SavedModel:
    """The model of what a response brings, of a version whose card says that it has one."""
    return _read(client, _run_of(client, name, number), _VALUE)


def _run_of(client: MlflowClient, name: str, number: int) -> str:
    if (run_id := model_run(client, name, number)) is None:
        raise ProjectError(
            f"Model {name} has no version {number}, or its files are gone.",
            "`basketlift ui` lists the versions, and `basketlift run` replaces a lost champion.",
        )
    return run_id


def _read(client: MlflowClient, run_id: str, artifact: str) -> SavedModel:
    with tempfile.TemporaryDirectory() as folder:
        return SavedModel.read(Path(client.download_artifacts(run_id, artifact, folder)))
