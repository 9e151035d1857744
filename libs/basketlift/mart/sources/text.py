"""Text files, cut at line ends."""

import codecs
import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract
from basketlift.mart.sources.part import Part, undecodable
from basketlift.mart.text.basket_lines import sniff_baskets
from basketlift.mart.text.delimited import sniff_delimited
from basketlift.mart.text.json_lines import JsonLines
from basketlift.mart.text.layout import Cells, Layout
from basketlift.mart.text.ruled import sniff_ruled
from basketlift.mart.text.scanning import Scan, ScanState, Split
from basketlift.project.tables import Table

PART_BYTES = 64 << 20
BLOCK_BYTES = 8 << 20
HEAD_BYTES = 1 << 20
_LONGEST_LINE = 64 << 20


@dataclass
class TextPart(Part):
    """The lines of a text file that start from `split.start` up to `stop`."""

    layout: Layout
    encoding: str = "utf-8"
    stop: int | None = None
    content: bytes | None = None
    """The text itself, where it is a sheet of a workbook."""
    stated: dict[str, str] = field(default_factory=dict)
    """The format of each column that the workbook holds as numbers."""
    state: ScanState = field(default_factory=ScanState)
    ends_with_newline: bool = True
    keeps_empty_rows: bool = False

    def own_cells(self) -> Iterator[Cells]:
        scan = Scan(self.layout, self.split, self.keeps_empty_rows)
        self.state = scan.state
        return scan.cells(self._whole_lines())

    def _whole_lines(self) -> Iterator[str]:
        rest = ""
        try:
            for text in codecs.iterdecode(self._blocks(), self.encoding):
                lines, rest = _cut_after_last_line(rest + text)
                yield lines
                if len(rest) > _LONGEST_LINE:
                    raise DataRefused(
                        f"{self.extract.name} has a line of over {_LONGEST_LINE >> 20} MB.",
                        "Have it exported with one row a line.",
                    )
        except UnicodeError as error:
            raise undecodable(self.extract, self.encoding, error) from None
        if rest:
            self.ends_with_newline = False
            yield rest + "\n"

    def _blocks(self) -> Iterator[bytes]:
        left = None if self.stop is None else self.stop - self.split.start
        # Each column of a block has a set-up cost, so a wide file needs larger blocks.
        size = BLOCK_BYTES * min(1 + self.layout.width // 200, 4)
        with pa.BufferReader(self.content) if self.content else self.extract.open() as file:
            if self.split.start:
                file.seek(self.split.start)
            while block := file.read(size if left is None else min(size, left)):
                left = None if left is None else left - len(block)
                yield block


def text_parts(extract: Extract, file: int, table: Table, kind: str, head: bytes) -> list[Part]:
    """The parts of a text file that opens with `head`."""
    marked = json.detect_encoding(head)  # UTF-8, unless the file marks itself as another UTF.
    encoding = table.encoding or marked if marked == "utf-8" else marked
    # Wrong bytes are for the full reading to report.
    text = head.decode(encoding, errors="replace")
    whole_lines = _cut_after_last_line(text)[0] if len(head) == HEAD_BYTES else ""
    text = whole_lines or text + "\n"
    layout: Layout
    if kind == "baskets":
        layout = sniff_baskets(text, table, extract.name)
    elif kind == "jsonl":
        layout = JsonLines()
    else:
        layout = sniff_ruled(text, table, extract.name) or sniff_delimited(text, table)
    can_be_cut = not extract.compression and b"\n".decode(encoding, "ignore") == "\n"
    starts = _line_starts(extract) if can_be_cut else [0]
    return [
        TextPart(
            extract, Split(file, start, stop is None), layout, encoding, stop, notes=layout.notes
        )
        for start, stop in zip(starts, [*starts[1:], None], strict=True)
    ]


def _cut_after_last_line(text: str) -> tuple[str, str]:
    """A cut between CR and LF makes a blank line, which is no row."""
    end = text.rfind("\n") + 1
    end = max(end, text.rfind("\r", end) + 1)
    return text[:end], text[end:]


def _line_starts(extract: Extract) -> list[int]:
    starts, window = [0], min(HEAD_BYTES, PART_BYTES)
    with extract.open() as file:
        for offset in range(PART_BYTES, extract.size - PART_BYTES // 4, PART_BYTES):
            near = file.read_at(window, offset - window)
            if end := max(near.rfind(b"\n"), near.rfind(b"\r")) + 1:
                starts.append(offset - window + end)
    return starts
