"""Files cut into the parts that single tasks read."""

import pyarrow as pa

from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract
from basketlift.mart.sources.parquet import parquet_parts
from basketlift.mart.sources.part import Part, unreadable
from basketlift.mart.sources.statistical import READERS, statistical_parts
from basketlift.mart.sources.text import HEAD_BYTES, text_parts
from basketlift.mart.sources.workbooks import workbook_parts
from basketlift.project.tables import Table

_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")


def parts_of(extract: Extract, file: int, table: Table) -> list[Part]:
    """The parts of the table's file with this number, in order."""
    try:
        with extract.open() as opened:
            head = opened.read(HEAD_BYTES)
        kind = table.format or ("parquet" if head.startswith(b"PAR1") else extract.format)
        if not head:  # A file of no bytes has no rows, whatever its format.
            return text_parts(extract, file, table, "jsonl", head)
        if kind == "parquet":
            return parquet_parts(extract, file)
    except (OSError, pa.ArrowInvalid) as error:
        raise unreadable(extract, error) from None
    if kind == "xlsx":
        return workbook_parts(extract, file, table)
    if kind in READERS:
        return statistical_parts(extract, file, kind, table.encoding)
    if head.startswith(_ARCHIVES):
        raise DataRefused(
            f"{extract.name} is an archive or a workbook, not text.",
            "Unpack it, or give it the ending of what it is, such as .xlsx or .csv.gz.",
        )
    return text_parts(extract, file, table, kind, head)
