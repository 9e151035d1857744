"""The first pass over a source: how many rows it has, and what its columns could be."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from basketlift.mart.text.layout import Cells
from basketlift.mart.values.column_stats import ColumnStats, column_stats
from basketlift.mart.values.typed import are_whole, as_text, kind_of
from basketlift.project.tables import Table

_NATIVE_SAMPLE = 1000


@dataclass
class SourceStats:
    rows: int = 0
    columns: dict[str, ColumnStats] = field(default_factory=dict)
    kinds: dict[str, set[str]] = field(default_factory=dict)
    """The types that the source gives each column: "text" if none, "whole" for 13085.0."""
    skipped: list[str] = field(default_factory=list)
    last_fault: str | None = None

    def add(self, other: "SourceStats") -> None:
        self.rows += other.rows
        self.skipped += other.skipped
        self.last_fault = other.last_fault if other.rows else self.last_fault
        for name, stats in other.columns.items():
            self.columns[name] = self.columns.get(name, ColumnStats()) + stats
            self.kinds.setdefault(name, set()).update(other.kinds[name])


def gather_stats(batches: Iterable[Cells], table: Table) -> SourceStats:
    whole = SourceStats()
    for batch in batches:
        rows = len(batch.faults)
        found = SourceStats(rows, skipped=batch.skipped)
        found.last_fault = batch.faults[-1].as_py() if rows else None
        for name, cells in batch.columns.items():
            kind = kind_of(cells) if batch.typed else "text"
            declared = table.column(name)
            # Values that have a type and keep it need only show how they look as text.
            vouched = kind not in ("text", "string") and name not in table.columns
            sample = cells.drop_null()[:_NATIVE_SAMPLE] if vouched else cells
            found.columns[name] = column_stats(as_text(sample), declared)
            kind = "whole" if kind == "number" and are_whole(cells) else kind
            found.kinds[name] = {kind} if cells.null_count < rows or kind != "string" else set()
        whole.add(found)
    return whole
