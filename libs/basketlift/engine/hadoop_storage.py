"""Remote files through Hadoop's classes in the driver's JVM, which needs no Spark session."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf
from pyspark.sql import SparkSession

from basketlift.engine.outages import store_fault
from basketlift.engine.s3 import S3Access
from basketlift.engine.session import start_jvm
from basketlift.engine.storage import FileStatus, RemoteStorage, draft_beside
from basketlift.errors import ProjectError

_PREFIX = "spark.hadoop."


class Hadoop:
    """The settings that Spark has or will have: the site's, spark-submit's and the project's."""

    def __init__(self, log: Path, own: Mapping[str, str]) -> None:
        self.gateway: Any = start_jvm(log, own)
        if running := SparkSession.getActiveSession():
            self.settings = running._jsparkSession.sessionState().newHadoopConf()
        else:
            util = self.gateway.jvm.org.apache.spark.deploy.SparkHadoopUtil.get()
            self.settings = util.newConfiguration(SparkConf()._jconf)
        for key, value in own.items():
            if key.startswith(_PREFIX):
                self.settings.set(key.removeprefix(_PREFIX), value)

    def setting(self, key: str) -> str | None:
        """Looks in the site's key stores too."""
        characters = self.settings.getPassword(key)
        return None if characters is None else "".join(characters)


class HadoopStorage(RemoteStorage):
    def __init__(self, hadoop: Hadoop, s3: S3Access | None = None) -> None:
        self.s3 = s3
        self._hadoop = hadoop
        self._classes = hadoop.gateway.jvm.org.apache.hadoop.fs

    def _open(self, location: str) -> tuple[Any, Any]:
        try:
            path = self._classes.Path(location)
            return path.getFileSystem(self._hadoop.settings), path
        except Exception as error:
            raise store_fault(error) or ProjectError(
                f"Spark cannot open an address that starts with {location.partition('://')[0]}://",
                "Correct it, or add that store's JARs. A database's starts with `jdbc:`.",
            ) from error

    def status(self, location: str) -> FileStatus | None:
        system, path = self._open(location)
        try:
            return _status(location, system.getFileStatus(path))
        except Py4JJavaError as error:
            _require_only_absent(error)
            return None

    def listing(self, folder: str, *, deep: bool) -> list[FileStatus]:
        system, path = self._open(folder)
        try:
            listed = system.listStatus(path)
        except Py4JJavaError as error:
            _require_only_absent(error)
            return []
        if len(listed) == 1 and listed[0].getPath().equals(system.makeQualified(path)):
            return []  # A file lists itself.
        found = [_status(f"{folder}/{each.getPath().getName()}", each) for each in listed]
        inner = [each.location for each in found if deep and each.is_folder]
        return found + [each for below in inner for each in self.listing(below, deep=True)]

    def read(self, location: str, limit: int | None = None) -> bytes:
        system, path = self._open(location)
        stream = system.open(path)
        try:
            return bytes(stream.readAllBytes() if limit is None else stream.readNBytes(limit))
        finally:
            stream.close()

    def write(self, location: str, content: bytes) -> None:
        draft = draft_beside(location)
        system, path = self._open(draft)
        stream = system.create(path)
        try:
            stream.write(content)
        finally:
            stream.close()
        self.move(draft, location)

    def move(self, source: str, target: str) -> None:
        (system, old), new = self._open(source), self._classes.Path(target)
        option = self._classes.Options.Rename
        options = self._hadoop.gateway.new_array(option, 1)
        options[0] = option.OVERWRITE
        system.mkdirs(new.getParent())
        self._classes.FileUtil.rename(system, old, new, options)

    def delete(self, location: str) -> None:
        system, path = self._open(location)
        system.delete(path, True)


def _status(location: str, found: Any) -> FileStatus:
    modified_ns = found.getModificationTime() * 1_000_000
    return FileStatus(location, found.getLen(), modified_ns, found.isDirectory())


def _require_only_absent(error: Py4JJavaError) -> None:
    if error.java_exception.getClass().getName() != "java.io.FileNotFoundException":
        raise error
