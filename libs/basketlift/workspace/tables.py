"""The Delta tables of a workspace, at the versions that the manifest has published."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from basketlift.engine.storage import Storage, is_local
from basketlift.errors import ProjectError, suggest
from basketlift.workspace import commits
from basketlift.workspace.lock import Lease
from basketlift.workspace.manifest import Manifest, TableVersion

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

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

    def __init__(self, location: str, storage: Storage, spark: Callable[[], SparkSession]) -> None:
        self.location = location
        self.storage = storage
        self.manifest = Manifest(location, self.storage)
        self._spark = spark
        self._scratch = self.path(f"_staging/{uuid.uuid4().hex}")
        self.begin()

    def begin(self) -> None:
        """Starts the notes for a stage."""
        self.versions_read: dict[str, TableVersion] = {}
        self.versions_written: dict[str, TableVersion] = {}

    def require_lock(self) -> None:
        """A local workspace's lock cannot be lost."""
        if isinstance(self.storage, Lease):
            self.storage.require()

    def path(self, name: str) -> str:
        return f"{self.location}/{name}"

    def read(self, name: str) -> DataFrame:
        """The table as the stage under way wrote it, or else as it was published."""
        at = self.versions_written.get(name)
        if at is None:
            at = self.versions_read[name] = self._published(name)
        return self._read_version(name, at.version)

    def small_files(self, name: str) -> PlainFiles | None:
        """Those of the published table, if it is local and fits in memory with ease."""
        plain = self._plain_files(name, self._published(name).version)
        if plain is None or sum(file.stat().st_size for file in plain.files) > _SMALL_BYTES:
            return None
        return plain if plain.cells() <= _SMALL_CELLS else None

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
        """An empty folder for files that may join a table. A remote workspace has only scratch."""
        if not is_local(self.location):
            for left_over in self.storage.find(self.path("_staging"), "*"):
                self.storage.delete(left_over.location)
            try:
                yield None
            finally:
                with suppress(Exception):  # If the store is what failed, the next run clears it.
                    self.storage.delete(self._scratch)
            return
        folder = Path(self.path("_staging"))
        shutil.rmtree(folder, ignore_errors=True)  # A killed run leaves one.
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def scratch(self) -> str:
        """A place for Spark to write to, which lasts as long as `staging`."""
        return f"{self._scratch}/{uuid.uuid4().hex}"

    def write(
        self, name: str, rows: DataFrame, *, append: bool = False, ready: Sequence[Path] = ()
    ) -> None:
        """Replaces the table's rows and columns, or adds rows. `ready` files hold just these."""
        from basketlift.workspace.local_delta import write_plain

        path = self.path(name)
        if is_local(path) and write_plain(path, rows, _PROPERTIES, append=append, ready=ready):
            newest = self._newest_version(name)
            self.versions_written[name] = TableVersion(version=newest, stamp=uuid.uuid4().hex)
        elif append:
            base = self.versions_written.get(name) or self._published(name)
            self._commit(name, rows.write.mode("append"), base.version)
        else:
            self._commit(name, _overwriting(rows), self._newest_version(name))

    def replace(self, name: str, rows: DataFrame, where: str) -> None:
        """In a table that the stage has kept, replaces only the rows that meet a condition."""
        if name not in self.versions_written:
            self.write(name, rows)
            return
        base = self._published(name).version
        if not self.is_as_published(name):
            base = self._restore(name, base)
        writer = rows.write.mode("overwrite").options(replaceWhere=where, mergeSchema="true")
        self._commit(name, writer, base)

    def compact(self, name: str) -> None:
        if not self.is_as_published(name):
            return
        self.require_lock()
        self._spark().sql(f"OPTIMIZE {self._in_sql(name)}")
        if not self.is_as_published(name):
            at = self._published(name)
            version = at.version + 1
            commits.require_commit(self.storage, self.path(name), version, "operation", "OPTIMIZE")
            self.versions_written[name] = TableVersion(version=version, stamp=at.stamp)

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
        return self.storage.exists(commits.commit_file(self.path(name), at.version))

    def roll_back(self) -> None:
        """Undoes unpublished writes, for the sake of readers that know nothing of the manifest."""
        published = self.manifest.published()
        for name, at in list(self.versions_written.items()):
            if at == published.get(name):
                continue
            if at.version:
                self._restore(
                    name, published[name].version if name in published else at.version - 1
                )
            elif is_local(self.location):
                self.storage.delete(self.path(name))
            else:  # A deletion that came late would take the next writer's versions with it.
                self._commit(name, _overwriting(self._read_version(name, 0).limit(0)), 0)

    def _read_version(self, name: str, version: int) -> DataFrame:
        if plain := self._plain_files(name, version):
            return plain.read(self._spark())
        reader = self._spark().read.format("delta")
        # Naming a version costs a second snapshot, so it is done only where it matters. On a
        # store it always does, since a run that has lost its lease may yet add a version.
        if not is_local(self.location) or version != self._newest_version(name):
            reader = reader.option("versionAsOf", version)
        return reader.load(self.path(name))

    def _plain_files(self, name: str, version: int) -> PlainFiles | None:
        from basketlift.workspace.local_delta import plain_files

        return plain_files(self.path(name), version) if is_local(self.location) else None

    def _commit(self, name: str, writer: DataFrameWriter, base: int) -> None:
        """`base` was the newest version at a time when this run still had its lock."""
        path, stamp = self.path(name), uuid.uuid4().hex
        if is_local(path):  # Its lock cannot be lost.
            writer.format("delta").save(path)
            version = self._newest_version(name)
        else:
            self.require_lock()
            version = base + 1
            commits.save_as(self.storage, path, version, writer.format("delta"), stamp)
        self.versions_written[name] = TableVersion(version=version, stamp=stamp)

    def _restore(self, name: str, version: int) -> int:
        """Returns the new version. Delta's RESTORE takes no number, so it needs a sure lock."""
        newest = self._newest_version(name)
        if is_local(self.location):
            self._spark().sql(f"RESTORE TABLE {self._in_sql(name)} TO VERSION AS OF {version}")
            return self._newest_version(name)
        self._commit(name, _overwriting(self._read_version(name, version)), newest)
        return newest + 1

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
        return max(commits.versions_of(self.storage, self.path(name)), default=-1)


def _overwriting(rows: DataFrame) -> DataFrameWriter:
    return rows.write.mode("overwrite").options(overwriteSchema=True, **_PROPERTIES)
