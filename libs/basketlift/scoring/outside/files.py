"""Rows that are given as a file, which is read as an extract of the table would be."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

from basketlift.engine.storage import Storage, is_local
from basketlift.errors import DataRefused, ProjectError
from basketlift.mart.extracts import Extract, delta_commits, find_extracts, format_by_ending
from basketlift.mart.files import FileReading, file_notes, file_stats, first_pass
from basketlift.mart.parts import parts_of
from basketlift.mart.sources.part import Part, unreadable
from basketlift.mart.sources.text import TextPart
from basketlift.project.tables import Table
from basketlift.scoring.outside.frames import require_rows
from basketlift.scoring.outside.originals import Originals, cells_as_given
from basketlift.scoring.outside.retyping import Retyping, Surveyed, Typed
from basketlift.workspace.export_files import Outgoing, require_room, write_file

# The table's own settings describe its extracts. Each step takes more of them for the given file.
_BORROWED = (
    ("keep_totals",),
    ("keep_totals", "encoding", "sheet"),
    ("keep_totals", "encoding", "sheet", "separator", "header", "skip"),
)


class RowsFile:
    """A file, or a folder of parts, and the file that its rows go to with their scores."""

    def __init__(self, location: str, output: Path, storage: Callable[[str], Storage]) -> None:
        is_remote = not is_local(location)
        self._location = location.rstrip("/") if is_remote else str(Path(location).absolute())
        self.name, self._output, self._storage = self._location.rpartition("/")[2], output, storage
        self._extracts = self._find()
        self._require_another_output()
        self.columns: Sequence[str] = ()
        self._parts: list[Part] = []
        self._surveyed: Surveyed = ()

    def open(self, table: Table, known: set[str]) -> None:
        """Finds the layout under which the file has some of the `known` columns."""
        has_ending = all(format_by_ending(extract.name) for extract in self._extracts)
        plain = Table(source=(self._location,), format=None if has_ending else table.format)
        layouts = [plain.model_copy(update=table.model_dump(include={*b})) for b in _BORROWED]
        refusal = None
        for at, layout in enumerate(layouts):
            if layout in layouts[:at]:
                continue
            try:
                parts, columns = self._laid_out(layout)
            except DataRefused as error:
                refusal = error
                continue
            if known.intersection(columns) or not self._parts:
                self._parts, self.columns = parts, columns
            if known.intersection(columns):
                return
        if refusal and not self._parts:
            raise refusal
        require_rows(self.name, len(self.columns))

    def typed(self, spark: SparkSession, retyping: Retyping) -> Typed:
        reading = self.reading(spark, retyping)
        return Typed.of(reading.unstaged(spark), "_row", reading.schema, self._surveyed)

    def reading(self, spark: SparkSession, retyping: Retyping) -> FileReading:
        """Its `_row` counts on from file to file."""
        parts, ends = first_pass(spark, self._parts, retyping.table)
        sizes = [found.rows for _, found in ends]
        require_rows(self.name, sum(sizes))
        require_room(self._output, self.name, sum(sizes))
        self._parts = parts
        self._surveyed = [(file_stats(last, found), found) for last, found in ends]
        for file, found in self._surveyed:
            lacking = retyping.settled.keys() - file.columns.keys()
            if found.rows and lacking:
                raise DataRefused(
                    f"{file.name} lacks {', '.join(sorted(lacking))}, which the other files have.",
                    "Give them all the same columns.",
                )
        schema = retyping.schema(self._surveyed)
        schema.notes.extend(note for last, found in ends for note in file_notes(last, found))
        before = [0, *accumulate(sizes)]
        numbered = [
            replace(
                p, split=replace(p.split, rows_before=before[p.split.file] + p.split.rows_before)
            )
            for p in parts
        ]
        return FileReading(numbered, schema, {})

    def write(self, scores: Outgoing, texts: set[str]) -> None:
        """`scores` has a row for each of the file's. `texts` are no numbers in the mart."""
        files = [file for file, _ in self._surveyed]
        originals = Originals.of(self._parts, files, texts, self._output.suffix.lower() == ".csv")
        schema = pa.schema([*originals.schema, *scores.schema])
        batches = self._side_by_side(originals.batches(), iter(scores.batches), schema.names)
        write_file(self._output, self.name, Outgoing(schema, batches, scores.total))

    def _side_by_side(
        self, left: Iterator[pa.RecordBatch], right: Iterator[pa.RecordBatch], names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        waiting = pa.Table.from_batches([next(right)])
        for batch in left:
            while len(waiting) < len(batch) and (more := next(right, None)) is not None:
                waiting = pa.concat_tables([waiting, pa.Table.from_batches([more])])
            if len(waiting) < len(batch):
                break
            columns = [*batch.columns, *waiting[: len(batch)].columns]
            yield from pa.table(columns, names).to_batches(10_000)
            waiting = waiting[len(batch) :]
        else:
            is_same = [e.state for e in self._find()] == [e.state for e in self._extracts]
            if is_same and not len(waiting) and next(right, None) is None:
                return
        raise DataRefused(f"{self.name} changed while it was read.", "Run again once it is whole.")

    def _find(self) -> list[Extract]:
        source = Table(source=(self._location,), load="append")
        if delta_commits(source, self._storage):
            raise ProjectError(
                f"--rows: {self.name} is a Delta table.",
                "Pass it to `basketlift.score` in Python, as a DataFrame.",
            )
        if not (extracts := find_extracts("", source, self._storage)):
            raise ProjectError(f"--rows: no file is found at {self._location}.", "Check the path.")
        return extracts

    def _require_another_output(self) -> None:
        output = self._output.resolve()
        given = [Path(e.location).resolve() for e in self._extracts if is_local(e.location)]
        is_within = given and output.is_relative_to(Path(self._location).resolve())
        if is_within or (output.exists() and any(map(output.samefile, given))):
            raise ProjectError(
                f"-o: {self._output} is, or would become, part of the rows to be scored.",
                "Name another file.",
            )

    def _laid_out(self, layout: Table) -> tuple[list[Part], list[str]]:
        """Of a long file only the first part is read here."""
        parts = [p for at, e in enumerate(self._extracts) for p in parts_of(e, at, layout)]
        parts = [replace(p, keeps_empty_rows=True) if isinstance(p, TextPart) else p for p in parts]
        first = next((part for part in parts if part.extract.size), parts[0])
        try:
            names = chain.from_iterable(map(cells_as_given, first.cells()))
            return parts, list(dict.fromkeys(names))
        except (OSError, pa.ArrowInvalid) as error:
            raise unreadable(first.extract, error) from None
