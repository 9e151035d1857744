"""Files cut into the parts that single tasks read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract
from basketlift.mart.text.basket_lines import sniff_baskets
from basketlift.mart.text.delimited import sniff_delimited
from basketlift.mart.text.json_lines import JsonLines
from basketlift.mart.text.layout import Cells, Layout
from basketlift.mart.text.scanning import Scan, ScanState, Split
from basketlift.mart.text.sniffing import opening_text, sniff_encoding, sniff_newline
from basketlift.mart.values.typed import typed_cells
from basketlift.mart.workbooks import sheet_texts
from basketlift.project.tables import Table

PART_BYTES = 64 << 20
BLOCK_BYTES = 8 << 20
_BATCH_ROWS, _PART_BATCHES = 250_000, 3
_HEAD_BYTES = 1 << 20


@dataclass
class TextPart:
    """The lines of a text file that start from `split.start` up to `stop`."""

    extract: Extract
    layout: Layout
    split: Split
    stop: int | None = None
    content: bytes | None = None
    """The text itself, where it is a sheet of a workbook."""
    state: ScanState = field(default_factory=ScanState)
    ends_with_newline: bool = True

    def cells(self) -> Iterator[Cells]:
        scan = Scan(self.layout, self.split)
        self.state = scan.state
        return scan.cells([self.content] if self.content else self._blocks())

    def _blocks(self) -> Iterator[bytes]:
        newline = self.layout.newline.encode(self.layout.encoding)
        left = None if self.stop is None else self.stop - self.split.start
        rest = b""
        with self.extract.open() as file:
            if self.split.start:
                file.seek(self.split.start)
            while block := file.read(BLOCK_BYTES if left is None else min(BLOCK_BYTES, left)):
                left = None if left is None else left - len(block)
                block = rest + block
                end = _end_of_last_line(block, newline)
                rest = block[end:]
                yield block[:end]
        if rest:
            self.ends_with_newline = False
            yield rest + newline


@dataclass
class ParquetPart:
    """Some row groups of a Parquet file."""

    extract: Extract
    split: Split
    groups: list[int]
    batches: slice = field(default_factory=lambda: slice(None))
    """Two tasks share a large row group. Decoding it twice costs little."""

    def cells(self) -> Iterator[Cells]:
        folders = re.findall(r"([^/=]+)=([^/]*)/", self.extract.name)
        with self.extract.open() as file:
            parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
            in_utc = {c.path for c in parquet.schema if c.physical_type == "INT96"}
            batches = parquet.iter_batches(_BATCH_ROWS, self.groups, use_threads=False)
            for batch in (
                islice(batches, self.batches.start, self.batches.stop) if self.groups else ()
            ):
                for name, value in folders:
                    text = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                    if name not in batch.schema.names:
                        batch = batch.append_column(name, pa.repeat(text, len(batch)))
                yield typed_cells(batch, in_utc)
            if not parquet.metadata.num_rows:
                yield typed_cells(pa.RecordBatch.from_pylist([], parquet.schema_arrow), in_utc)


Part = TextPart | ParquetPart


def parts_of(extract: Extract, file: int, table: Table) -> list[Part]:
    """The parts of the table's file with this number, in order."""
    try:
        with extract.open() as opened:
            head = opened.read(_HEAD_BYTES)
        kind = table.format or ("parquet" if head.startswith(b"PAR1") else extract.format)
        if kind == "parquet":
            return _row_groups(extract, file)
    except (OSError, pa.ArrowInvalid) as error:
        raise unreadable(extract, error) from None
    if kind == "xlsx":
        return _sheets(extract, file, table)
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        raise DataRefused(
            f"{extract.name} is an archive or a workbook, not text.",
            "Unpack it, or give it the ending of what it is, such as .xlsx or .csv.gz.",
        )
    encoding = sniff_encoding(head, table.encoding)
    text = opening_text(head, encoding, whole=len(head) < _HEAD_BYTES)
    layout: Layout
    if kind == "baskets":
        layout = sniff_baskets(text, table, extract.name)
    else:
        layout = JsonLines() if kind == "jsonl" else sniff_delimited(text, table)
    layout = replace(layout, encoding=encoding, newline=sniff_newline(text))
    starts = _line_starts(extract, layout)
    return [
        TextPart(extract, layout, Split(file, start, is_last=stop is None), stop)
        for start, stop in zip(starts, [*starts[1:], None], strict=True)
    ]


def unreadable(extract: Extract, error: Exception) -> DataRefused:
    return DataRefused(
        f"{extract.name} cannot be read to its end: {str(error).splitlines()[0]}",
        "It may be truncated or still being written. Fetch it again.",
    )


def _end_of_last_line(block: bytes, newline: bytes) -> int:
    """In UTF-16, the bytes of a newline may also straddle two other characters."""
    at = block.rfind(newline)
    while at > 0 and at % len(newline):
        at = block.rfind(newline, 0, at + len(newline) - 1)
    return at + len(newline) if at >= 0 else 0


def _line_starts(extract: Extract, layout: Layout) -> list[int]:
    starts = [0]
    if extract.compression:
        return starts
    with extract.open() as file:
        for offset in range(PART_BYTES, extract.size - PART_BYTES // 4, PART_BYTES):
            window = min(_HEAD_BYTES, PART_BYTES)
            near = file.read_at(window, offset - window)
            if end := _end_of_last_line(near, layout.newline.encode(layout.encoding)):
                starts.append(offset - window + end)
    return starts


def _row_groups(extract: Extract, file: int) -> list[Part]:
    with extract.open() as opened:
        metadata = pq.read_metadata(opened)
    parts: list[Part] = []
    waiting: list[int] = []
    rows = 0
    for group in range(metadata.num_row_groups):
        waiting, rows = [*waiting, group], rows + metadata.row_group(group).num_rows
        if rows >= _PART_BATCHES * _BATCH_ROWS:
            starts = [0, (rows // _BATCH_ROWS + 1) // 2] if len(waiting) == 1 else [0]
            parts += [
                ParquetPart(extract, Split(file), waiting, slice(*ends))
                for ends in pairwise([*starts, None])
            ]
            waiting, rows = [], 0
    return parts + [ParquetPart(extract, Split(file), waiting)] * (bool(waiting) or not parts)


def _sheets(extract: Extract, file: int, table: Table) -> list[Part]:
    """Several sheets are one table if they have the same columns, as when one overflowed."""
    texts = sheet_texts(extract, table.sheet) or {"": "\n"}
    as_text = table.model_copy(update={"separator": ","})
    layouts = {name: sniff_delimited(text[:_HEAD_BYTES], as_text) for name, text in texts.items()}
    if not table.sheet and len({frozenset(found.header.names) for found in layouts.values()}) > 1:
        raise DataRefused(
            f"{extract.name} has sheets with different columns: {', '.join(texts)}.",
            f"Say which to read, as in `sheet: {next(iter(texts))}`.",
        )
    return [
        TextPart(extract, layouts[name], Split(file), content=text.encode())
        for name, text in texts.items()
    ]
