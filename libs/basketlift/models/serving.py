"""The face that a saved model shows to MLflow's `pyfunc`."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from mlflow.exceptions import MlflowException

from basketlift.models.inputs import Input
from basketlift.models.preparation.categories import Levels
from basketlift.models.rows import Array, read_rows
from basketlift.models.saved import SavedModel
from basketlift.models.scores import score_columns

REQUIREMENTS = ("numba", "numpy", "pandas", "pyarrow", "pydantic", "scipy")
_SPARSE = pa.struct({"indices": pa.list_(pa.int32()), "values": pa.list_(pa.float32())})


@dataclass(frozen=True)
class Served:
    saved: SavedModel

    def predict(self, examples: pd.DataFrame, params: object = None) -> pd.DataFrame:
        """Scores rows that have the input columns of `results/examples`."""
        inputs = self.saved.inputs
        levels = self._known_levels()
        cells = {
            each.column: _cells(examples[each.column], each, levels.get(each.column, set()))
            for each in inputs
        }
        scores = self.saved.model.predict(read_rows(pa.table(cells), inputs))
        columns = score_columns(scores, self.saved.classes, self.saved.arms)
        return pa.table(columns).to_pandas().set_axis(examples.index)

    def input_example(self) -> pd.DataFrame:
        """One row that is nobody's: each input has its typical value."""
        typical = self.saved.model.members[0].preparer.typical.values
        row = {
            each.column: _example_cell(typical.get(each.column), each) for each in self.saved.inputs
        }
        return pd.DataFrame([row])

    def _known_levels(self) -> dict[str, set[str]]:
        known: dict[str, set[str]] = {}
        for member in self.saved.model.members:
            for encoder in member.preparer.encoders:
                if isinstance(encoder, Levels):
                    known.setdefault(encoder.column, set()).update(encoder.levels)
        return known


def _example_cell(typical: object, source: Input) -> object:
    if source.kind == "sparse":
        return {"indices": [0], "values": [1.0]}
    if typical is None:
        return 0.0 if source.kind == "number" else "unknown"
    return typical


def _cells(values: pd.Series, source: Input, levels: set[str]) -> pa.Array:
    if source.kind == "number":
        return pa.array(values, from_pandas=True)
    if source.kind == "category":
        return pa.array([_level(value, levels) for value in values], pa.string())
    return pa.array([_sparse_cell(value, source) for value in values], _SPARSE)


def _level(value: object, levels: set[str]) -> str | None:
    """JSON and CSV writers spell the level 7 as 7, "7" or 7.0, and true as True."""
    if pd.isna(value) or value == "":
        return None
    text = str(value)
    if text in ("True", "TRUE", "False", "FALSE"):
        respelt = text.lower()
    else:
        respelt = text.removesuffix(".0") if text.endswith(".0") else f"{text}.0"
    return respelt if text not in levels and respelt in levels else text


def _sparse_cell(cell: Any, source: Input) -> dict[str, Array] | None:
    """In CSV it is text: JSON, or a dict of lists as Python prints it."""
    if pd.isna(cell) is True:
        return None
    try:
        content = ast.literal_eval(cell) if isinstance(cell, str) else cell
        indices, values = (np.array(content[part], np.float64) for part in ("indices", "values"))
        is_whole = indices.ndim == 1 and indices.shape == values.shape
        in_range = (indices >= 0) & (indices < source.width) & (indices % 1 == 0)
        if is_whole and in_range.all() and np.isfinite(values).all():
            return {"indices": indices.astype(np.int32), "values": values.astype(np.float32)}
    except (ValueError, SyntaxError, TypeError, LookupError):
        pass
    # MLflow's server tells its caller the message of no other kind of error.
    raise MlflowException.invalid_parameter_value(
        f"Input {source.column} cannot be read from {str(cell)[:80]!r}. "
        'Give it as {"indices": [0, 3], "values": [1.0, 2.5]}, with one value for each index, '
        f"and indices below {source.width}."
    )


def _load_pyfunc(folder: str) -> Served:
    return Served(SavedModel.read(Path(folder)))
