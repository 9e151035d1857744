"""A file's columns as they stand in it, to be written out again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.sources.part import Part
from basketlift.mart.sources.text import TextPart
from basketlift.mart.text.header import unique_names
from basketlift.mart.text.layout import Cells
from basketlift.mart.values.cleaning import blank_out, matches
from basketlift.mart.values.column_names import is_code
from basketlift.mart.values.inference import FileStats
from basketlift.project.tables import POINT

_WHOLE, _DAY = r"0|-?[1-9]\d{0,14}", r"(?:19|[2-9]\d)\d\d-\d\d-\d\d"
_CLOCK = pa.timestamp("us")
# Text that says no more than a value of the type does: not 007, nor a card's sixteen digits.
_PLAINLY_WRITTEN = {
    pa.int64(): _WHOLE,
    pa.float64(): rf"(?:-0|{_WHOLE})(?:\.\d{{1,17}})?(?:e[-+]\d\d)?",
    pa.date32(): _DAY,
    _CLOCK: rf"{_DAY}(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{{1,6}})?)?)?",
    pa.bool_(): "(?i)true|false",
}


def cells_as_given(cells: Cells) -> dict[str, pa.Array]:
    """Under the mart's names, with any columns that folders give."""
    if cells.source is None:
        return cells.columns
    own = dict(zip(unique_names(cells.source.schema.names), cells.source.columns, strict=True))
    # Old writers of Parquet name no zone for an instant.
    instants = {name for name, read in cells.columns.items() if getattr(read.type, "tz", None)}
    return own | {c: read for c, read in cells.columns.items() if c not in own or c in instants}


@dataclass(frozen=True)
class Originals:
    parts: Sequence[Part]
    names: list[str]
    schema: pa.Schema
    """With the file's own headings."""

    @classmethod
    def of(
        cls, parts: Sequence[Part], files: Sequence[FileStats], texts: Collection[str], as_csv: bool
    ) -> Self:
        """Text stays as it is for CSV. Other formats get a type wherever nothing is lost by it."""
        headings: dict[str, str] = {}
        types: dict[str, list[pa.DataType]] = {}
        for part in parts:
            file = files[part.split.file]
            for cells in part.cells():
                spelled = _headings(part, cells)
                for name, column in cells_as_given(cells).items():
                    if cells.source is not None:
                        fitting = _own_types(column)
                    elif name not in file.columns:  # A separator trails each line.
                        continue
                    else:
                        is_text = as_csv or name in texts
                        fitting = [pa.string()] if is_text else _plain_types(column, name, file)
                    headings.setdefault(name, spelled.get(name, name))
                    if fitting:
                        types[name] = [kind for kind in types.get(name, fitting) if kind in fitting]
        fields: dict[str, pa.DataType] = {}
        for name, heading in headings.items():
            fields[name if heading in fields else heading] = types.get(name, [pa.string()])[0]
        return cls(parts, list(headings), pa.schema(fields))

    def batches(self) -> Iterator[pa.RecordBatch]:
        for cells in (cells for part in self.parts for cells in part.cells()):
            given, rows = cells_as_given(cells), len(cells.faults)
            if cells.source is None:
                given = {name: _filled(column) for name, column in given.items()}
            columns = [
                given[name].cast(kind) if name in given else pa.nulls(rows, kind)
                for name, kind in zip(self.names, self.schema.types, strict=True)
            ]
            yield pa.record_batch(columns, self.schema)


def _headings(part: Part, cells: Cells) -> dict[str, str]:
    if cells.source is not None:
        spelled = cells.source.schema.names
        return dict(zip(unique_names(spelled), spelled, strict=True))
    return part.layout.titles() if isinstance(part, TextPart) else {}


def _filled(texts: pa.Array) -> pa.Array:
    return blank_out(texts, pc.equal(texts, ""))


def _own_types(column: pa.Array) -> list[pa.DataType]:
    """The later ones are for parts that differ. In SPSS, even two stretches of one column may."""
    return [column.type, *[_CLOCK] * pa.types.is_date(column.type), pa.string()]


def _plain_types(column: pa.Array, name: str, file: FileStats) -> list[pa.DataType]:
    """None for an empty column, which suits any."""
    texts = pc.unique(_filled(column)).drop_null()
    has_points = (name in file.stated or file.number_habit == POINT) and not is_code(name)
    found = [
        kind
        for kind, pattern in _PLAINLY_WRITTEN.items()
        if (has_points or kind != pa.float64())
        and pc.all(matches(texts, pattern)).as_py()
        and _converts(texts, kind)
    ]
    return [*found, pa.string()] if len(texts) else []


def _converts(texts: pa.Array, kind: pa.DataType) -> bool:
    try:
        texts.cast(kind)
    except pa.ArrowInvalid:
        return False
    return True
