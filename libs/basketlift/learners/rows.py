"""Examples in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from basketlift.inputs import Input, Task

Array = NDArray[Any]
Matrix = Any
"""A NumPy array or a SciPy CSR matrix."""
Rows = dict[str, Any]
"""By input: floats with NaN, a pandas Categorical, or a CSR matrix."""


def read_rows(table: pa.Table | pa.RecordBatch, inputs: Sequence[Input]) -> Rows:
    """Columns are found by name, so their order and any others do not matter."""
    return {
        each.column: _read(pa.chunked_array(table[each.column]).combine_chunks(), each)
        for each in inputs
    }


def _read(cells: pa.Array, column: Input) -> Any:
    if column.kind == "number":
        numbers = np.array(cells.cast(pa.float64(), safe=False), float)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if column.kind == "category":
        coded = pc.dictionary_encode(cells.cast(pa.string()))
        return pd.Categorical.from_codes(
            np.asarray(coded.indices.fill_null(-1)), coded.dictionary.to_pylist()
        )
    indices, values = pc.struct_field(cells, "indices"), pc.struct_field(cells, "values")
    offsets = np.append(0, np.cumsum(pc.list_value_length(indices).fill_null(0)))
    content = (
        np.array(values.flatten(), np.float32),
        np.array(indices.flatten(), np.int32),
        offsets,
    )
    return sparse.csr_matrix(content, shape=(len(cells), column.width))


def take(rows: Rows, positions: Array) -> Rows:
    return {column: values[positions] for column, values in rows.items()}


@dataclass(frozen=True)
class Labelled:
    """Examples with outcomes. Many classes are numbered from 0."""

    inputs: tuple[Input, ...]
    rows: Rows
    labels: Array
    units: Array
    """A hash of the entity and the seed, from which all random choices of rows are made."""
    task: Task
    classes: int = 2
    kept: Array | None = None
    """For each class, the share of its examples that these are; all if None."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: Array) -> "Labelled":
        return replace(
            self,
            rows=take(self.rows, positions),
            labels=self.labels[positions],
            units=self.units[positions],
        )

    @property
    def targets(self) -> Array:
        """One column or, for many classes, a flag for each."""
        labels = self.labels[:, None]
        return labels == np.arange(self.classes) if self.task == "classes" else labels

    @property
    def weights(self) -> Array:
        """How many examples each stands for."""
        return np.ones(len(self)) if self.kept is None else 1 / self.kept[self.labels]


def chance(units: Array, salt: int) -> Array:
    """A number from 0 to 1 for each unit, unrelated to that for another salt (SplitMix64)."""
    mixed = units.astype(np.uint64) + np.uint64((0x9E3779B97F4A7C15 * (salt + 1)) % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed ^ (mixed >> np.uint64(31))) / 2.0**64)


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
