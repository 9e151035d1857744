"""Rows as one CSV, Parquet or xlsx file, in which text stays text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from basketlift.errors import DataRefused, ProjectError
from basketlift.project.model import Project

SHEET_ROWS, CELL_CHARACTERS = 1_048_575, 32_767
_EXACT_DIGITS = 15
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# These start like formulas, but can call nothing: a number, a dash, and a phone number.
_HARMLESS = re.compile(
    r" *[+-]?[$€£]?[\d.,]+(?:[eE][+-]?\d+| ?[%€])? *|-+"
    r"|\+[\d(][\d\s()./-]{5,}\d(?:\s?(?:x|ext\.?)\s?\d+)?"
)


class Outgoing(NamedTuple):
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    """Their instants are in the project's time zone."""
    total: int


def require_no_source(project: Project, file: Path) -> None:
    for name, settings in project.tables.items():
        for source in settings.source:
            if file.absolute().is_relative_to(source) or file.absolute().match(source):
                raise ProjectError(
                    f"{file} is, or would become, a source of table {name}.",
                    "Export to another place.",
                )


def writer_of(file: Path) -> Callable[[Path, Outgoing], None]:
    writers = {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet}
    if (write := writers.get(file.suffix.lower())) is None:
        raise ProjectError(
            f"{file.name}: the ending must say the format.", "Use .csv, .xlsx or .parquet."
        )
    return write


def require_room(file: Path, name: str, rows: int) -> None:
    if writer_of(file) is _write_xlsx and rows > SHEET_ROWS:
        raise DataRefused(
            f"{name} has {rows:,} rows, and a sheet holds {SHEET_ROWS:,}.",
            "Write fewer rows, or CSV.",
        )


def write_file(file: Path, name: str, rows: Outgoing) -> None:
    """It appears whole or not at all."""
    write = writer_of(file)
    require_room(file, name, rows.total)
    with whole_or_not_at_all(file) as unfinished:
        write(unfinished, rows)


@contextmanager
def whole_or_not_at_all(file: Path) -> Iterator[Path]:
    """Where to write it. It takes the file's place once the block has ended well."""
    unfinished = file.with_name(f".{file.name}.unfinished")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        yield unfinished
        unfinished.replace(file)
    except OSError as error:
        raise ProjectError(
            f"{file} cannot be written: {error.strerror}.", "Close it, or name another file."
        ) from None
    finally:
        unfinished.unlink(missing_ok=True)


def _records(rows: Outgoing) -> Iterator[tuple[Any, ...]]:
    for batch in rows.batches:
        yield from zip(*map(_for_people, batch.columns), strict=True)


def _for_people(column: pa.Array) -> list[Any]:
    """Lists and bytes as text, and times as the project's clocks show them."""
    show: Callable[[Any], Any]
    kind = column.type
    if pa.types.is_list(kind) and pa.types.is_string(kind.value_type):
        show = _joined
    elif pa.types.is_nested(kind):
        show = _as_json
    elif isinstance(kind, pa.BaseExtensionType):
        show = str
    elif "binary" in str(kind):
        show = _as_hex
    elif pa.types.is_timestamp(kind):
        # Older Arrows convert with pytz, which knows no summer time after 2037.
        show = partial(_on_the_clock, ZoneInfo(kind.tz or "UTC"))
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    else:
        return list(column.to_pylist())
    cells = column.to_pylist(maps_as_pydicts="lossy")
    return [None if cell is None else show(cell) for cell in cells]


def _joined(texts: list[str | None]) -> str:
    return " | ".join(text for text in texts if text is not None)


def _as_json(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False, separators=(",", ":"), default=str)


def _as_hex(content: bytes) -> str:
    return content.hex().upper()


def _on_the_clock(zone: ZoneInfo, moment: datetime) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None)


def _write_parquet(file: Path, rows: Outgoing) -> None:
    with pq.ParquetWriter(file, rows.schema) as parquet:
        for batch in rows.batches:
            parquet.write_batch(batch.cast(parquet.schema))


def _every_digit(number: Decimal | int) -> str:
    text = f"{Decimal(number):f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _write_csv(file: Path, rows: Outgoing) -> None:
    """An apostrophe keeps a spreadsheet from running text as a formula."""

    def safe(cell: Any) -> Any:
        if isinstance(cell, Decimal):
            return _every_digit(cell)
        is_risky = isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
        return f"'{cell}" if is_risky else cell

    with file.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(map(safe, rows.schema.names))
        writer.writerows(map(safe, record) for record in _records(rows))


def _is_too_long_for_a_sheet(number: Decimal | int) -> bool:
    return len(_every_digit(number).replace(".", "").lstrip("-0")) > _EXACT_DIGITS


def _write_xlsx(file: Path, rows: Outgoing) -> None:
    names = rows.schema.names
    file.touch()
    options = {
        "constant_memory": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd",
    }
    with xlsxwriter.Workbook(file, options) as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        bold = book.add_format({"bold": True})
        for column, name in enumerate(names):
            sheet.set_column(column, column, 90 if name == "reasons" else 18)
            sheet.write_string(0, column, name, bold)
        sheet.freeze_panes(1, 0)
        for row, record in enumerate(_records(rows), 1):
            for column, cell in enumerate(record):
                if isinstance(cell, str) and len(cell) > CELL_CHARACTERS:
                    raise DataRefused(
                        f"A value of {names[column]} is too long for a cell.", "Export CSV."
                    )
                if isinstance(cell, str):
                    sheet.write_string(row, column, cell)
                elif isinstance(cell, int | Decimal) and _is_too_long_for_a_sheet(cell):
                    sheet.write_string(row, column, _every_digit(cell))
                else:
                    sheet.write(row, column, cell, clock if hasattr(cell, "hour") else None)
