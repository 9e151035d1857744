"""What stands in for a missing value. It depends on the row alone, never on its batch."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from basketlift.models.forms.trees import Trees
from basketlift.models.rows import Array, InputRows, uniform_hash


@dataclass(frozen=True)
class Constant:
    value: float | str | None
    method: Literal["constant"] = "constant"

    def stand_ins(self, column: str, rows: InputRows, gaps: Array) -> float | str | None:
        return self.value


@dataclass(frozen=True)
class Drawn:
    """One of the `pool`, by a hash of the row's `others`."""

    pool: list[float] | list[str]
    others: list[str]
    method: Literal["draw"] = "draw"

    def stand_ins(self, column: str, rows: InputRows, gaps: Array) -> Array:
        others = {name: rows[name][gaps] for name in self.others} | {"": np.zeros(gaps.sum())}
        hashes = pd.util.hash_pandas_object(pd.DataFrame(others), index=False).to_numpy()
        lots = uniform_hash(hashes, sum(column.encode())) * len(self.pool)
        return np.array(self.pool, object)[lots.astype(int) % len(self.pool)]


@dataclass(frozen=True)
class Predicted:
    """What trees make of the row's `numbers`: a number or, in single precision, one of `levels`."""

    trees: Trees
    numbers: list[str]
    levels: list[str] | None = None
    method: Literal["model"] = "model"

    def stand_ins(self, column: str, rows: InputRows, gaps: Array) -> Array:
        x = np.column_stack([rows[name][gaps] for name in self.numbers])
        if self.levels is None:
            return self.trees.predict(x)
        shares = self.trees.nodes.totals(x.astype(np.float32))
        return np.array(self.levels, object)[shares.argmax(1)]


Imputer = Annotated[Constant | Drawn | Predicted, Field(discriminator="method")]


def filled(column: str, rows: InputRows, imputer: Imputer) -> Array:
    values, gaps = np.array(rows[column]), pd.isna(rows[column])
    if gaps.any():
        values = values.astype(object) if isinstance(rows[column], pd.Categorical) else values
        values[gaps] = imputer.stand_ins(column, rows, gaps)
    return values
