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

_ARROW_TYPES = {
    "string": pa.string(),
    "category": pa.string(),
    "binary": pa.binary(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": dates.INSTANT,
}
TEXT_TYPES = ("string", "category")


@dataclass(frozen=True)
class Reading:
    """How the text of one column of one file becomes values."""

    type: str
    format: str = ""
    column: Column = field(default_factory=Column)
    timezone: str = "UTC"
    na_is_missing: bool = True
    is_identifier: bool = False
    is_typed: bool = False
    """Whether the source has types of its own, so that its words mean what they say."""
    scales_percent: bool = True
    digits: tuple[int, int] = (0, 0)
    last_year: int = 2049
    """The latest year that two digits can stand for."""

    @property
    def arrow(self) -> pa.DataType:
        if self.type == "decimal":
            return numbers.decimal_type(*self.digits)
        return _ARROW_TYPES[self.type]

    @property
    def is_dated(self) -> bool:
        return self.type in ("date", "timestamp")

    def expectation(self) -> str:
        """What a value has to be, in the words of a reject's reason."""
        if self.is_dated:
            return f"a {self.type} like {self.format}"
        if self.type == "decimal":
            places = self.arrow.scale
            return f"a number of up to {self.arrow.precision - places} digits and {places} places"
        return {"integer": "a whole number", "boolean": "true or false"}.get(self.type, "a number")


def convert(
    cells: dict[str, pa.Array], readings: dict[str, Reading], rows: int
) -> tuple[dict[str, pa.Array], pa.Array]:
    """The typed columns, and for each row the first cell that could not be read, in words."""
    typed, faults = {}, pa.nulls(rows, pa.string())
    for name, reading in readings.items():
        if name not in cells:
            typed[name] = pa.nulls(rows, reading.arrow)
            continue
        if reading.type == "binary":
            typed[name] = cells[name].cast(pa.binary())
            continue
        texts, positions = distinct(cells[name])
        is_verbatim = reading.is_typed and reading.type in TEXT_TYPES
        texts = clean(texts, reading.column, is_typed=is_verbatim)
        texts = dates.without_placeholders(texts) if reading.is_dated else texts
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
    if reading.type in ("integer", "number", "decimal"):
        scale_percent = reading.scales_percent and reading.type != "integer"
        plain = numbers.plain_numbers(texts, reading.format, scale_percent=scale_percent)
        if reading.type == "decimal":
            return numbers.to_decimals(plain, reading.arrow)
        return numbers.to_numbers(plain) if reading.type == "number" else numbers.to_integers(plain)
    if reading.is_dated:
        clock, offset = dates.read_clock(texts, reading.format, reading.last_year)
        if reading.column.type == "date":
            return dates.to_local_days(clock, offset, reading.timezone)
        if reading.type == "date":
            return dates.to_dates(clock)
        return dates.to_instants(clock, offset, reading.timezone)
    if reading.type == "boolean":
        truth = matches(texts, r"(?i)true|t|yes|y|1(?:\.0)?")
        return pc.if_else(pc.or_(truth, matches(texts, r"(?i)false|f|no|n|0(?:\.0)?")), truth, None)
    if reading.is_typed:
        return texts
    if reading.na_is_missing:
        texts = pc.if_else(pc.equal(texts, "NA"), NO_TEXT, texts)
    if reading.is_identifier:
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    return texts
