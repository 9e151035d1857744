"""Files read by Spark tasks in two passes: statistics, then typed rows."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain, count, groupby, pairwise, repeat
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from basketlift.engine import driver, payloads
from basketlift.engine.deployment import tasks_see
from basketlift.engine.frames import parquet_rows, spark_schema
from basketlift.errors import DataRefused, ProjectError
from basketlift.mart.extracts import Extract
from basketlift.mart.parts import parts_of
from basketlift.mart.schema import Schema, decide_schema
from basketlift.mart.source_stats import SourceStats, gather_stats
from basketlift.mart.sources.parquet import ParquetPart
from basketlift.mart.sources.part import Part, folder_values, unreadable
from basketlift.mart.sources.text import TextPart
from basketlift.mart.staging import Staged, stage
from basketlift.mart.text.delimited import Delimited
from basketlift.mart.text.scanning import EMPTY_ROW
from basketlift.mart.values.inference import FileStats, Settled
from basketlift.project.tables import Table

# Below this size, starting tasks takes longer than the first pass itself.
_GATHERED_IN_PLACE = 16 << 20
_BYTES_PER_TASK = 8 << 20
_OPENED_AT_A_TIME = 8
_WRITTEN_BY_A_TASK = re.compile(r"(^|/)(part[-_.]|\d{5,6}_\d)[^/]*$")


@dataclass(frozen=True)
class Arrival:
    """A source's rows with `_file`, `_row`, `_reason` (why one is unreadable) and `_text`."""

    rows: DataFrame
    schema: Schema
    read: dict[str, int]
    """The number of data rows in each file."""
    titles: dict[str, str] = field(default_factory=dict)
    staged: Staged | None = None
    """The files that `rows` reads."""


