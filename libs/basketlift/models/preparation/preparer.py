"""All inputs' columns side by side, in the form that a predictor wants."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import sparse

from basketlift.models.arrays import Stored
from basketlift.models.preparation.categories import OneHot, TargetMeans
from basketlift.models.preparation.feature import Feature
from basketlift.models.preparation.numbers import Numbers, Ranges
from basketlift.models.preparation.reduction import Reduced
from basketlift.models.rows import InputRows, Matrix, dense, row_count, take

Encoder = Annotated[Numbers | Ranges | OneHot | TargetMeans | Reduced, Field(discriminator="step")]
_BLOCK_CELLS, _FEWEST_ROWS = 50_000_000, 1000


@dataclass(frozen=True)
class Typical:
    """What a row is compared with: medians and commonest levels, which are no one row's."""

    values: dict[str, float | str | None]
    cells: dict[str, Stored]
    """Of sparse inputs. NaN where it is not known."""


@dataclass(frozen=True)
class Preparer:
    encoders: list[Encoder]
    kept: Stored
    """The positions, among all the encoders' columns, of those that the predictor reads."""
    features: list[Feature]
    """What those are."""
    is_dense: bool
    typical: Typical

    @cached_property
    def columns_by_input(self) -> dict[str, list[int]]:
        """Positions in the finished matrix."""
        found: dict[str, list[int]] = {}
        for at, feature in enumerate(self.features):
            found.setdefault(feature.input, []).append(at)
        return found

    @cached_property
    def reduced(self) -> dict[str, Reduced]:
        """The steps of the sparse inputs."""
        return {each.column: each for each in self.encoders if isinstance(each, Reduced)}

    def transform(self, rows: InputRows) -> Matrix:
        return self.finished(side_by_side(encoder.transform(rows) for encoder in self.encoders))

    def in_blocks(self, rows: InputRows) -> Iterator[Matrix]:
        """The matrix, some rows at a time if all together would take too much memory."""
        unreduced = sum(feature.input not in self.reduced for feature in self.features)
        width = max(len(self.encoders), len(self.kept) if self.is_dense else unreduced)
        count, size = row_count(rows), max(_BLOCK_CELLS // width, _FEWEST_ROWS)
        if count <= size:
            yield self.transform(rows)
            return
        for start in range(0, count, size):
            yield self.transform(take(rows, slice(start, start + size)))

    def finished(self, matrix: Matrix) -> Matrix:
        matrix = matrix[:, self.kept] if len(self.kept) < matrix.shape[1] else matrix
        return np.ascontiguousarray(dense(matrix)) if self.is_dense else matrix


def side_by_side(blocks: Iterable[Matrix]) -> Matrix:
    """In single precision; sparse if any block is."""
    parts: list[Matrix] = []
    for is_sparse, run in groupby(blocks, sparse.issparse):
        if is_sparse:
            parts += run
        else:  # Column after column, as the blocks arrive and as they are searched for copies.
            parts.append(np.vstack([block.T for block in run], dtype=np.float32).T)
    if not any(map(sparse.issparse, parts)):
        return parts[0]
    return sparse.hstack([sparse.csr_matrix(part, dtype=np.float32) for part in parts], "csr")
