"""Parquet files, cut at row groups."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.parquet as pq

from basketlift.mart.extracts import Extract
from basketlift.mart.sources.part import Part
from basketlift.mart.text.layout import Cells
from basketlift.mart.text.scanning import Split
from basketlift.mart.values.typed import typed_cells

PART_ROWS = 750_000
BATCH_ROWS, BATCH_BYTES = 250_000, 64 << 20
# The footer gives sizes as encoded, so only decoding a few rows at a time shows how large they are.
_STEP_ROWS, _STEP_BYTES = 4096, 8 << 20


@dataclass
class ParquetPart(Part):
    """Some row groups of a Parquet file."""

    groups: list[int]
    step_rows: int
    steps: slice = field(default_factory=lambda: slice(None))
    """Two tasks share a large row group. Decoding it twice costs little."""

    def own_cells(self) -> Iterator[Cells]:
        with self.extract.open() as file:
            parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
            in_utc = {c.path for c in parquet.schema if c.physical_type == "INT96"}
            if not parquet.metadata.num_rows:
                yield typed_cells(pa.RecordBatch.from_pylist([], parquet.schema_arrow), in_utc)
                return
            steps = parquet.iter_batches(self.step_rows, self.groups, use_threads=False)
            for batch in _joined(islice(steps, self.steps.start, self.steps.stop)):
                yield typed_cells(batch, in_utc)


def _joined(steps: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for step in steps:
        held.append(step)
        rows, size = rows + len(step), size + step.get_total_buffer_size()
        if rows >= BATCH_ROWS or size >= BATCH_BYTES:
            yield pa.concat_batches(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.concat_batches(held)


def parquet_parts(extract: Extract, file: int) -> list[Part]:
    with extract.open() as opened:
        metadata = pq.read_metadata(opened)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    row_bytes = sum(group.total_byte_size for group in groups) // max(1, metadata.num_rows)
    step_rows = min(_STEP_ROWS, 1 + _STEP_BYTES // max(1, row_bytes))
    parts: list[Part] = []
    waiting: list[int] = []
    rows = 0
    for at, group in enumerate(groups):
        waiting, rows = [*waiting, at], rows + group.num_rows
        if rows >= PART_ROWS:
            starts = [0, rows // step_rows // 2] if len(waiting) == 1 else [0]
            parts += [
                ParquetPart(extract, Split(file), waiting, step_rows, slice(*ends))
                for ends in pairwise([*starts, None])
            ]
            waiting, rows = [], 0
    if waiting or not parts:
        parts.append(ParquetPart(extract, Split(file), waiting, step_rows))
    return parts
