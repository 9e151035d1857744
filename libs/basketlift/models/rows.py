"""The inputs of examples, in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from basketlift.models.inputs import Input

Array = NDArray[Any]
Matrix = Any
"""A NumPy array or a SciPy CSR matrix."""
Values = Any
"""Those of one input: floats with NaN, a pandas Categorical, or a CSR matrix."""
InputRows = dict[str, Values]


def read_rows(table: pa.Table | pa.RecordBatch, inputs: Sequence[Input]) -> InputRows:
    """Columns are found by name, so their order and any others do not matter."""
    return {
        each.column: _read(pa.chunked_array(table[each.column]).combine_chunks(), each)
        for each in inputs
    }


def _read(cells: pa.Array, column: Input) -> Values:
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


def take(rows: InputRows, positions: Array | slice) -> InputRows:
    return {column: values[positions] for column, values in rows.items()}


def row_count(rows: InputRows) -> int:
    return int(next(iter(rows.values())).shape[0])


def uniform_hash(units: Array, salt: int) -> Array:
    """A number from 0 to 1 for each unit, unrelated to that for another salt (SplitMix64)."""
    mixed = units.astype(np.uint64) + np.uint64((0x9E3779B97F4A7C15 * (salt + 1)) % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed ^ (mixed >> np.uint64(31))) / 2.0**64)


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def signed_log(values: Array) -> Array:
    return np.asarray(np.sign(values) * np.log1p(np.abs(values)))
