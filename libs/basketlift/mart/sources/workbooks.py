"""Spreadsheets as delimited text, so that titles, totals and types are read as in any file."""

import csv
import io
import re
from collections.abc import Sequence
from datetime import datetime, time

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from basketlift.errors import DataRefused, suggest
from basketlift.mart.extracts import Extract
from basketlift.mart.sources.part import Part
from basketlift.mart.sources.text import HEAD_BYTES, TextPart
from basketlift.mart.text.delimited import Delimited, sniff_delimited
from basketlift.mart.text.scanning import Split
from basketlift.project.tables import POINT, Table

SheetRows = Sequence[Sequence[object]]

_NOTES = (
    r"notes?|read ?me|about|info(rmation)?|cover|contents|instructions|legend|glossary|metadata"
    r"|definitions|dictionary|codebook|documentation|hinweise|notizen|notas"
)
# "Notes on the data" names no subject, as "Credit notes" and "Customer info" do.
_NO_SUBJECT = (
    r"data(set)?|export|extract|report|file|sheet|page|table|sources?|release|general|fields?"
    r"|columns?|variables?|the|this|on|of|and|first|[\W\d_]"
)
_NAMED_AS_NOTES = re.compile(f"(?=.*({_NOTES}))({_NOTES}|{_NO_SUBJECT})+", re.IGNORECASE)


def workbook_parts(extract: Extract, file: int, table: Table) -> list[Part]:
    """Several sheets are one table if they have the same columns, as when one overflowed."""
    sheets = _sheets(extract, table.sheet) or {"": [[]]}
    texts, layouts = _as_delimited(sheets, table)
    wanted = list(texts) if table.sheet else _data_sheets(texts, layouts)
    if not table.sheet and _differ(wanted, layouts):
        raise DataRefused(
            f"{extract.name} has sheets with different columns: {', '.join(wanted)}.",
            f"Say which to read, as in `sheet: {wanted[0]}`.",
        )
    skipped = tuple(f"skipped the sheet '{name}', as notes" for name in texts if name not in wanted)
    return [
        TextPart(
            extract,
            Split(file),
            layouts[name],
            content=texts[name].encode(),
            stated=_stated_formats(sheets[name], layouts[name]),
            notes=layouts[name].notes + skipped,
        )
        for name in wanted
    ]


def sheets_of_tables(extract: Extract) -> list[str]:
    """The sheets of a workbook that holds several tables, or none if it holds one."""
    texts, layouts = _as_delimited(_sheets(extract, ()), Table(source=(extract.location,)))
    wanted = _data_sheets(texts, layouts)
    return wanted if _differ(wanted, layouts) else []


def _as_delimited(
    sheets: dict[str, SheetRows], table: Table
) -> tuple[dict[str, str], dict[str, Delimited]]:
    texts = {name: _as_csv(rows) for name, rows in sheets.items()}
    as_text = table.model_copy(update={"separator": ","})
    layouts = {name: sniff_delimited(text[:HEAD_BYTES], as_text) for name, text in texts.items()}
    return texts, layouts


def _differ(sheets: list[str], layouts: dict[str, Delimited]) -> bool:
    return len({frozenset(layouts[name].header.names) for name in sheets}) > 1


def _data_sheets(texts: dict[str, str], layouts: dict[str, Delimited]) -> list[str]:
    """A sheet holds notes if its name says only that, or if it is one column of sentences."""
    columns = {name: frozenset(layout.header.names) for name, layout in layouts.items()}

    def is_notes(name: str) -> bool:
        text = texts[name].strip()
        is_prose = len(columns[name]) == 1 and text.count(" ") > text.count("\n")
        return is_prose or bool(_NAMED_AS_NOTES.fullmatch(name))

    tables = {columns[name] for name in texts if not is_notes(name)} or set(columns.values())
    return [name for name in texts if columns[name] in tables]


def _sheets(extract: Extract, wanted: tuple[str, ...]) -> dict[str, SheetRows]:
    """The sheets named, or else every visible one that holds anything."""
    try:
        with extract.open() as file:
            book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
    except CalamineError as error:
        raise DataRefused(
            f"{extract.name} cannot be opened as a workbook: {error}.",
            "It may be cut short or protected by a password. Save it again.",
        ) from None
    for name in set(wanted) - set(book.sheet_names):
        raise DataRefused(f"{extract.name} has no sheet '{name}'.", suggest(name, book.sheet_names))
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = {name: book.get_sheet_by_name(name).to_python() for name in wanted or visible}
    return {
        name: rows
        for name, rows in sheets.items()
        if any(str(cell).strip() for row in rows for cell in row)
    }


def _as_csv(rows: SheetRows) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_shown, row) for row in rows)
    return text.getvalue()


def _stated_formats(rows: SheetRows, layout: Delimited) -> dict[str, str]:
    """The number 1.234 is not a thousand, however the text around it is written."""
    return {
        name: POINT
        for at, name in enumerate(layout.header.names[: len(rows[0])])
        if any(isinstance(cell := row[at], float) and not cell.is_integer() for row in rows)
    }


def _as_shown(cell: object) -> object:
    if isinstance(cell, float):
        # A spreadsheet keeps 15 digits; those beyond are noise of binary fractions.
        return int(cell) if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date()
    return cell
