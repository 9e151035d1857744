"""A table as far as a bounded reading of its files shows it, typed as the mart would type it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from basketlift.drafting.columns import Column
from basketlift.drafting.sources import Source, find_sources
from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract
from basketlift.mart.files import file_stats
from basketlift.mart.parts import parts_of
from basketlift.mart.schema import BOOKKEEPING, Schema, decide_schema
from basketlift.mart.source_stats import SourceStats, gather_stats
from basketlift.mart.sources.part import Part
from basketlift.mart.sources.text import TextPart
from basketlift.mart.text.layout import Cells
from basketlift.mart.text.scanning import Split
from basketlift.mart.values.inference import FileStats, TypeInference
from basketlift.project.tables import Column as Declared
from basketlift.project.tables import Table

TABLE_BYTES, FOLDER_BYTES = 160 << 20, 640 << 20
"""How much is read, as cells in memory."""
_MOST_FILES = 400
_RAGGED = 0.2


class Unclear(NamedTuple):
    refusal: DataRefused
    is_date: bool


@dataclass(frozen=True, eq=False)
class Sketch:
    source: Source
    columns: dict[str, Column] = field(default_factory=dict)
    """All but the binary ones."""
    rows: int = 0
    is_whole: bool = True
    """Whether these are all the rows that the source has."""
    is_baskets: bool = False
    problem: str | None = None
    """Why the mart would refuse it as it is."""
    unclear: dict[str, Unclear] = field(default_factory=dict)
    """The columns that have no one reading, and are sketched as text."""
    year: str | None = None
    """The column of years that is sketched as dates."""
    made_date: tuple[str, str] | None = None
    """A column that is put together from a year, a month and a day, and its SQL."""

    @property
    def name(self) -> str:
        return self.source.name


def sketch_folder(folder: Path) -> list[Sketch]:
    """Large tables share the budget. Small ones, which others look up, are read whole."""
    sources = find_sources(folder)
    sizes = [sum(file.size for file in source.files) for source in sources]
    large = sum(size > TABLE_BYTES // 20 for size in sizes)
    budget = min(TABLE_BYTES, FOLDER_BYTES // max(1, large))
    return [_sketch(source, budget) for source in sources]


def _sketch(source: Source, budget: int) -> Sketch:
    try:
        return _read(source, budget, is_baskets=False)
    except DataRefused as refusal:
        return Sketch(source, problem=str(refusal))


def _read(source: Source, budget: int, *, is_baskets: bool) -> Sketch:
    table = Table(
        source=(source.files[0].location,),
        sheet=(source.sheet,) if source.sheet else (),
        format="baskets" if is_baskets else None,
    )
    opening, is_whole = _opening(source, table, budget)
    found = [gather_stats(batches, table) for _, batches in opening]
    if not is_baskets and _looks_like_baskets(*opening[0]):
        return _read(source, budget, is_baskets=True)
    if not any(stats.rows for stats in found):
        return Sketch(source)
    files = [
        (file_stats(part, stats), stats) for (part, _), stats in zip(opening, found, strict=True)
    ]
    schema, unclear = _schema(source.name, table, files)
    typed = [
        rows
        for number, (_, batches) in enumerate(opening)
        for rows in schema.rows(batches, number, "", None)
    ]
    rows = pa.Table.from_batches(typed, schema.arrow)
    rows = rows.filter(rows["_reason"].is_null()).drop_columns(list(BOOKKEEPING))
    columns = {
        name: Column.of(name, source.name, rows[name])
        for name in rows.column_names
        if not pa.types.is_binary(rows[name].type)
    }
    # The files of a Delta table also hold the rows of its earlier versions.
    is_whole = is_whole and not source.is_delta
    return Sketch(source, columns, len(rows), is_whole, is_baskets, unclear=unclear)


def _schema(
    name: str, table: Table, files: list[tuple[FileStats, SourceStats]]
) -> tuple[Schema, dict[str, Unclear]]:
    """One column that the mart would refuse does not hide what the others show."""
    with suppress(DataRefused):
        return decide_schema(name, table, "UTC", files, {}), {}
    inference, unclear = TypeInference(name, table, "UTC", [file for file, _ in files]), {}
    texts = (c for _, stats in files for c, kinds in stats.kinds.items() if "text" in kinds)
    for column in dict.fromkeys(texts):
        try:
            inference.readings(column)
        except DataRefused as refusal:
            unclear[column] = Unclear(refusal, inference.infer(column) in ("date", "timestamp"))
    as_text = table.model_copy(update={"columns": dict.fromkeys(unclear, Declared(type="string"))})
    return decide_schema(name, as_text, "UTC", files, {}), unclear


def _opening(
    source: Source, table: Table, budget: int
) -> tuple[list[tuple[Part, list[Cells]]], bool]:
    """The first batches of the newest files, and whether they are all that there is."""
    opening: list[tuple[Part, list[Cells]]] = []
    newest_first = sorted(source.files, key=lambda file: file.recency, reverse=True)
    for file in newest_first[:_MOST_FILES]:
        for part in _parts(file, table):
            batches: list[Cells] = []
            opening.append((part, batches))
            for batch in part.cells():
                batches.append(batch)
                budget -= sum(cells.nbytes for cells in batch.columns.values())
                if budget < 0:
                    return opening, False
    return opening, len(source.files) <= _MOST_FILES


def _parts(file: Extract, table: Table) -> Iterator[Part]:
    """A text file is read in one go, since its later parts may begin inside a quote."""
    for part in parts_of(file, 0, table):
        if not isinstance(part, TextPart):
            yield part
        elif part.split.start == 0:
            yield replace(part, split=Split(0), stop=None)


def _looks_like_baskets(part: Part, batches: list[Cells]) -> bool:
    """Lines of very different lengths, or a .dat file without a header."""
    if not isinstance(part, TextPart) or part.extract.format != "csv":
        return False
    rows = sum(len(batch.faults) for batch in batches)
    faults = rows - sum(batch.faults.null_count for batch in batches)
    is_bare = all("c1" in batch.columns for batch in batches)
    return faults > _RAGGED * rows or (is_bare and part.extract.name.endswith(".dat"))
