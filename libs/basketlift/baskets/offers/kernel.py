"""Parts of the product of two sparse matrices, whose whole would not fit in memory.

With `strongest`, an entry of the product is the greatest of its terms and not their sum.
"""

import numpy as np
from scipy.sparse import csr_array

from basketlift.baskets.kernel.rows import Array
from basketlift.models.jit import in_place

NO_ITEM = -1

Parts = tuple[Array, Array, Array]


def best_columns(
    left: csr_array,
    right: csr_array,
    barred: csr_array,
    allowed: Array,
    count: int,
    strongest: bool = False,
) -> tuple[Array, Array]:
    """Each row's `count` greatest entries above 0, as their columns and their values.

    Only `allowed` columns count, less the row's own in `barred`.
    """
    columns = np.full((left.shape[0], count), NO_ITEM, np.int32)
    values = np.zeros(columns.shape, np.float32)
    width = right.shape[1]
    scratch = np.zeros(width, np.float32), np.full(width, -1), np.empty(width, np.int32)
    _best(_parts(left), _parts(right), _parts(barred), allowed, strongest, scratch, columns, values)
    return columns, values


def entries_at(
    left: csr_array, right: csr_array, columns: Array, strongest: bool = False
) -> tuple[Array, Array]:
    """The entries in each row's `columns`, and the row of `right` that adds most to each."""
    values, greatest = np.zeros((2, *columns.shape), np.float32)
    sources = np.full(columns.shape, NO_ITEM, np.int32)
    places = np.full(right.shape[1], -1, np.int32)
    _entries(_parts(left), _parts(right), columns, places, values, greatest, sources)
    return greatest if strongest else values, sources


def first_unowned(order: Array, owned: csr_array, count: int) -> Array:
    """For each row, the first `count` columns of `order` in which it has no entry."""
    columns = np.full((owned.shape[0], count), NO_ITEM, np.int32)
    _first_unowned(order, _parts(owned), np.full(owned.shape[1], -1), columns)
    return columns


def _parts(matrix: csr_array) -> Parts:
    """In one set of types, so that each loop is compiled once."""
    offsets, columns = np.asarray(matrix.indptr, np.int64), np.asarray(matrix.indices, np.int64)
    return offsets, columns, np.asarray(matrix.data, np.float32)


@in_place
def _best(
    left: Parts,
    right: Parts,
    barred: Parts,
    allowed: Array,
    strongest: bool,
    scratch: Parts,
    columns: Array,
    values: Array,
) -> None:
    left_offsets, left_columns, left_values = left
    right_offsets, right_columns, right_values = right
    barred_offsets, barred_columns, _ = barred
    totals, last_row, touched = scratch
    last = columns.shape[1] - 1
    for row in range(len(columns)):
        size = 0
        for at in range(left_offsets[row], left_offsets[row + 1]):
            source = left_columns[at]
            for link in range(right_offsets[source], right_offsets[source + 1]):
                column, term = right_columns[link], left_values[at] * right_values[link]
                if last_row[column] != row:
                    last_row[column], totals[column], touched[size] = row, 0, column
                    size += 1
                totals[column] = max(totals[column], term) if strongest else totals[column] + term
        for at in range(barred_offsets[row], barred_offsets[row + 1]):
            totals[barred_columns[at]] = 0
        for at in range(size):
            column, place = touched[at], last
            if totals[column] <= values[row, last] or not allowed[column]:
                continue
            while place > 0 and values[row, place - 1] < totals[column]:
                columns[row, place] = columns[row, place - 1]
                values[row, place] = values[row, place - 1]
                place -= 1
            columns[row, place], values[row, place] = column, totals[column]


@in_place
def _entries(
    left: Parts,
    right: Parts,
    columns: Array,
    places: Array,
    values: Array,
    greatest: Array,
    sources: Array,
) -> None:
    left_offsets, left_columns, left_values = left
    right_offsets, right_columns, right_values = right
    for row in range(len(columns)):
        for place in range(columns.shape[1]):
            if columns[row, place] != NO_ITEM:
                places[columns[row, place]] = place
        for at in range(left_offsets[row], left_offsets[row + 1]):
            source = left_columns[at]
            for link in range(right_offsets[source], right_offsets[source + 1]):
                place = places[right_columns[link]]
                if place < 0:
                    continue
                term = left_values[at] * right_values[link]
                values[row, place] += term
                if term > greatest[row, place]:
                    greatest[row, place], sources[row, place] = term, source
        for place in range(columns.shape[1]):
            if columns[row, place] != NO_ITEM:
                places[columns[row, place]] = -1


@in_place
def _first_unowned(order: Array, owned: Parts, owner: Array, columns: Array) -> None:
    offsets, owned_columns, _ = owned
    for row in range(len(columns)):
        for at in range(offsets[row], offsets[row + 1]):
            owner[owned_columns[at]] = row
        size = at = 0
        while size < columns.shape[1] and at < len(order):
            if owner[order[at]] != row:
                columns[row, size] = order[at]
                size += 1
            at += 1
