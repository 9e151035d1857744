"""A local Delta table as the Parquet files of one version, found without Spark.

Spark's own Delta reader runs a job to list them for every query, which takes longer than most
queries on a laptop do.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_GLOB_CHARACTERS = str.maketrans({char: f"\\{char}" for char in "\\*?[]{}"})


class PlainFiles(NamedTuple):
    files: list[Path]
    schema: str
    """In Spark's JSON."""

    def read(self, spark: "SparkSession") -> "DataFrame":
        from pyspark.sql.types import StructType

        reader = spark.read.schema(StructType.fromJson(json.loads(self.schema)))
        return reader.parquet(*(str(file).translate(_GLOB_CHARACTERS) for file in self.files))


def plain_files(location: str, version: int) -> PlainFiles | None:
    """None where the files alone are not the table, as with partitions or deletion vectors."""
    try:
        table = DeltaTable(Path(location), version)
    except DeltaError:
        return None
    if table.protocol().min_reader_version > 1 or table.metadata().partition_columns:
        return None
    names = pa.table(table.get_add_actions())["path"].to_pylist()
    files = sorted(Path(location, unquote(name)) for name in names)
    is_whole = bool(files) and all(file.exists() for file in files)
    return PlainFiles(files, table.schema().to_json()) if is_whole else None