@dataclass(frozen=True)
class FileReading:
    """How some files will be read, as their first pass has settled it."""

    parts: list[Part]
    schema: Schema
    read: dict[str, int]

    def typed_rows(self, part: Part) -> Iterator[pa.RecordBatch]:
        split = part.split
        return self.schema.rows(part.cells(), split.file, part.extract.name, split.rows_before)

    def arrival(self, spark: SparkSession, staging: Path | None = None) -> Arrival:
        """With a folder for `staging`, the rows are typed now, and read from there."""
        schema, staged = spark_schema(self.schema.arrow), None
        if staging:
            staged = self._staged(spark, staging)
            rows = parquet_rows(spark, [*staged.sound, *staged.unreadable], schema)
        else:
            _require_seen(spark, self.parts)
            rows = payloads.fan_out(spark, self.parts, self.typed_rows, schema, _tasks(self.parts))
        titles: dict[str, str] = {}
        for part in self.parts:
            if isinstance(part, TextPart):
                titles |= part.layout.titles()
        return Arrival(rows, self.schema, self.read, titles, staged)

    def unstaged(self, spark: SparkSession) -> DataFrame:
        """Typed by the driver if they are few, or not too many and only on its disk."""
        if _size(self.parts) > driver.DRIVER_BYTES or not _are_read_here(spark, self.parts):
            return self.arrival(spark).rows
        batches = chain.from_iterable(map(self.typed_rows, self.parts))
        return driver.frame_of(spark, pa.Table.from_batches(batches, self.schema.arrow))

    def _staged(self, spark: SparkSession, folder: Path) -> Staged:
        def write(number: int, parts: list[Part]) -> Staged:
            batches = chain.from_iterable(map(self.typed_rows, parts))
            return stage(batches, self.schema, folder, number)

        if _are_read_here(spark, self.parts):
            return write(0, self.parts)
        tasks, whole = _tasks(self.parts), Staged()
        edges = [task * len(self.parts) // tasks for task in range(tasks + 1)]
        jobs = [(task, self.parts[a:b]) for task, (a, b) in enumerate(pairwise(edges))]
        written = payloads.fan_out(spark, jobs, lambda job: [payloads.wrap(write(*job))])
        for staged in payloads.collect(written):
            whole.add(staged)
        return whole


def plan_reading(
    spark: SparkSession,
    name: str,
    table: Table,
    extracts: list[Extract],
    timezone: str,
    earlier: Mapping[str, Settled],
    *,
    adds: bool = False,
) -> FileReading:
    """With `adds`, the files join others of the table that are already loaded."""
    with ThreadPoolExecutor(_OPENED_AT_A_TIME) as threads:
        parts = list(chain.from_iterable(threads.map(parts_of, extracts, count(), repeat(table))))
    placed, ends = first_pass(spark, parts, table)
    has_rows = any(found.rows for _, found in ends)
    if adds and not has_rows and all(_WRITTEN_BY_A_TASK.search(e.name) for e in extracts):
        return FileReading([], Schema([{}], {}, [], [], False), {e.name: 0 for e in extracts})
    _require_rows(name, table, ends)
    for _, found in ends:
        if has_rows and not found.rows:  # An empty part may have no header, or another.
            found.columns.clear()
    files = [(file_stats(last, found), found) for last, found in ends]
    _require_one_table([file for file, _ in files])
    schema = decide_schema(name, table, timezone, files, earlier)
    schema.notes.extend(note for last, found in ends for note in file_notes(last, found))
    return FileReading(placed, schema, {file.name: found.rows for file, found in files})


def first_pass(
    spark: SparkSession, parts: list[Part], table: Table
) -> tuple[list[Part], list[tuple[Part, SourceStats]]]:
    """The parts, which now know what precedes them; and each file's last part and statistics."""
    placed: list[Part] = []
    ends: list[tuple[Part, SourceStats]] = []
    for _, group in groupby(_with_stats(spark, parts, table), lambda pair: pair[0].split.file):
        whole, records = SourceStats(), 0
        for part, found in group:
            split = replace(part.split, rows_before=whole.rows, records_before=records)
            placed.append(replace(part, split=split))
            whole.add(found)
            if isinstance(part, TextPart):
                _require_sound_text(part, whole)
                records += part.state.records
        ends.append((placed[-1], whole))
    return placed, ends


def _size(parts: list[Part]) -> int:
    extracts = {part.extract for part in parts}
    return sum(extract.size * (5 if extract.compression else 1) for extract in extracts)


def _locations(parts: list[Part]) -> list[str]:
    return sorted({part.extract.location for part in parts})


def _are_read_here(spark: SparkSession, parts: list[Part]) -> bool:
    """By the driver, because they are small or only on its disk."""
    return _size(parts) < _GATHERED_IN_PLACE or not tasks_see(spark, _locations(parts))


def _require_seen(spark: SparkSession, parts: list[Part]) -> None:
    if not tasks_see(spark, _locations(parts)):
        raise ProjectError(
            f"The executors cannot see the folder of {parts[0].extract.location}.",
            "Put the extracts on a shared mount, or at a location such as hdfs:// or s3a://.",
        )


def _tasks(parts: list[Part]) -> int:
    return min(len(parts), 1 + _size(parts) // _BYTES_PER_TASK)


def _gather_all(
    spark: SparkSession, parts: list[Part], table: Table
) -> list[tuple[Part, SourceStats | DataRefused]]:
    if len(parts) == 1 or _are_read_here(spark, parts):
        return [_gather_part(part, table) for part in parts]
    gathered = payloads.fan_out(
        spark, parts, lambda part: [payloads.wrap(_gather_part(part, table))], tasks=_tasks(parts)
    )
    return payloads.collect(gathered)


def _gather_part(part: Part, table: Table) -> tuple[Part, SourceStats | DataRefused]:
    try:
        return part, gather_stats(part.cells(), table)
    except (OSError, pa.ArrowInvalid) as error:
        return part, unreadable(part.extract, error)
    except DataRefused as refusal:
        return part, refusal


def _with_stats(
    spark: SparkSession, parts: list[Part], table: Table
) -> list[tuple[Part, SourceStats]]:
    """Each part with its statistics. One that turns out to start inside quotes is read again."""
    done: dict[int, tuple[Part, SourceStats]] = {}
    due = dict(enumerate(parts))
    while due:
        results = _gather_all(spark, list(due.values()), table)
        for index, (part, found) in zip(due, results, strict=True):
            if isinstance(found, DataRefused):
                raise found
            done[index] = part, found
        due = {}
        for index in range(1, len(parts)):
            before, part = done[index - 1][0], done[index][0]
            if part.split.start and isinstance(before, TextPart):
                carried = before.state.unfinished
                if carried != part.split.carried:
                    due[index] = replace(part, split=replace(part.split, carried=carried))
    return [done[index] for index in range(len(parts))]


def _require_sound_text(part: TextPart, so_far: SourceStats) -> None:
    file, state = part.extract.name, part.state
    if open_quote := state.runaway or (part.split.is_last and state.unfinished):
        raise DataRefused(
            f"{file} has a quote that is never closed, in the row {str(open_quote)[:80]!r}.",
            "The file may be truncated. Fetch it again, or mend that row.",
        )
    if so_far.last_fault not in (None, EMPTY_ROW) and not part.ends_with_newline:
        raise DataRefused(
            f"{file} looks truncated: it stops inside row {so_far.rows:,} ({so_far.last_fault}).",
            "Fetch it again. If it is whole, end its last line with a line break.",
        )


def _require_rows(name: str, table: Table, files: list[tuple[Part, SourceStats]]) -> None:
    """An empty extract is a failed export. But Spark writes a part for a task without rows."""
    has_rows = any(found.rows for _, found in files)
    for last, found in files:
        extract = last.extract
        is_undated_parquet = isinstance(last, ParquetPart) and not extract.recency[0]
        is_part = is_undated_parquet or _WRITTEN_BY_A_TASK.search(extract.name)
        if not (found.rows or table.allow_empty or (has_rows and is_part)):
            raise DataRefused(
                f"{extract.name} is empty: it has no data rows.",
                f"Fetch it again. If it is meant to be, set tables.{name}.allow_empty: true.",
            )


def _require_one_table(files: list[FileStats]) -> None:
    """Files of words alone and no header would each give up their first row as one."""
    own = {
        file.name: file.columns.keys() - folder_values(file.name) for file in files if file.columns
    }
    for one, other in pairwise(own):
        if own[one].isdisjoint(own[other]):
            raise DataRefused(
                f"{one} and {other} have no column in common.",
                "If they lack a header, name their columns in `header`. Otherwise narrow `source`.",
            )


def file_notes(last: Part, found: SourceStats) -> list[str]:
    notes = list(last.notes)
    notes += [f"skipped the line '{line}', which is no data" for line in found.skipped]
    if more := found.skipped_lines - len(found.skipped):
        notes.append(f"skipped {more:,} more such lines")
    return [f"{last.extract.name}: {note}" for note in notes]


def file_stats(last: Part, found: SourceStats) -> FileStats:
    if not isinstance(last, TextPart):
        return FileStats(last.extract.name, found.columns, stated=found.stated_formats())
    if isinstance(last.layout, Delimited):
        # Trailing separators make columns with neither a name nor a value.
        for column in last.layout.header.unnamed:
            if column in found.columns and not found.columns[column].filled:
                del found.columns[column]
    return FileStats(last.extract.name, found.columns, last.layout.separator, last.stated)
