"""Models in MLflow's registry."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

import basketlift
from basketlift.learners import saved
from basketlift.learners.saved import Saved

CHAMPION = "champion"
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


def register(client: MlflowClient, name: str, run_id: str, model: Saved) -> int:
    """Stores the model with the run, together with the code that reads it. Returns its version."""
    from mlflow import pyfunc

    with tempfile.TemporaryDirectory() as folder:
        model.write(Path(folder, "saved"))
        code = shutil.copytree(
            Path(basketlift.__file__).parent,
            Path(folder, "basketlift"),
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        pyfunc.save_model(
            f"{folder}/model",
            loader_module=saved.__name__,
            data_path=f"{folder}/saved",
            code_paths=[str(code)],
            pip_requirements=[
                f"{package}=={version(package)}" for package in ("mlflow", *saved.REQUIREMENTS)
            ],
        )
        client.log_artifacts(run_id, f"{folder}/model", "model")
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    return int(client.create_model_version(name, source, run_id).version)


def champion_version(client: MlflowClient, name: str) -> int | None:
    try:
        return int(client.get_model_version_by_alias(name, CHAMPION).version)
    except MlflowException as error:
        if error.error_code not in _ABSENT:
            raise
        return None


def load(client: MlflowClient, name: str, number: int) -> Saved:
    run_id = str(client.get_model_version(name, str(number)).run_id)
    with tempfile.TemporaryDirectory() as folder:
        return Saved.read(Path(client.download_artifacts(run_id, "model/data/saved", folder)))
