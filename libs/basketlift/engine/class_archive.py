"""Java's class-data archive, which spares an embedded Spark the parsing of 20,000 classes.

The first session writes it as it ends. Java does without one that is unfinished, or that was made
for other JARs.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

Started = TypeVar("Started")
_SECONDS_TO_WRITE = 3600


class ClassArchive:
    """One for each installation of Java and Spark. The last of `jars` is one of Spark's."""

    def __init__(self, cache: Path, java: Path, jars: Sequence[Path]) -> None:
        self.file = cache / f"classes-{_digest([str(java), str(jars[-1].parent)])}.jsa"
        self._claim = self.file.with_suffix(".claim")
        self._contents = _digest([f"{file} {file.stat().st_mtime_ns}" for file in (java, *jars)])

    def start(self, launch: Callable[[list[str]], Started]) -> Started:
        """`launch` starts Java with some more options. A damaged archive makes it crash."""
        try:
            return launch(self._options())
        except Exception:
            self.file.unlink(missing_ok=True)
            return launch([])

    def _options(self) -> list[str]:
        with FileLock(self.file.with_suffix(".lock")):
            if self._claim.exists() and self._claim.read_text() == self._contents:
                if self.file.exists():
                    return [f"-XX:SharedArchiveFile={self.file}", "-XX:+VerifySharedSpaces"]
                if time.time() - self._claim.stat().st_mtime < _SECONDS_TO_WRITE:
                    return []
            self.file.unlink(missing_ok=True)
            self._claim.write_text(self._contents)
        return [f"-XX:ArchiveClassesAtExit={self.file}", "-Xlog:cds*=off"]


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
