"""The files that a table's `source` names."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

import pyarrow as pa

from basketlift.engine.arrow_storage import arrow_path
from basketlift.engine.s3 import S3Access
from basketlift.engine.storage import FileStatus, Storage
from basketlift.errors import DataRefused
from basketlift.project.tables import Table

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys((".xpt", ".xport"), "xpt"),
    **dict.fromkeys((".sav", ".zsav"), "sav"),
    ".sas7bdat": "sas7bdat",
    ".dta": "dta",
}
# Markers of Spark, lock files of Office, unfinished downloads, and notes that travel with data.
_NO_DATA = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|_(temporary|spark_metadata|impala_insert_staging)/"
    r"|_(SUCCESS|(common_)?metadata|committed_\w+|started_\d+)$|readme(\.\w+)?$"
    r"|licen[cs]e(\.(txt|rst|html?|rtf|docx?))?$)"
    r"|\.(crc|tmp|part|crdownload|md|pdf|ya?ml|log|ini|db|done|sas7bcat|sas7bndx)$|_\$folder\$$",
    re.IGNORECASE,
)
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_]?(0[1-9]|1[0-2])(?:[-_]?([0-3]\d))?")


@dataclass(frozen=True)
class Extract:
    location: str
    name: str
    """The `_file` of its rows: the path below the folder that holds all the table's sources."""
    size: int
    modified_ns: int
    changed_ns: int = 0
    s3: S3Access | None = None

    @property
    def state(self) -> tuple[str, str, int, int, int]:
        """What changes when the file does."""
        return self.location, self.name, self.size, self.modified_ns, self.changed_ns

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePosixPath(self.location).suffix.lower())

    @property
    def format(self) -> str:
        return format_by_ending(self.location) or "csv"

    @property
    def recency(self) -> tuple[str, int, str]:
        """Orders files from old to new. A date in the name counts first: copying resets times."""
        dated = _DATE_IN_NAME.search(self.name)
        return "".join(dated.groups("")) if dated else "", self.modified_ns, self.name

    def open(self) -> pa.NativeFile:
        """The file's bytes: seekable, or else decompressed."""
        system, path = arrow_path(self.location, self.s3)
        if self.compression:
            return system.open_input_stream(path, self.compression)
        return system.open_input_file(path)


def format_by_ending(location: str) -> str | None:
    endings = PurePosixPath(location.lower()).suffixes
    plain = [ending for ending in endings if ending not in COMPRESSIONS]
    return FORMATS.get(plain[-1]) if plain else None


def delta_commits(table: Table, storage: Callable[[str], Storage]) -> list[FileStatus]:
    """The log of the Delta table that is the source, if it is one."""
    if len(table.source) != 1 or table.is_jdbc:
        return []
    return storage(table.source[0]).find(f"{table.source[0]}/_delta_log", "*.json")


def find_extracts(name: str, table: Table, storage: Callable[[str], Storage]) -> list[Extract]:
    """The table's files, each once, by name."""
    found: dict[str, FileStatus] = {}
    folders = []
    for source in table.source:
        folder, files = _files(source, storage(source))
        if not files and table.load == "replace":
            raise DataRefused(
                f"tables.{name}.source: no file is found at {source}.",
                "Put the extract there or correct the path, which is relative to the project file.",
            )
        folders.append(folder + "/")
        found |= {file.location: file for file in files}
    shared = len(os.path.commonprefix(folders).rpartition("/")[0]) + 1  # noqa: RUF071
    return [
        Extract(at, at[shared:], file.size, file.modified_ns, file.changed_ns, storage(at).s3)
        for at, file in sorted(found.items())
    ]


def _files(source: str, storage: Storage) -> tuple[str, list[FileStatus]]:
    """The folder in which a source starts, and its files. A name that exists is no glob."""
    folder, _, pattern = source.rpartition("/")
    if named := storage.status(source):
        if not named.is_folder:
            return folder, [named]
        folder, pattern = source, "**/*"
    while re.search(r"[*?\[]", folder) and not storage.exists(folder):
        folder, _, part = folder.rpartition("/")
        pattern = f"{part}/{pattern}"
    matches = storage.find(folder, pattern)
    if "**" not in pattern:
        matches += [f for m in matches if m.is_folder for f in storage.find(m.location, "**/*")]
    return folder, [
        file
        for file in matches
        if not file.is_folder and not _NO_DATA.search(file.location[len(folder) :])
    ]
