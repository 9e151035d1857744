"""A model as it is stored, and the face that it shows to MLflow's `pyfunc`."""

import json
import pickle
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

import basketlift
from basketlift.errors import ProjectError
from basketlift.learners.model import Model
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, InputRows, read_rows

FORMAT = 1
REQUIREMENTS = ("numpy", "scipy", "pandas", "pyarrow", "pydantic", "scikit-learn", "lightgbm")


@dataclass(frozen=True)
class Saved:
    """`card` is plain JSON: the feature plan, the training snapshot, and monitoring data."""

    model: Model
    card: dict[str, Any]

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        heading = {"format": FORMAT, "basketlift": basketlift.__version__}
        (folder / "card.json").write_text(json.dumps(heading | self.card), encoding="utf-8")
        (folder / "model.pickle").write_bytes(pickle.dumps(self.model, protocol=5))

    @classmethod
    def read(cls, folder: Path) -> "Saved":
        card = json.loads((folder / "card.json").read_text(encoding="utf-8"))
        if card["format"] > FORMAT:
            raise ProjectError(
                f"This model was saved by basketlift {card['basketlift']}, in a newer format.",
                "Upgrade basketlift.",
            )
        return cls(pickle.loads((folder / "model.pickle").read_bytes()), card)

    def knows_later_than(self, day: date) -> bool:
        return bool(self.card["as_of"]) and date.fromisoformat(self.card["as_of"]) > day

    def predict(self, examples: pd.DataFrame, params: object = None) -> pd.DataFrame:
        """Scores rows that have the input columns of `results/examples`."""
        plan = self.card["plan"]
        inputs = [Input(**each) for group in plan["groups"].values() for each in group["inputs"]]
        table = pa.table(
            {each.column: pa.array(examples[each.column], from_pandas=True) for each in inputs}
        )
        scores = self.model.predict(read_rows(table, inputs))
        return (
            pa.table(score_columns(scores, tuple(plan["classes"])))
            .to_pandas()
            .set_axis(examples.index)
        )


def score_columns(scores: Array, classes: tuple[str, ...]) -> dict[str, pa.Array]:
    """For many classes, `score` is the probability of the `predicted` one."""
    if not classes:
        return {"score": pa.array(scores, pa.float64())}
    offsets = np.arange(len(scores) + 1) * len(classes)
    return {
        "score": pa.array(scores.max(1)),
        "predicted": pa.array(classes).take(scores.argmax(1)),
        "probabilities": pa.ListArray.from_arrays(offsets, scores.ravel()),
    }


def watched(model: Model, rows: InputRows) -> dict[str, Any]:
    """The values whose drift is measured: the score, each input, and each sparse group's size."""
    scores = model.predict(rows)
    sizes = {
        name: np.diff(v.indptr).astype(float) for name, v in rows.items() if sparse.issparse(v)
    }
    return {"score": scores.max(1) if scores.ndim == 2 else scores} | rows | sizes


def _load_pyfunc(folder: str) -> Saved:
    return Saved.read(Path(folder))
