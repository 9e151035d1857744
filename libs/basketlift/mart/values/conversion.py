"""Cells to typed values, once it is settled how each column is to be read."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.values import dates, numbers
from basketlift.mart.values.cleaning import (
    NO_TEXT,
    blank_out,
    clean,
    distinct,
    matches,
    without_missing_words,
)
from basketlift.project.tables import Column

ARROW_TYPES = {
    "string": pa.string(),
    "category": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "decimal": numbers.DECIMAL,
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": dates.INSTANT,
}
TEXT_TYPES = ("string", "category")

_FROM_PLAIN = {
    "integer": numbers.to_integers,
    "number": numbers.to_numbers,
    "decimal": numbers.to_decimals,
}


@dataclass(frozen=True)
class Reading:
    """How the text of one column of one file becomes values."""

    type: str
    format: str = ""
    column: Column = field(default_factory=Column)
    timezone: str = "UTC"
    na_is_missing: bool = True
    is_identifier: bool = False

    def expectation(self) -> str:
        """What a value has to be, in the words of a reject's reason."""
        if self.type in ("date", "timestamp"):
            return f"a {self.type} like {self.format}"
        return {"integer": "a whole number", "boolean": "true or false"}.get(self.type, "a number")


def convert(
    cells: dict[str, pa.Array], readings: dict[str, Reading], rows: int
) -> tuple[dict[str, pa.Array], pa.Array]:
    """The typed columns, and for each row the first cell that could not be read, in words."""
    typed, faults = {}, pa.nulls(rows, pa.string())
    for name, reading in readings.items():
        if name not in cells:
            typed[name] = pa.nulls(rows, ARROW_TYPES[reading.type])
            continue
        texts, positions = distinct(cells[name])
        texts = clean(texts, reading.column)
        values = _values(texts, reading)
        typed[name] = values.take(positions)
        if reading.type in TEXT_TYPES or values.null_count == texts.null_count:
            continue
        unread = blank_out(without_missing_words(texts), values.is_valid())
        if unread.null_count < len(unread):
            shown = pc.utf8_slice_codeunits(unread, 0, 80)
            words = [f"{name}: '", shown, f"' is not {reading.expectation()}"]
            faults = pc.coalesce(faults, pc.binary_join_element_wise(*words, "").take(positions))
    return typed, faults


def _values(texts: pa.Array, reading: Reading) -> pa.Array:
    if reading.type in _FROM_PLAIN:
        return _FROM_PLAIN[reading.type](numbers.plain_numbers(texts, reading.format))
    if reading.type == "date":
        return dates.to_dates(texts, reading.format)
    if reading.type == "timestamp":
        return dates.to_instants(texts, reading.format, reading.timezone)
    if reading.type == "boolean":
        truth = matches(texts, r"(?i)true|t|yes|y|1(?:\.0)?")
        return pc.if_else(pc.or_(truth, matches(texts, r"(?i)false|f|no|n|0(?:\.0)?")), truth, None)
    if reading.na_is_missing:
        texts = pc.if_else(pc.equal(texts, "NA"), NO_TEXT, texts)
    if reading.is_identifier:
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    return texts
