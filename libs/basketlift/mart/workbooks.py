"""Spreadsheets as delimited text, so that titles, totals and types are read as in any file."""

import csv
import io
from datetime import datetime, time

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from basketlift.errors import DataRefused, suggest
from basketlift.mart.extracts import Extract


def sheet_texts(extract: Extract, wanted: tuple[str, ...]) -> dict[str, str]:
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
    texts = {}
    for name in wanted or visible:
        text = io.StringIO()
        rows = book.get_sheet_by_name(name).to_python()
        csv.writer(text, lineterminator="\n").writerows(map(_as_shown, row) for row in rows)
        texts[name] = text.getvalue()
    return {name: text for name, text in texts.items() if text.strip()}


def _as_shown(cell: object) -> object:
    if isinstance(cell, float):
        # A spreadsheet keeps 15 digits; those beyond are noise of binary fractions.
        return int(cell) if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date()
    return cell
