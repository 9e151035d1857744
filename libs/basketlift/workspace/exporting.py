"""A workspace table as one CSV, Parquet or xlsx file."""

import csv
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine import payloads
from basketlift.engine.columns import condition, named
from basketlift.engine.frames import arrow_schema
from basketlift.engine.sizes import row_bytes
from basketlift.errors import DataRefused, ProjectError
from basketlift.project.model import Project

SHEET_ROWS, CELL_CHARACTERS = 1_048_575, 32_767
_EXACT_DIGITS = 15
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# These start like formulas, but can call nothing: a number, a dash, and a phone number.
_HARMLESS = re.compile(r"[+-]?[\d.,]+|-|\+[\d(][\d\s()./-]{5,}\d(?:\s?(?:x|ext\.?)\s?\d+)?")
_PARTITION_BYTES = 32 << 20
_ORDERS = {
    "results/scores": {"as_of": F.desc, "rank": F.asc},
    "results/campaigns": {"campaign": F.asc, "_place": F.asc},
    "results/rules": {"lift": F.desc, "count": F.desc},
    "results/itemsets": {"count": F.desc},
    "results/predictions": {"score": F.desc},
}
_AS_LOADED = {"_file": F.asc, "_row": F.asc}


def require_no_source(project: Project, file: Path) -> None:
    for name, settings in project.tables.items():
        for source in settings.source:
            if file.absolute().is_relative_to(source) or file.absolute().match(source):
                raise ProjectError(
                    f"{file} is, or would become, a source of table {name}.",
                    "Export to another place.",
                )


def writer_of(file: Path) -> Callable[[Path, DataFrame], None]:
    writers = {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet}
    if (write := writers.get(file.suffix.lower())) is None:
        raise ProjectError(
            f"{file.name}: the ending must say the format.", "Use .csv, .xlsx or .parquet."
        )
    return write


def export(rows: DataFrame, name: str, file: Path, where: str | None) -> int:
    """Returns the number of rows. The file appears whole or not at all."""
    write = writer_of(file)
    rows = rows.where(condition(rows, where, "--where")) if where else rows
    count, size = rows.agg(F.count("*"), F.sum(row_bytes(rows))).collect()[0]
    directions = _ORDERS.get(name, _AS_LOADED if "_row" in rows.columns else {})
    order = [*(direction(column) for column, direction in directions.items()), F.asc("_stored")]
    # A partition comes to the driver whole.
    parts = 1 + (size or 0) // _PARTITION_BYTES
    numbered = rows.withColumn("_stored", F.monotonically_increasing_id())
    rows = numbered.repartitionByRange(parts, *order).sortWithinPartitions(*order)
    rows = rows.drop(*(c for c in rows.columns if c.startswith("_") and c not in _AS_LOADED))
    unfinished = file.with_name(f".{file.name}.unfinished")
    if write is _write_xlsx and count > SHEET_ROWS:
        raise DataRefused(
            f"{name} has {count:,} rows, and a sheet holds {SHEET_ROWS:,}.",
            "Use --where, or export CSV.",
        )
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write(unfinished, rows)
        unfinished.replace(file)
    except OSError as error:
        raise ProjectError(
            f"{file} cannot be written: {error.strerror}.", "Close it, or name another file."
        ) from None
    finally:
        unfinished.unlink(missing_ok=True)
    return count


def one_list(scores: DataFrame, where: str | None) -> tuple[DataFrame, str]:
    """The latest date's scores, or nobody would be on a list just once; and their date in words."""
    if where is None or not re.search(r"\bas_of\b", where, re.IGNORECASE):
        latest = scores.agg(F.max("as_of")).collect()[0][0]
        return scores.where(F.col("as_of") == latest), f" as of {latest}"
    matched = F.bool_or(condition(scores, where, "--where"))
    days = dict(
        sorted(map(tuple, scores.groupBy(F.col("as_of").cast("string")).agg(matched).collect()))
    )
    if chosen := [day for day in days if days[day]]:
        return scores, f" as of {chosen[0]}" + (f" to {chosen[-1]}" if chosen[1:] else "")
    return scores, f"; the latest dates with scores are {', '.join(list(days)[-5:])}"


def _for_people(rows: DataFrame) -> DataFrame:
    """Lists and bytes as text, and times as the project's clocks show them."""
    changed = {}
    for column, kind in rows.dtypes:
        if kind == "array<string>":
            changed[column] = F.array_join(named(column), " | ")
        elif kind.startswith(("array", "struct", "map")):
            changed[column] = F.to_json(named(column))
        elif kind == "binary":
            changed[column] = F.hex(named(column))
        elif kind == "timestamp":
            changed[column] = named(column).cast("timestamp_ntz")
    return rows.withColumns(changed)


def _batches(rows: DataFrame) -> Iterator[pa.RecordBatch]:
    """In order, and one partition in memory at a time."""
    for (payload,) in rows.mapInArrow(
        lambda batches: map(payloads.wrap, batches), payloads.SCHEMA
    ).toLocalIterator():
        yield payloads.opened(payload)


def _records(rows: DataFrame) -> Iterator[tuple[Any, ...]]:
    for batch in _batches(_for_people(rows)):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _write_parquet(file: Path, rows: DataFrame) -> None:
    with pq.ParquetWriter(file, arrow_schema(rows.schema)) as parquet:
        for batch in _batches(rows):
            parquet.write_batch(batch.cast(parquet.schema))


def _every_digit(number: Decimal | int) -> str:
    text = f"{Decimal(number):f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _write_csv(file: Path, rows: DataFrame) -> None:
    """An apostrophe keeps a spreadsheet from running text as a formula."""

    def safe(cell: Any) -> Any:
        if isinstance(cell, Decimal):
            return _every_digit(cell)
        is_risky = isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
        return f"'{cell}" if is_risky else cell

    with file.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(rows.columns)
        writer.writerows(map(safe, record) for record in _records(rows))


def _is_too_long_for_a_sheet(number: Decimal | int) -> bool:
    return len(_every_digit(number).replace(".", "").lstrip("-0")) > _EXACT_DIGITS


def _write_xlsx(file: Path, rows: DataFrame) -> None:
    names = rows.columns
    file.touch()
    options = {
        "constant_memory": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd",
    }
    with xlsxwriter.Workbook(file, options) as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        for column, name in enumerate(names):
            sheet.set_column(column, column, 90 if name == "reasons" else 18)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, names, book.add_format({"bold": True}))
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
