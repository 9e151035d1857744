"""The record of what each stage published: one JSON file per entry, never rewritten."""

import hashlib
import json
from datetime import date, datetime
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from basketlift.engine.storage import Storage
from basketlift.errors import ProjectError
from basketlift.metrics.records import Record

FORMAT = 2


class TableVersion(BaseModel, frozen=True):
    version: int
    # Version numbers start again when a table is deleted and rebuilt; stamps never repeat.
    stamp: str

    def has_rows_of(self, other: "TableVersion | None") -> bool:
        return other is not None and other.stamp == self.stamp


class StageResult(Record):
    """What a stage found. Reports, MLflow and later stages read this, and Python users its JSON."""

    stage: ClassVar[str]


Result = TypeVar("Result", bound=StageResult)


class Entry(BaseModel, frozen=True, ser_json_inf_nan="null"):
    format: int = FORMAT
    project: str
    stage: str
    finished: datetime
    seconds: float
    fingerprint: str | None
    as_of: date | None
    read: dict[str, TableVersion]
    tables: dict[str, TableVersion]
    summary: list[str]
    warnings: list[str]
    alarms: list[str]
    facts: dict[str, Any]
    """The stage's result as plain data. Format 1 lacks some fields, which have defaults."""

    def result(self, kind: type[Result]) -> Result:
        return kind.model_validate(self.facts)


class Manifest:
    def __init__(self, workspace: str, storage: Storage) -> None:
        self._folder = f"{workspace}/manifest"
        self._storage = storage
        self._files: dict[str, list[str]] = {}
        for found in storage.find(self._folder, "*/*.json"):
            self._files.setdefault(found.location.split("/")[-2], []).append(found.location)
        self.latest = {stage: self._read(files[-1]) for stage, files in self._files.items()}

    def result(self, kind: type[Result]) -> Result | None:
        """The latest of this kind."""
        return self.latest[kind.stage].result(kind) if kind.stage in self.latest else None

    def history(self, stage: str) -> list[Entry]:
        """Every entry of a stage, oldest first."""
        return [self._read(file) for file in self._files.get(stage, [])]

    def writer_of(self, stage: str, table: str, at: TableVersion) -> Entry | None:
        """The entry that published these rows of a table."""
        written = (e for e in reversed(self.history(stage)) if at.has_rows_of(e.tables.get(table)))
        return next(written, None)

    def published(self) -> dict[str, TableVersion]:
        """Compaction gives the same rows, under the same stamp, a later version."""
        stages = [entry for stage, entry in self.latest.items() if stage != "maintain"]
        tables = {name: at for entry in stages for name, at in entry.tables.items()}
        compacted = self.latest["maintain"].tables if "maintain" in self.latest else {}
        return tables | {
            name: at for name, at in compacted.items() if at.has_rows_of(tables.get(name))
        }

    def forget_all_but(self, entries: list[Entry]) -> int:
        """Returns how many entries were deleted."""
        unwanted = [
            f for files in self._files.values() for f in files if self._read(f) not in entries
        ]
        for file in unwanted:
            self._storage.delete(file)
        self._files = {
            s: [f for f in files if f not in unwanted] for s, files in self._files.items()
        }
        return len(unwanted)

    def publish(self, entry: Entry) -> None:
        files = self._files.setdefault(entry.stage, [])
        number = int(Path(files[-1]).stem) + 1 if files else 1
        file = f"{self._folder}/{entry.stage}/{number:08}.json"
        content = entry.model_dump_json()
        self._storage.write(file, content.encode())
        files.append(file)
        # As a later run will read it, so that both see the same plain JSON.
        self.latest[entry.stage] = Entry.model_validate_json(content)

    def _read(self, file: str) -> Entry:
        return Entry.model_validate(read_stored(self._storage, file))


def read_stored(storage: Storage, file: str) -> dict[str, Any]:
    stored = json.loads(storage.read(file))
    if stored.get("format") not in range(1, FORMAT + 1):
        raise ProjectError(
            f"{file} is in format {stored.get('format')}, which this basketlift does not know.",
            "Upgrade basketlift.",
        )
    return dict(stored)


def digest(inputs: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(inputs)).encode()).hexdigest()
