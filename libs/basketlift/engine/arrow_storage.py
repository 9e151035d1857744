"""Remote files through Arrow, which needs no JVM and so serves tasks and Spark Connect too."""

from contextlib import suppress
from urllib.parse import quote

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType, LocalFileSystem

from basketlift.engine.outages import store_fault
from basketlift.engine.s3 import S3Access, s3_system
from basketlift.engine.storage import FileStatus, RemoteStorage, draft_beside, is_local
from basketlift.errors import ProjectError

# These have neither folders nor renaming, but an object appears whole.
_OBJECT_STORES = ("s3", "gcs", "abfs")


def arrow_path(location: str, s3: S3Access | None) -> tuple[FileSystem, str]:
    if is_local(location):
        return LocalFileSystem(), location
    scheme, _, rest = location.partition("://")
    if s3:
        return s3_system(s3), rest
    authority, _, path = rest.partition("/")
    try:
        system, inner = FileSystem.from_uri(f"{scheme}://{authority}/{quote(path)}")
    except (OSError, pa.ArrowException) as error:
        raise store_fault(error) or ProjectError(
            f"Arrow cannot open an address that starts with {scheme}://",
            "Correct it. HDFS needs libhdfs, and a database's address starts with `jdbc:`.",
        ) from error
    return system, inner


class ArrowStorage(RemoteStorage):
    def __init__(self, s3: S3Access | None = None) -> None:
        self.s3 = s3

    def status(self, location: str) -> FileStatus | None:
        system, path = arrow_path(location, self.s3)
        found = system.get_file_info(path)
        return None if found.type == FileType.NotFound else _status(location, found)

    def listing(self, folder: str, *, deep: bool) -> list[FileStatus]:
        system, path = arrow_path(folder, self.s3)
        try:
            listed = system.get_file_info(FileSelector(path, allow_not_found=True, recursive=deep))
        except NotADirectoryError:
            return []
        start = len(path.rstrip("/"))
        return [_status(folder + found.path[start:], found) for found in listed]

    def read(self, location: str, limit: int | None = None) -> bytes:
        system, path = arrow_path(location, self.s3)
        with system.open_input_file(path) as file:
            return bytes(file.read(limit))

    def write(self, location: str, content: bytes) -> None:
        system, path = arrow_path(location, self.s3)
        draft = path
        if system.type_name not in _OBJECT_STORES:
            system.create_dir(path.rpartition("/")[0])
            draft = draft_beside(path)
        with system.open_output_stream(draft, compression=None) as file:
            file.write(content)
        if draft != path:
            system.move(draft, path)

    def move(self, source: str, target: str) -> None:
        system, old = arrow_path(source, self.s3)
        _, new = arrow_path(target, self.s3)
        if system.type_name in _OBJECT_STORES:
            system.copy_file(old, new)
            self.delete(source)
        else:
            system.create_dir(new.rpartition("/")[0])
            system.move(old, new)

    def delete(self, location: str) -> None:
        system, path = arrow_path(location, self.s3)
        if found := self.status(location):
            with suppress(FileNotFoundError):
                (system.delete_dir if found.is_folder else system.delete_file)(path)


def _status(location: str, found: FileInfo) -> FileStatus:
    # A listing of S3 gives times to the millisecond, but a look at one object to the second.
    seconds = (found.mtime_ns or 0) // 10**9
    return FileStatus(location, found.size or 0, seconds * 10**9, found.type == FileType.Directory)
