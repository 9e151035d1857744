"""Columns that arrive with a type of their own, from Parquet, a database or a statistical file."""

import json
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.text.header import unique_names
from basketlift.mart.text.layout import Cells
from basketlift.mart.values.dates import INSTANT, within_calendar
from basketlift.mart.values.numbers import DECIMAL

_KINDS = {
    "integer": pa.types.is_integer,
    "number": pa.types.is_floating,
    "decimal": pa.types.is_decimal,
    "boolean": pa.types.is_boolean,
    "date": pa.types.is_date,
    "timestamp": pa.types.is_timestamp,
    "string": pa.types.is_string,
    "binary": pa.types.is_binary,
}
_LARGEST_EXACT = 2**53
_LONGEST_ID = 64


def kind_of(cells: pa.Array) -> str:
    return next((kind for kind, fits in _KINDS.items() if fits(cells.type)), "other")


def typed_cells(batch: pa.RecordBatch, in_utc: Collection[str] = ()) -> Cells:
    """The batch under stored names. Times `in_utc` are instants though they name no zone."""
    names = unique_names(batch.schema.names)
    columns = {
        name: cells.cast(INSTANT) if given in in_utc else _simplified(cells)
        for name, given, cells in zip(names, batch.schema.names, batch.columns, strict=True)
        if not given.startswith("__index_level_") and given not in ("_file", "_row")
    }
    nothing = pa.nulls(len(batch), pa.string())
    return Cells(columns, nothing, nothing, typed=frozenset(columns), source=batch)


def are_whole(cells: pa.Array) -> bool:
    exact = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), float(_LARGEST_EXACT)))
    return pc.all(exact).as_py() is not False


def are_text(cells: pa.Array) -> bool:
    """Whether bytes are ids, or text that an old writer did not mark, rather than photos."""
    try:
        cells.filter(pc.greater(pc.binary_length(cells), _LONGEST_ID)).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True


def as_text(cells: pa.Array) -> pa.Array:
    """Values as a text file would hold them."""
    if kind_of(cells) == "number" and are_whole(cells):
        cells = cells.cast(pa.int64())
    if kind_of(cells) == "binary":
        return pa.array(map(_written_out, cells.to_pylist()), pa.string())
    return cells.cast(pa.string())


def labelled(codes: pa.Array, labels: dict[str, str]) -> pa.Array:
    """The label of each code, or null."""
    positions = pc.index_in(codes, pa.array(list(labels), pa.string()))
    return pa.array(list(labels.values()), pa.string()).take(positions)


def as_stored(cells: pa.Array, stored: pa.DataType, timezone: str) -> pa.Array:
    """Values in the mart's type for their kind. A time without a zone is local time."""
    if kind_of(cells) != "timestamp":
        return cells.cast(stored, safe=False)
    if cells.type.tz is None:
        cells = pc.assume_timezone(cells, timezone, ambiguous="earliest", nonexistent="latest")
    return within_calendar(cells.cast(stored, safe=False))


def _simplified(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if isinstance(cells, pa.ExtensionArray):
        cells = _unwrapped(cells)
    if cells.type in (pa.float16(), pa.float32()):  # So that 0.1 stays 0.1.
        cells = cells.cast(pa.string()).cast(pa.float64())
    if kind_of(cells) == "number":
        return pc.if_else(pc.is_nan(cells), None, cells)
    if kind_of(cells) == "decimal":
        try:
            return cells.cast(DECIMAL)
        except pa.ArrowInvalid:
            return cells  # The first pass measures how much room its digits need.
    if pa.types.is_nested(cells.type):
        return pa.array(map(_written_out, cells.to_pylist()), pa.string())
    if "binary" in str(cells.type):
        return cells.cast(pa.binary())
    return (
        cells.cast(pa.string()) if kind_of(cells) == "other" or cells.type == pa.uint64() else cells
    )


def _unwrapped(cells: pa.ExtensionArray) -> pa.Array:
    if cells.type == pa.uuid():
        return pa.array([value and str(value) for value in cells.to_pylist()], pa.string())
    return cells.storage


def _written_out(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else json.dumps(value, default=str, ensure_ascii=False)
