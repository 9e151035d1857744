"""A saved model in the wrapping that MLflow loads and serves."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from mlflow import pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, Schema

import basketlift
from basketlift.models import serving
from basketlift.models.saved import SavedModel

# CSV can hold a sparse input only as text, which MLflow would refuse for an object.
_INPUT_TYPES = {"number": DataType.double, "category": DataType.string, "sparse": AnyType()}


def write_pyfunc(saved: SavedModel, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as parts:
        saved.write(Path(parts, "saved"))
        pyfunc.save_model(
            str(folder),
            loader_module=serving.__name__,
            data_path=f"{parts}/saved",
            code_paths=[str(_spare_code(Path(parts, "basketlift")))],
            signature=_signature(saved),
            input_example=serving.Served(saved).input_example(),
            pip_requirements=[
                f"{package}=={version(package)}" for package in ("mlflow", *serving.REQUIREMENTS)
            ],
        )


def _signature(saved: SavedModel) -> ModelSignature:
    inputs = [ColSpec(_INPUT_TYPES[each.kind], each.column) for each in saved.inputs]
    outputs = [ColSpec(DataType.double, "score")]
    if saved.classes or saved.arms:
        best, each = ("action", "gains") if saved.arms else ("predicted", "probabilities")
        outputs += [ColSpec(DataType.string, best), ColSpec(Array(DataType.double), each)]
    return ModelSignature(Schema(inputs), Schema(outputs))


def _spare_code(folder: Path) -> Path:
    """The scoring code, for where basketlift is not installed; no registry could supply it.

    MLflow puts it first on the path. Having no `__init__.py` it is only a namespace package, and
    Python prefers an installed basketlift.
    """
    source = Path(basketlift.__file__).parent
    for room in ("models", "project"):
        shutil.copytree(source / room, folder / room, ignore=shutil.ignore_patterns("__pycache__"))
    for module in ("errors.py", "words.py"):
        shutil.copyfile(source / module, folder / module)
    return folder
