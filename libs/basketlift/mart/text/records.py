"""Text to records, and records to fields.

A record is one line, or several where a quoted field holds a line break. Records keep their line
ends, so they lie in one buffer just as in the file and can be handed on without a copy.
"""

import csv
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from basketlift.mart.values.cleaning import matches

SPACES = " "
_QUOTED = r'"(?:[^"]|"")*"'
_LINE_FEED, _RETURN = 10, 13


@dataclass(frozen=True)
class Records:
    """The complete records of a stretch of text."""

    complete: pa.Array
    unfinished: str = ""
    """A last record whose quoted field is still open."""
    runaway: str | None = None
    """A record in which a stray quote has swallowed the lines after it."""


def split_lines(text: str) -> pa.Array:
    """The lines of a text that ends in a line end, be they LF, CRLF, CR or a mixture."""
    data = text.encode()
    codes = np.frombuffer(data, np.uint8)
    ends = codes == _LINE_FEED
    if "\r" in text:
        ends |= (codes == _RETURN) & ~np.append(ends[1:], False)
    offsets = np.append(0, np.flatnonzero(ends) + 1).astype(np.int32)
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def split_records(text: str, separator: str) -> Records:
    """The records of delimited text that starts at the start of one."""
    lines = split_lines(text)
    if '"' not in text:
        return Records(lines)
    mark = re.escape(separator)
    field = rf'(?: *{_QUOTED}(?:[^{mark}"][^{mark}]*)?| *(?:[^{mark}" ][^{mark}]*)?)'
    open_ended = rf'(?:{field}{mark})* *"(?:[^"]|"")*'
    opening = np.flatnonzero(matches(lines, open_ended))
    if len(opening) == 0:
        return Records(lines)
    # A line inside a quoted field reads as it would with the opening quote put before it.
    continued = matches(pc.binary_join_element_wise('"', lines, ""), open_ended)
    starts, finished = _record_starts(opening, np.flatnonzero(pc.invert(continued)), len(lines))
    offsets = np.frombuffer(lines.buffers()[1], np.int32)[np.append(starts, finished)]
    records = pa.StringArray.from_buffers(len(starts), pa.py_buffer(offsets), lines.buffers()[2])
    several_lines = records.filter(np.diff(np.append(starts, finished)) > 1)
    tidy = rf"(?: *{_QUOTED} *|[^{mark}\r\n]*)"
    untidy = several_lines.filter(pc.invert(matches(several_lines, rf"{tidy}(?:{mark}{tidy})*\s*")))
    runaway = untidy[0].as_py() if len(untidy) else None
    return Records(records, "".join(lines[finished:].to_pylist()), runaway)


def _record_starts(opening: np.ndarray, closing: np.ndarray, lines: int) -> tuple[np.ndarray, int]:
    """The first line of each complete record, and how many lines these records cover."""
    is_start = np.ones(lines, bool)
    closers = np.append(closing, lines)[np.searchsorted(closing, opening, side="right")]
    for first, last in zip(opening.tolist(), closers.tolist(), strict=True):
        if not is_start[first]:
            continue
        if last == lines:
            return np.flatnonzero(is_start[:first]), first
        is_start[first + 1 : last + 1] = False
    return np.flatnonzero(is_start), lines


def fields_of(record: str, separator: str) -> list[str]:
    """The fields of one record, trimmed."""
    record = record.strip() if separator == SPACES else record
    if len(record) > csv.field_size_limit():
        csv.field_size_limit(len(record))
    [fields] = csv.reader([record], delimiter=separator, skipinitialspace=True)
    return [field.strip() for field in fields]


def split_fields(
    records: pa.Array, separator: str, width: int
) -> tuple[list[pa.Array], dict[int, list[str]]]:
    """A column for each field, and by position the fields of the records of another width.

    Such a record is null in every column.
    """
    uneven: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = fields_of(row.text, separator)
        return "skip"

    names = [str(position) for position in range(width)]
    data = _bytes_of(_without_padding(records, separator))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    columns = [column.combine_chunks() for column in table.columns]
    if uneven:
        is_uneven = np.isin(np.arange(len(records)), list(uneven))
        positions = pa.array(np.cumsum(~is_uneven) - 1, mask=is_uneven)
        columns = [column.take(positions) for column in columns]
    return columns, uneven


def _without_padding(records: pa.Array, separator: str) -> pa.Array:
    """Records without the spaces that would hide an opening quote or count as empty fields."""
    if separator == SPACES:
        records = pc.binary_join_element_wise(pc.utf8_trim_whitespace(records), "\n", "")
        return pc.replace_substring_regex(records, rf"({_QUOTED}|[^ ]+)( ?) *", r"\1\2")
    start = f"(^|{re.escape(separator)})"
    if pc.any(pc.match_substring_regex(records, f'{start} +"')).as_py():
        return pc.replace_substring_regex(records, f"{start} *({_QUOTED})", r"\1\2")
    return records


def _bytes_of(texts: pa.Array) -> pa.Buffer:
    offsets = np.frombuffer(texts.buffers()[1], np.int32)
    return texts.buffers()[2][offsets[texts.offset] : offsets[texts.offset + len(texts)]]
