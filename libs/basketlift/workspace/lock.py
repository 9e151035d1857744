"""Keeps a second writer out of a workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from basketlift.errors import ProjectError
from basketlift.storage import is_local


@contextmanager
def sole_writer(workspace: str) -> Iterator[None]:
    """The operating system holds the lock, so a killed run leaves none behind."""
    if not is_local(workspace):
        yield
        return
    lock = FileLock(Path(workspace, ".lock"), blocking=False)
    try:
        Path(workspace).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise ProjectError(
            f"Another run is writing to {workspace}.", "Wait until it has finished."
        ) from None
    except OSError as error:
        raise ProjectError(
            f"Cannot write to the workspace {workspace}: {error.strerror}.",
            "Choose another with --set workspace=FOLDER.",
        ) from None
    try:
        yield
    finally:
        lock.release()
