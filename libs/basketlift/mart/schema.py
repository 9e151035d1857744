"""A table's columns, decided from the statistics of its files and from earlier loads."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.errors import DataRefused, suggest
from basketlift.mart.source_stats import SourceStats
from basketlift.mart.text.layout import Cells
from basketlift.mart.values.column_names import is_identifier
from basketlift.mart.values.conversion import TEXT_TYPES, Reading, convert
from basketlift.mart.values.inference import FileStats, Settled, TypeInference
from basketlift.mart.values.typed import as_stored, as_text, kind_of, labelled
from basketlift.project.tables import Table

BOOKKEEPING = {
    "_file": pa.string(),
    "_row": pa.int64(),
    "_reason": pa.string(),
    "_text": pa.string(),
}


@dataclass(frozen=True)
class Schema:
    readings: list[dict[str, Reading]]
    """For each file, how each column is read."""
    settled: dict[str, Settled]
    notes: list[str]
    retyped: list[str]
    """Explanations for columns whose values no longer suit the type of earlier loads."""
    with_text: bool
    """Whether sound rows need their text too, since a key or a check may yet reject them."""

    @property
    def arrow(self) -> pa.Schema:
        own = {name: reading.arrow for name, reading in self.readings[0].items()}
        return pa.schema(own | BOOKKEEPING)

    def rows(
        self, batches: Iterable[Cells], file: int, name: str, rows_before: int | None
    ) -> Iterator[pa.RecordBatch]:
        """Typed rows, numbered unless `rows_before` is None."""
        for batch in batches:
            count = len(batch.faults)
            typed, faults = _typed(batch, self.readings[file])
            reasons = pc.coalesce(batch.faults, faults)
            numbers = pa.nulls(count, pa.int64())
            if rows_before is not None:
                numbers = pa.array(np.arange(rows_before + 1, rows_before + count + 1))
                rows_before += count
            text = _joined(batch) if batch.typed and reasons.null_count < count else batch.text
            if batch.typed or not self.with_text:
                text = pc.if_else(reasons.is_valid(), text, None)
            columns = [*typed.values(), pa.repeat(name, count), numbers, reasons, text]
            yield pa.record_batch(columns, self.arrow)


def _typed(batch: Cells, readings: dict[str, Reading]) -> tuple[dict[str, pa.Array], pa.Array]:
    ready = {
        name: as_stored(cells, reading.arrow, reading.timezone)
        for name, reading in readings.items()
        if (cells := batch.columns.get(name)) is not None and _has_its_type(cells, reading)
    }
    others = {name: reading for name, reading in readings.items() if name not in ready}
    texts = {name: as_text(cells) for name, cells in batch.columns.items() if name in others}
    for name, labels in batch.labels.items():
        if name in texts and readings[name].type in TEXT_TYPES and not readings[name].is_identifier:
            texts[name] = pc.coalesce(labelled(texts[name], labels), texts[name])
    converted, faults = convert(texts, others, len(batch.faults))
    typed = ready | converted
    return {name: typed[name] for name in readings}, faults


def _has_its_type(cells: pa.Array, reading: Reading) -> bool:
    recoded = reading.column.map or reading.column.missing
    fits = reading.type != "decimal" or cells.type == reading.arrow
    return kind_of(cells) == reading.type != "string" and fits and not recoded


def _joined(batch: Cells) -> pa.Array:
    texts = [as_text(cells) for cells in batch.columns.values() if kind_of(cells) != "binary"]
    return pc.binary_join_element_wise(*texts, ",", null_handling="replace")


def decide_schema(
    name: str,
    table: Table,
    timezone: str,
    files: list[tuple[FileStats, SourceStats]],
    earlier: Mapping[str, Settled],
) -> Schema:
    """`earlier` holds what the last load decided, which stands unless `columns` overrules it."""
    gathered = [found for _, found in files]
    names = list(dict.fromkeys(column for found in gathered for column in found.columns))
    standing = {c: s for c, s in earlier.items() if table.column(c).type in (None, s.type)}
    inference = TypeInference(name, table, timezone, [file for file, _ in files], standing)
    _require_columns(inference, names, earlier)
    by_column, settled, retyped = {}, {}, []
    for column in names:
        kinds = set().union(*(found.kinds.get(column, ()) for found in gathered))
        keeps_values = is_identifier(column, table) or any(column in f.unlabelled for f in gathered)
        known = _vouched_type(inference, column, kinds) if keeps_values else "string"
        by_column[column] = [
            replace(reading, is_typed="text" not in found.kinds.get(column, ()))
            for reading, found in zip(inference.readings(column, known), gathered, strict=True)
        ]
        last = by_column[column][-1]
        if inference.stats(column).values or column in standing:
            settled[column] = Settled(
                last.type, last.format, last.na_is_missing, last.scales_percent, last.digits
            )
        if (
            column in standing
            and not table.column(column).type
            and last.type not in ("string", "binary")
        ):
            now = known or inference.infer(column)
            if now != last.type and inference.stats(column).values:
                retyped.append(
                    f"Column {column} was {last.type} in earlier loads and now looks like {now}. "
                    f"To change it, set tables.{name}.columns.{column}: {now}."
                )
    notes = inference.notes + [
        f"took in the new column {c}"
        for c in names
        if earlier and c not in earlier and c in settled
    ]
    for file in inference.files:
        if lacking := [c for c in names if c not in file.columns and file.columns]:
            notes.append(f"{file.name} lacks {', '.join(lacking)}, which is null in its rows")
    per_file = [{c: by_column[c][file] for c in names} for file in range(len(files))]
    return Schema(per_file, settled, notes, retyped, with_text=bool(table.key or table.checks))


def _vouched_type(inference: TypeInference, column: str, kinds: set[str]) -> str | None:
    """The type of a column that every file gives one."""
    if inference.table.format == "baskets":
        return "string" if column == "item" else "integer"
    if "binary" in kinds:
        return "binary"
    if kinds == {"string"}:
        return inference.infer(column, dates_only=True)
    if kinds & {"text", "string"} or not kinds:
        return None
    if column == inference.table.time and not kinds <= {"date", "timestamp"}:
        return None
    if kinds <= {"integer", "whole"} and (
        "whole" not in kinds or is_identifier(column, inference.table)
    ):
        return "integer"
    if kinds <= {"integer", "whole", "number"}:
        return "number"
    if kinds == {"integer", "decimal"}:
        return "decimal"
    return next(iter(kinds)) if len(kinds) == 1 else None


def _require_columns(
    inference: TypeInference, names: list[str], earlier: Mapping[str, Settled]
) -> None:
    table, place = inference.table, f"tables.{inference.name}.columns"
    newest = [file for file in inference.files if file.columns][-1:]
    for file in newest:
        for column in earlier:
            if column not in file.columns and not table.column(column).optional:
                new = [name for name in names if name not in earlier]
                raise DataRefused(
                    f"{file.name} lacks the column {column}, which earlier loads had."
                    + (f" New in it: {', '.join(new)}." if new else ""),
                    f"Have the extract corrected, or accept it with {place}.{column}: "
                    "{optional: true}.",
                )
    for column, declared in table.columns.items():
        if column not in names and not declared.optional:
            raise DataRefused(
                f"{place}: the source has no column '{column}'.", suggest(column, names)
            )
