"""The record of what each stage published: one JSON file per entry, never rewritten."""

import hashlib
import json
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

import basketlift
from basketlift.engine.storage import Storage
from basketlift.errors import ProjectError

FORMAT = 1


class TableVersion(BaseModel, frozen=True):
    version: int
    # Version numbers start again when a table is deleted and rebuilt; stamps never repeat.
    stamp: str

    def has_rows_of(self, other: "TableVersion | None") -> bool:
        return other is not None and other.stamp == self.stamp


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


class Manifest:
    def __init__(self, workspace: str, storage: Storage) -> None:
        self._folder = f"{workspace}/manifest"
        self._storage = storage
        self._files: dict[str, list[str]] = {}
        for found in storage.find(self._folder, "*/*.json"):
            self._files.setdefault(found.location.split("/")[-2], []).append(found.location)
        self.latest = {stage: self._read(files[-1]) for stage, files in self._files.items()}

    def history(self, stage: str) -> list[Entry]:
        """Every entry of a stage, oldest first."""
        return [self._read(file) for file in self._files.get(stage, [])]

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
        stored = json.loads(self._storage.read(file))
        if stored["format"] > FORMAT:
            raise ProjectError(
                f"{file} was written by a newer basketlift (format {stored['format']}).",
                "Upgrade basketlift.",
            )
        return Entry.model_validate(stored)


def fingerprint(inputs: object) -> str:
    """Changes when the inputs do, or the code that works on them."""
    return digest((_code_digest(), inputs))


def digest(inputs: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(inputs)).encode()).hexdigest()


@cache
def _code_digest() -> str:
    code = hashlib.sha256(basketlift.__version__.encode())
    for source in sorted(Path(basketlift.__file__).parent.rglob("*.py")):
        code.update(source.read_bytes())
    return code.hexdigest()
