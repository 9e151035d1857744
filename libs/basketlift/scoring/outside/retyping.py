"""Given columns in the types of the mart's table, whatever their own values would suggest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from basketlift.engine.columns import only
from basketlift.mart.audits import TableRecord
from basketlift.mart.databases import stats_of, typed_as
from basketlift.mart.extracts import format_by_ending
from basketlift.mart.schema import Schema, decide_schema
from basketlift.mart.source_stats import SourceStats
from basketlift.mart.text.scanning import EMPTY_ROW
from basketlift.mart.values.column_names import is_identifier
from basketlift.mart.values.column_stats import ColumnStats
from basketlift.mart.values.dates import ISO
from basketlift.mart.values.inference import FileStats, Settled
from basketlift.mart.values.numbers import NUMBER_FORMATS
from basketlift.project.tables import POINT, Column, Table
from basketlift.scoring.outside.shapes import Shape, way_to

PLACE = "basketlift_place"
"""Numbers the given rows in their order. Derived tables keep no name that starts with _."""
_WITHOUT_TYPES = ("csv", "jsonl", "xlsx")
_TYPES = {
    T.IntegralType: "integer",
    T.DecimalType: "decimal",
    T.FractionalType: "number",
    T.BooleanType: "boolean",
    T.DateType: "date",
    T.TimestampType: "timestamp",
    T.TimestampNTZType: "timestamp",
    T.BinaryType: "binary",
}

Surveyed = Sequence[tuple[FileStats, SourceStats]]


class Typed(NamedTuple):
    rows: DataFrame
    """With `PLACE`, and in `_fault` why one cannot be read."""
    empty: set[str]
    """The columns that have no value at all."""
    notes: list[str]

    @classmethod
    def of(cls, rows: DataFrame, place: str, schema: Schema, files: Surveyed) -> "Typed":
        """From rows as the mart types them. One that falls into no cells is quoted in its fault."""
        columns = [column for column in schema.readings[0] if column != PLACE]
        reason, line = F.col("_reason"), F.regexp_replace("_text", r"[\r\n]+$", "")
        quoting = F.concat(F.lit("the row "), reason, F.lit(": "), F.substring(line, 1, 2000))
        is_plain = reason.contains("' is not ") | (reason == EMPTY_ROW)
        fault = F.when(is_plain, reason).otherwise(quoting)
        rows = rows.withColumns({PLACE: F.col(place), "_fault": fault})
        empty = {column for column in columns if not _stats(files, column).filled}
        return cls(only(rows, [PLACE, "_fault", *columns]), empty, schema.notes)


@dataclass(frozen=True)
class Retyping:
    name: str
    table: Table
    """Its `columns` are only those to be read."""
    timezone: str
    settled: Mapping[str, Settled]
    """Each column to be read."""
    keeps_words: bool | None
    """Whether NULL and ? were levels in the table, as in a typed source. None if unknown."""

    @classmethod
    def of_given(cls, shape: Shape, stored: T.StructType) -> Self:
        """A column that reaches the table through queries has the recodings of their sources."""
        project, record = shape.project, shape.records[shape.table]
        table, way = project.tables[shape.table], way_to(project, shape.table)
        is_export = {"_file", "_row"} <= {*shape.given}
        columns = {}
        for column in shape.read:
            declared = table.column(column)
            earlier = [record.looked_up[column]] if column in record.looked_up else way[-2::-1]
            inherited = [project.tables[t].columns.get(column) for t in earlier]
            if column not in table.columns and (found := next(filter(None, inherited), None)):
                declared = _repeatable(Column(map=found.map, missing=found.missing))
            columns[column] = _repeatable(declared) if is_export else declared
        keeps_words = _has_own_types(project.tables[way[0]], shape.records[way[0]])
        settled = _settled(record, stored, columns)
        table = table.model_copy(update={"columns": columns})
        return cls(shape.table, table, project.timezone, settled, keeps_words)

    @classmethod
    def of_derived(cls, shape: Shape, name: str, stored: T.StructType, own: list[str]) -> Self:
        table = shape.project.tables[name]
        table = table.model_copy(update={"columns": {c: table.column(c) for c in own}})
        settled = _settled(shape.records[name], stored, own)
        return cls(name, table, shape.project.timezone, settled, keeps_words=True)

    def schema(self, files: Surveyed) -> Schema:
        settled = {c: self._as_delivered(c, known, files) for c, known in self.settled.items()}
        declared = {c: _as_written(own, _stats(files, c)) for c, own in self.table.columns.items()}
        table = self.table.model_copy(update={"columns": declared})
        narrow = [
            (file, replace(found, columns={c: s for c, s in found.columns.items() if c in settled}))
            for file, found in files
        ]
        schema = decide_schema(self.name, table, self.timezone, narrow, settled)
        readings = schema.readings
        if (keeps := self.keeps_words) is not None:
            readings = [{c: replace(r, is_typed=keeps) for c, r in own.items()} for own in readings]
        return replace(schema, readings=readings, with_text=False)

    def of_frame(self, rows: DataFrame) -> Typed:
        """The rows have `PLACE`, and the columns to be read."""
        found = stats_of(rows, self.table)
        files = [(FileStats(self.name, found.columns, stated=found.stated_formats()), found)]
        schema = replace(self, settled={**self.settled, PLACE: Settled("integer")}).schema(files)
        return Typed.of(typed_as(rows, self.name, schema), PLACE, schema, files)

    def _as_delivered(self, column: str, known: Settled, files: Surveyed) -> Settled:
        """A file's own decimal mark counts, and an amount need not be whole because others were."""
        if known.type not in ("integer", "number", "decimal"):
            return known
        first, traits = files[0][0], _stats(files, column).traits
        sure = first.stated.get(column) or first.number_habit
        known = replace(known, format=sure or known.format)
        is_clear = bool(sure) or "two readings" not in traits
        spellings = [sure] if sure and "two readings" in traits else NUMBER_FORMATS
        has_fractions = any(f"fraction in {spelling}" in traits for spelling in spellings)
        is_free = not self.table.column(column).type and not is_identifier(column, self.table)
        is_widened = known.type == "integer" and has_fractions and is_clear and is_free
        return replace(known, type="number") if is_widened else known


