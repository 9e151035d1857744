"""Local Delta tables as plain Parquet files, whose log delta-rs reads and writes.

Spark's Delta connector runs jobs over the log for every query and commit, which take longer than
most work on a laptop does. It is still used for all that is more than adding and replacing files.
"""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, create_table_with_add_actions

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_FIRST_PROTOCOL = (1, 2)
_NEEDS_MORE = re.compile(
    r'"name":"[^"]*[ ,;{}()=\\][^"]*"|"(timestamp_ntz|void|variant|udt|interval[^"]*)"'
)
"""Names and types in a schema that a table of the first protocol cannot have."""


class PlainFiles(NamedTuple):
    """One version of a table."""

    files: list[Path]
    schema: Schema

    def read(self, spark: SparkSession) -> DataFrame:
        from pyspark.sql.types import StructType

        from basketlift.engine.frames import parquet_rows

        schema = StructType.fromJson(json.loads(self.schema.to_json()))
        return parquet_rows(spark, self.files, schema)

    def cells(self) -> int:
        return sum(pq.read_metadata(file).num_rows for file in self.files) * len(self.schema.fields)

    @property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema(field.remove_metadata() for field in pa.schema(self.schema.to_arrow()))

    def to_arrow(self) -> pa.Table:
        paths = list(map(str, self.files))
        return pq.read_table(
            paths, schema=self.arrow_schema, partitioning=None, coerce_int96_timestamp_unit="us"
        )


def plain_files(location: str, version: int) -> PlainFiles | None:
    """None where the files alone are not the table, as with partitions or deletion vectors."""
    if (table := _plain_table(location, version)) is None:
        return None
    names = pa.table(table.get_add_actions())["path"].to_pylist()
    files = sorted(Path(location, unquote(name)) for name in names)
    is_whole = bool(files) and all(file.exists() for file in files)
    return PlainFiles(files, table.schema()) if is_whole else None


def write_plain(
    location: str,
    rows: DataFrame,
    properties: Mapping[str, str],
    *,
    append: bool,
    ready: Sequence[Path] = (),
) -> bool:
    """Commits a new version, or returns False if that takes Spark's connector.

    `ready` are Parquet files that hold just these rows, and may be moved into the table.
    """
    described, table = rows.schema.toNullable().json(), None
    if _NEEDS_MORE.search(described) or unquote(location) != location:
        return False
    schema = Schema.from_json(described)
    if Path(location, "_delta_log").exists():
        table = _plain_table(location, None)
        if table is None or (append and table.schema() != schema):
            return False
    folder = Path(location)
    added = _move_in(folder, ready) if ready else _write_files(folder, rows)
    try:
        if table is None:
            create_table_with_add_actions(location, schema, added, configuration=properties)
        else:
            table.create_write_transaction([*added], "append" if append else "overwrite", schema)
    except (DeltaError, OSError):  # A commit is a hard link, which some file systems lack.
        for file in ready:
            shutil.move(folder / file.name, file)
        return False
    return True


def _plain_table(location: str, version: int | None) -> DeltaTable | None:
    try:
        table = DeltaTable(Path(location), version)
    except (DeltaError, OSError):
        return None
    protocol = table.protocol()
    is_first = (protocol.min_reader_version, protocol.min_writer_version) == _FIRST_PROTOCOL
    return table if is_first and not table.metadata().partition_columns else None


def _write_files(folder: Path, rows: DataFrame) -> list[AddAction]:
    unfinished = folder / "_unfinished"
    try:
        rows.write.parquet(str(unfinished), mode="overwrite")
        return _move_in(folder, sorted(unfinished.glob("*.parquet")))
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _move_in(folder: Path, parts: Sequence[Path]) -> list[AddAction]:
    """Until they are committed, they are no part of the table."""
    folder.mkdir(parents=True, exist_ok=True)
    added = []
    for part in parts:
        file = Path(shutil.move(part, folder / part.name))
        stat, stats = file.stat(), json.dumps({"numRecords": pq.read_metadata(file).num_rows})
        added.append(AddAction(file.name, stat.st_size, {}, int(stat.st_mtime * 1000), True, stats))
    return added
