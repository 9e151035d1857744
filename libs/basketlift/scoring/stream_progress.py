"""How far a stream has come through the versions of its source."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from basketlift.engine.storage import Storage

COMPARED = "compared-up-to"
"""Every commit up to this version that replaced rows has been scored."""
STARTED_AT = "started-at"
"""Where the source last changed its columns, and Spark's stream began anew."""


@dataclass(frozen=True)
class Progress:
    """Spark's checkpoint, and our own notes in the same folder."""

    storage: Storage
    folder: str

    def noted(self, name: str) -> int | None:
        file = f"{self.folder}/{name}"
        return int(self.storage.read(file)) if self.storage.exists(file) else None

    def note(self, name: str, version: int) -> None:
        self.storage.write(f"{self.folder}/{name}", str(version).encode())

    def checkpoint(self) -> str:
        start = self.noted(STARTED_AT)
        return self.folder if start is None else f"{self.folder}/from-{start}"

    def read_up_to(self, which: Callable[[list[int]], int]) -> int | None:
        """The source's version after the `min` or `max` of the batches that Spark has written."""
        checkpoint = self.checkpoint()
        batches = self.storage.find(f"{checkpoint}/commits", "[0-9]*")
        if not batches:
            start = self.noted(STARTED_AT)
            return None if start is None else start - 1
        batch = which([int(each.location.rpartition("/")[2]) for each in batches])
        offset = json.loads(self.storage.read(f"{checkpoint}/offsets/{batch}").splitlines()[-1])
        # Past its first snapshot, an offset names the version that comes next.
        return int(offset["reservoirVersion"]) - (not offset["isStartingVersion"])