def _stats(files: Surveyed, column: str) -> ColumnStats:
    return sum((file.columns.get(column, ColumnStats()) for file, _ in files), ColumnStats())


def _as_written(declared: Column, stats: ColumnStats) -> Column:
    """A `format` describes the extract. A workbook or a program writes its values plainly."""
    if not declared.format or 2 * stats.fits[declared.format] >= stats.values:
        return declared
    plain = POINT if declared.format in NUMBER_FORMATS else ISO
    return declared.model_copy(update={"format": plain})


def _repeatable(declared: Column) -> Column:
    """For values that may be recoded already: not a `map` that would change them again."""
    changes_again = any(declared.map.get(new, new) != new for new in declared.map.values())
    return declared.model_copy(update={"map": {}}) if changes_again else declared


def _has_own_types(table: Table, record: TableRecord) -> bool | None:
    if table.sql:
        return None
    if not any(audit.size for audit in record.files.values()):  # A database or a Delta table.
        return True
    formats = {table.format or format_by_ending(file) or "csv" for file in record.files}
    return formats.isdisjoint(_WITHOUT_TYPES)


def _settled(
    record: TableRecord, stored: T.StructType, columns: Collection[str]
) -> dict[str, Settled]:
    """Loads decide nothing about columns that are derived, looked up or empty."""

    def of_type(kind: T.DataType) -> Settled:
        name = next((name for family, name in _TYPES.items() if isinstance(kind, family)), "string")
        if isinstance(kind, T.DecimalType):
            return Settled(name, digits=(kind.precision - kind.scale, kind.scale))
        return Settled(name, scales_percent=True)

    return {c: record.settled.get(c) or of_type(stored[c].dataType) for c in columns}
