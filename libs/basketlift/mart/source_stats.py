"""The first pass over a source: how many rows it has, and what its columns could be."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.text.layout import Cells
from basketlift.mart.values.column_stats import ColumnStats, column_stats
from basketlift.mart.values.dates import ISO
from basketlift.mart.values.numbers import DECIMAL
from basketlift.mart.values.typed import are_text, are_whole, as_text, kind_of, labelled
from basketlift.project.tables import POINT, Column, Table

_TYPED_SAMPLE = 1000
_LINES_SHOWN = 3
_WRITTEN_AS = {POINT: {"integer", "whole", "number", "decimal"}, ISO: {"date", "timestamp"}}


@dataclass
class SourceStats:
    rows: int = 0
    columns: dict[str, ColumnStats] = field(default_factory=dict)
    kinds: dict[str, set[str]] = field(default_factory=dict)
    """The types that the source gives each column: "text" if none, "whole" for 13085.0."""
    unlabelled: set[str] = field(default_factory=set)
    """The columns that have no value labels, or a value without one."""
    skipped: list[str] = field(default_factory=list)
    """The first of the lines that hold no data."""
    skipped_lines: int = 0
    last_fault: str | None = None

    def stated_formats(self) -> dict[str, str]:
        """How `as_text` writes the columns that the source holds as numbers or as dates."""
        return {
            name: spelling
            for name, kinds in self.kinds.items()
            for spelling, written_so in _WRITTEN_AS.items()
            if kinds and kinds <= written_so
        }

    def add(self, other: "SourceStats") -> None:
        self.rows += other.rows
        self.skipped = [line.strip()[:60] for line in (self.skipped + other.skipped)[:_LINES_SHOWN]]
        self.unlabelled |= other.unlabelled
        self.skipped_lines += other.skipped_lines
        self.last_fault = other.last_fault if other.rows else self.last_fault
        for name, stats in other.columns.items():
            self.columns[name] = self.columns.get(name, ColumnStats()) + stats
            self.kinds.setdefault(name, set()).update(other.kinds[name])


def gather_stats(batches: Iterable[Cells], table: Table) -> SourceStats:
    whole = SourceStats()
    for batch in batches:
        rows = len(batch.faults)
        found = SourceStats(rows, skipped=batch.skipped, skipped_lines=len(batch.skipped))
        found.last_fault = batch.faults[-1].as_py() if rows else None
        for name, cells in batch.columns.items():
            kind = _kind(cells) if name in batch.typed else "text"
            found.columns[name] = _column_stats(cells, kind, table.columns.get(name))
            found.kinds[name] = {kind} if cells.null_count < rows or kind != "string" else set()
            if not _all_labelled(cells, batch.labels.get(name, {})):
                found.unlabelled.add(name)
        whole.add(found)
    return whole


def _column_stats(cells: pa.Array, kind: str, declared: Column | None) -> ColumnStats:
    if kind == "decimal" and cells.type != DECIMAL:
        declared = declared or Column(type="decimal")
    if declared and kind in ("date", "timestamp"):
        declared = declared.model_copy(update={"format": None})  # It is that of text.
    if declared or kind in ("text", "string"):
        return column_stats(as_text(cells), declared or Column())
    # Values that have a type and keep it need only show how they look as text.
    sample = cells.drop_null()[: 1 if kind == "binary" else _TYPED_SAMPLE]
    return column_stats(as_text(sample), Column())


def _all_labelled(cells: pa.Array, labels: dict[str, str]) -> bool:
    return bool(labels) and not labelled(as_text(pc.unique(cells).drop_null()), labels).null_count


def _kind(cells: pa.Array) -> str:
    kind = kind_of(cells)
    if kind == "binary" and are_text(cells):
        return "string"
    return "whole" if kind == "number" and are_whole(cells) else kind
