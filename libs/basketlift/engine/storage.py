"""Files at any location. An address is taken as it is written, with no percent escapes."""

from __future__ import annotations

import glob
import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from basketlift.engine.s3 import S3Access

_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True, order=True)
class FileStatus:
    location: str
    size: int
    modified_ns: int
    is_folder: bool
    changed_ns: int = 0
    """When it was last touched in any way. Unlike `modified_ns`, no program can set it back."""


class Storage(Protocol):
    s3: S3Access | None = None
    """What a task needs in order to read here."""

    def status(self, location: str) -> FileStatus | None: ...

    def exists(self, location: str) -> bool:
        return self.status(location) is not None

    def find(self, folder: str, pattern: str) -> list[FileStatus]:
        """What matches a glob below `folder`, whose own name is taken literally. Sorted."""

    def read(self, location: str, limit: int | None = None) -> bytes: ...

    def write(self, location: str, content: bytes) -> None:
        """Readers see the old content or the new, never a part."""

    def move(self, source: str, target: str) -> None:
        """Replaces the target in one step. If the source is gone, it fails and changes nothing."""

    def delete(self, location: str) -> None:
        """Removes a file, or a folder and all that it holds, if it is there."""


def is_local(location: str) -> bool:
    return "://" not in location


def draft_beside(location: str) -> str:
    return f"{location.rpartition('/')[0]}/.{uuid.uuid4().hex}.draft"


class LocalStorage(Storage):
    def status(self, location: str) -> FileStatus | None:
        return _local_status(Path(location)) if Path(location).exists() else None

    def find(self, folder: str, pattern: str) -> list[FileStatus]:
        names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        return sorted(_local_status(Path(folder, name)) for name in names)

    def read(self, location: str, limit: int | None = None) -> bytes:
        with Path(location).open("rb") as file:
            return file.read(limit)

    def write(self, location: str, content: bytes) -> None:
        path = Path(location)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def move(self, source: str, target: str) -> None:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(source).replace(target)

    def delete(self, location: str) -> None:
        if Path(location).is_dir():
            shutil.rmtree(location)
        else:
            Path(location).unlink(missing_ok=True)
            Path(location).with_name(f".{Path(location).name}.crc").unlink(missing_ok=True)


def _local_status(path: Path) -> FileStatus:
    stat = path.stat()
    return FileStatus(str(path), stat.st_size, stat.st_mtime_ns, path.is_dir(), stat.st_ctime_ns)


class RemoteStorage(Storage, ABC):
    """Globs mean what they mean on a local disk. Hadoop's own know no `**`."""

    @abstractmethod
    def listing(self, folder: str, *, deep: bool) -> list[FileStatus]:
        """Each location starts with `folder` as it is written. Empty if there is no such folder."""

    def find(self, folder: str, pattern: str) -> list[FileStatus]:
        return sorted(self._matching(folder, pattern.split("/")))

    def _matching(self, folder: str, parts: Sequence[str]) -> Iterator[FileStatus]:
        first, *rest = parts
        if first == "**":
            for found in self.listing(folder, deep=True):
                if _fits(found.location[len(folder) + 1 :].split("/"), parts):
                    yield found
        elif _WILDCARD.search(first):
            for found in self.listing(folder, deep=False):
                if not _fits([found.location[len(folder) + 1 :]], [first]):
                    continue
                if not rest:
                    yield found
                elif found.is_folder:
                    yield from self._matching(found.location, rest)
        elif rest:
            yield from self._matching(f"{folder}/{first}", rest)
        elif named := self.status(f"{folder}/{first}"):
            yield named


def _fits(names: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether a path matches a glob. No wildcard matches a leading dot."""
    if not names or not parts:
        return not names and set(parts) <= {"**"}
    is_hidden = names[0].startswith(".") and not parts[0].startswith(".")
    if parts[0] == "**":
        return _fits(names, parts[1:]) or (not is_hidden and _fits(names[1:], parts))
    return not is_hidden and fnmatchcase(names[0], parts[0]) and _fits(names[1:], parts[1:])
