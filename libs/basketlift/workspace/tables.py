"""The Delta tables of a workspace, at the versions that the manifest has published."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from basketlift.engine.storage import is_local, storage_for
from basketlift.errors import ProjectError, suggest
from basketlift.workspace.manifest import Manifest, TableVersion

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

    from basketlift.workspace.local_delta import PlainFiles

# Delta refuses to read a version older than its retention, and manifests and models name old ones.
_KEEP_HISTORY = {
    "delta.logRetentionDuration": "interval 36500 days",
    "delta.deletedFileRetentionDuration": "interval 36500 days",
}
# Statistics by column cost a third of a write, and the stages read whole tables.
_PROPERTIES = _KEEP_HISTORY | {"delta.dataSkippingNumIndexedCols": "0"}
_SMALL_BYTES, _SMALL_CELLS = 32 << 20, 5_000_000


class Workspace:
    """Tables are named by their path, such as `mart/orders` or `results/rules`.

    Delta has no transaction across tables. So what a stage reads and writes is noted here, and
    is either published in one manifest entry or rolled back.
    """

    def __init__(self, location: str, spark: Callable[[], SparkSession]) -> None:
        self.location = location
        self.storage = storage_for(location, spark)
        self.manifest = Manifest(location, self.storage)
        self._spark = spark
        self.begin()

    def begin(self) -> None:
        """Starts the notes for a stage."""
        self.versions_read: dict[str, TableVersion] = {}
        self.versions_written: dict[str, TableVersion] = {}

    def path(self, name: str) -> str:
        return f"{self.location}/{name}"

    def read(self, name: str) -> DataFrame:
        """The table as the stage under way wrote it, or else as it was published."""
        at = self.versions_written.get(name)
        if at is None:
            at = self.versions_read[name] = self._published(name)
        return self._read_version(name, at.version)

    def read_small(self, name: str) -> pa.Table | None:
        """The published table without Spark, if it is local and fits in memory with ease."""
        plain = self._plain_files(name, self._published(name).version)
        if plain is None or sum(file.stat().st_size for file in plain.files) > _SMALL_BYTES:
            return None
        return plain.to_arrow() if plain.cells() <= _SMALL_CELLS else None

    def read_snapshot(self, name: str, at: TableVersion) -> DataFrame | None:
        """An earlier version, if this workspace published it and still has it."""
        history = (
            entry for stage in self.manifest.latest for entry in self.manifest.history(stage)
        )
        if not self.holds(name, at) or not any(entry.tables.get(name) == at for entry in history):
            return None
        return self._read_version(name, at.version)

    @contextmanager
    def staging(self) -> Iterator[Path | None]:
        """An empty folder for files that may join a table. A remote workspace has none."""
        if not is_local(self.location):
            yield None
            return
        folder = Path(self.path("_staging"))
        shutil.rmtree(folder, ignore_errors=True)  # A killed run leaves one.
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def write(
        self, name: str, rows: DataFrame, *, append: bool = False, ready: Sequence[Path] = ()
    ) -> None:
        """Replaces the table's rows and columns, or adds rows. `ready` files hold just these."""
        from basketlift.workspace.local_delta import write_plain

        path = self.path(name)
        if not (
            is_local(path) and write_plain(path, rows, _PROPERTIES, append=append, ready=ready)
        ):
            writer = rows.write.format("delta").mode("append" if append else "overwrite")
            writer.options(overwriteSchema=not append, **_PROPERTIES).save(path)
        self._note_written(name, uuid.uuid4().hex)

    def replace(self, name: str, rows: DataFrame, where: str) -> None:
        """In a table that the stage has kept, replaces only the rows that meet a condition."""
        if name not in self.versions_written:
            self.write(name, rows)
            return
        if not self.is_as_published(name):
            self._restore(name, self._published(name).version)
        writer = rows.write.format("delta").mode("overwrite")
        writer.options(replaceWhere=where, mergeSchema="true").save(self.path(name))
        self._note_written(name, uuid.uuid4().hex)

    def compact(self, name: str) -> None:
        if self.is_as_published(name):
            self._spark().sql(f"OPTIMIZE {self._in_sql(name)}")
            self._note_written(name, self._published(name).stamp)

    def write_all(self, tables: Mapping[str, DataFrame]) -> None:
        """Writes several tables at once, since planning and committing overlap well."""
        with ThreadPoolExecutor(len(tables)) as threads:
            list(threads.map(self.write, tables, tables.values()))

    def write_report(self, name: str, html: str) -> str:
        """Returns the page's location."""
        location = self.path(f"reports/{name}")
        self.storage.write(location, html.encode())
        return location

    def has(self, name: str) -> bool:
        at = self.manifest.published().get(name)
        return at is not None and self.holds(name, at)

    def is_as_published(self, name: str) -> bool:
        """False where a run was killed between writing the table and publishing it."""
        return self._published(name).version == self._newest_version(name)

    def keep(self, *names: str) -> None:
        """Publishes those that exist again as they stand, so that their readers stay up to date."""
        self.versions_written |= {name: self._published(name) for name in filter(self.has, names)}

    def holds(self, name: str, at: TableVersion) -> bool:
        return self.storage.exists(f"{self.path(name)}/_delta_log/{at.version:020}.json")

    def roll_back(self) -> None:
        """Undoes unpublished writes, for the sake of readers that know nothing of the manifest."""
        published = self.manifest.published()
        for name, at in self.versions_written.items():
            if at == published.get(name):
                continue
            if at.version == 0:
                self.storage.delete(self.path(name))
            else:
                before = published[name].version if name in published else at.version - 1
                self._restore(name, before)

    def _read_version(self, name: str, version: int) -> DataFrame:
        if plain := self._plain_files(name, version):
            return plain.read(self._spark())
        reader = self._spark().read.format("delta")
        # Naming a version costs a second snapshot, so it is done only where it matters.
        if version != self._newest_version(name):
            reader = reader.option("versionAsOf", version)
        return reader.load(self.path(name))

    def _plain_files(self, name: str, version: int) -> PlainFiles | None:
        from basketlift.workspace.local_delta import plain_files

        return plain_files(self.path(name), version) if is_local(self.location) else None

    def _note_written(self, name: str, stamp: str) -> None:
        self.versions_written[name] = TableVersion(version=self._newest_version(name), stamp=stamp)

    def _restore(self, name: str, version: int) -> None:
        self._spark().sql(f"RESTORE TABLE {self._in_sql(name)} TO VERSION AS OF {version}")

    def _in_sql(self, name: str) -> str:
        """Delta's SQL works on any platform, where its Python API needs a JVM or a plugin."""
        return f"delta.`{self.path(name).replace('`', '``')}`"

    def _published(self, name: str) -> TableVersion:
        published = self.manifest.published()
        if name not in published or not self.holds(name, published[name]):
            others = f" {suggest(name, published)}" if published and name not in published else ""
            raise ProjectError(
                f"The workspace has no table {name}.",
                f"`basketlift run` builds what is missing.{others}",
            )
        return published[name]

    def _newest_version(self, name: str) -> int:
        commits = self.storage.find(f"{self.path(name)}/_delta_log", "[0-9]" * 20 + ".json")
        return int(PurePosixPath(commits[-1].location).stem)
