"""Typed rows on their way into a local mart, as Parquet files that Arrow writes.

The extracts are then read once, however often Spark looks at the rows. Where nothing more is done
to them, the files become the table's own, and no row passes through the JVM.
"""

import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from basketlift.engine import payloads
from basketlift.mart.schema import Schema

_ROWS_PER_GROUP = 250_000


@dataclass
class Staged:
    sound: list[Path] = field(default_factory=list)
    unreadable: list[Path] = field(default_factory=list)
    fates: dict[str, Counter[str]] = field(default_factory=partial(defaultdict, Counter))
    """For each extract, how many rows would be kept and rejected if no setting had a say."""

    def add(self, other: "Staged") -> None:
        self.sound += other.sound
        self.unreadable += other.unreadable
        for file, fates in other.fates.items():
            self.fates[file].update(fates)


def stage(batches: Iterable[pa.RecordBatch], schema: Schema, folder: Path, number: int) -> Staged:
    """Writes one task's rows. Each attempt has names of its own, which sort by `number`."""
    name = f"part-{number:05}-{uuid.uuid4()}"
    staged = Staged([folder / f"{name}.parquet"])
    aside = folder / f"{name}-unreadable.parquet"
    dropped = ["_reason"] if schema.with_text else ["_reason", "_text"]
    no_rows = pa.RecordBatch.from_pylist([], schema.arrow)
    with ExitStack() as files:
        sound = files.enter_context(_writer(staged.sound[0], no_rows.drop_columns(dropped).schema))
        for batch in payloads.rebatched(_counted(batches, staged), _ROWS_PER_GROUP):
            is_sound = batch["_reason"].is_null()
            if is_sound.false_count:
                if not staged.unreadable:
                    staged.unreadable.append(aside)
                    unreadable = files.enter_context(_writer(aside, schema.arrow))
                unreadable.write_batch(batch.filter(pc.invert(is_sound)))
                batch = batch.filter(is_sound)
            sound.write_batch(batch.drop_columns(dropped))
    return staged


def _counted(batches: Iterable[pa.RecordBatch], staged: Staged) -> Iterator[pa.RecordBatch]:
    for batch in filter(len, batches):
        kept = batch["_reason"].null_count
        staged.fates[batch["_file"][0].as_py()].update(kept=kept, rejected=len(batch) - kept)
        yield batch


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[name for name in schema.names if name not in ("_row", "_text")],
        column_encoding={"_row": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        store_schema=False,
    )
