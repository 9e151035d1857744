"""Files at any location that Spark can reach. Local ones need no JVM."""

from __future__ import annotations

import glob
import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from basketlift.errors import ProjectError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True, order=True)
class FileStatus:
    location: str
    size: int
    modified_ns: int
    is_folder: bool
    changed_ns: int = 0
    """When it was last touched in any way. Unlike `modified_ns`, no program can set it back."""


class Storage(Protocol):
    def exists(self, location: str) -> bool: ...

    def find(self, folder: str, pattern: str) -> list[FileStatus]:
        """What matches a glob below `folder`, whose own name is taken literally. Sorted."""

    def read(self, location: str, limit: int | None = None) -> bytes: ...

    def write(self, location: str, content: bytes) -> None:
        """Readers see the old content or the new, never a part."""

    def delete(self, location: str) -> None:
        """Removes a file, or a folder and all that it holds."""


def is_local(location: str) -> bool:
    return "://" not in location


def storage_for(location: str, spark: Callable[[], SparkSession]) -> Storage:
    return LocalStorage() if is_local(location) else HadoopStorage(spark())


class LocalStorage:
    def exists(self, location: str) -> bool:
        return Path(location).exists()

    def find(self, folder: str, pattern: str) -> list[FileStatus]:
        names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        found = [(path, path.stat()) for path in (Path(folder, name) for name in names)]
        return sorted(
            FileStatus(str(path), stat.st_size, stat.st_mtime_ns, path.is_dir(), stat.st_ctime_ns)
            for path, stat in found
        )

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

    def delete(self, location: str) -> None:
        if Path(location).is_dir():
            shutil.rmtree(location)
        else:
            Path(location).unlink()
            Path(location).with_name(f".{Path(location).name}.crc").unlink(missing_ok=True)


class HadoopStorage:
    def __init__(self, spark: SparkSession) -> None:
        jvm: Any = spark._jvm
        self._hadoop = jvm.org.apache.hadoop.fs
        self._settings = spark._jsparkSession.sessionState().newHadoopConf()

    def _open(self, location: str) -> tuple[Any, Any]:
        try:
            path = self._hadoop.Path(location)
            return path.getFileSystem(self._settings), path
        except Exception as error:
            raise ProjectError(
                f"Spark cannot open an address that starts with {location.partition('://')[0]}://",
                "Correct it, or add that store's JARs. A database's starts with `jdbc:`.",
            ) from error

    def exists(self, location: str) -> bool:
        system, path = self._open(location)
        return bool(system.exists(path))

    def find(self, folder: str, pattern: str) -> list[FileStatus]:
        literal = "".join(f"\\{char}" if char in "\\*?[]{}" else char for char in folder)
        system, path = self._open(f"{literal}/{pattern}")
        return sorted(
            FileStatus(
                found.getPath().toString(),
                found.getLen(),
                found.getModificationTime() * 1_000_000,
                found.isDirectory(),
            )
            for found in system.globStatus(path) or []
        )

    def read(self, location: str, limit: int | None = None) -> bytes:
        system, path = self._open(location)
        stream = system.open(path)
        try:
            return bytes(stream.readAllBytes() if limit is None else stream.readNBytes(limit))
        finally:
            stream.close()

    def write(self, location: str, content: bytes) -> None:
        system, path = self._open(location)
        draft = self._hadoop.Path(path.getParent(), f".{uuid.uuid4().hex}.draft")
        stream = system.create(draft)
        try:
            stream.write(content)
        finally:
            stream.close()
        # Hadoop's rename does not replace, so a file that is rewritten is absent for an instant.
        system.delete(path, False)
        if not system.rename(draft, path):
            raise OSError(f"Could not write {location}")

    def delete(self, location: str) -> None:
        system, path = self._open(location)
        system.delete(path, True)
