"""One writer at a time. A run that is killed leaves nothing to be cleared by hand."""

import random
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock, Timeout

from basketlift.engine.storage import Storage, is_local
from basketlift.errors import ProjectError

RENEWAL_SECONDS = 5.0
_MISSED_RENEWALS = 8


def sole_writer(
    workspace: str, storage: Callable[[str], Storage], minutes: float = 0
) -> AbstractContextManager[None]:
    """Waits up to so many `minutes` for another run to finish."""
    if is_local(workspace):
        return file_lock(workspace, minutes)
    return lease(workspace, storage(workspace), minutes)


def _busy(workspace: str) -> ProjectError:
    return ProjectError(
        f"Another run is writing to {workspace}.",
        "Wait until it has finished, or set `wait_minutes`.",
    )


@contextmanager
def file_lock(workspace: str, minutes: float = 0, name: str = ".lock") -> Iterator[None]:
    """The operating system holds it for as long as the process lives."""
    lock = FileLock(Path(workspace, name), timeout=60 * minutes)
    try:
        Path(workspace).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise _busy(workspace) from None
    except OSError as error:
        raise ProjectError(
            f"Cannot write to the workspace {workspace}: {error.strerror}.",
            "Choose another with --set workspace=FOLDER.",
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def lease(workspace: str, storage: Storage, minutes: float) -> Iterator[None]:
    """A store has no locks. A run keeps adding files to its own folder, and yields to others."""
    own, done = f"{workspace}/leases/{uuid.uuid4().hex}", Event()

    def renew() -> None:
        while not done.wait(RENEWAL_SECONDS):
            storage.write(f"{own}/{time.time_ns()}", b"")

    give_up = time.monotonic() + 60 * minutes
    storage.write(f"{own}/first", b"")
    while _has_living_rival(workspace, storage, own):
        storage.delete(own)
        if time.monotonic() > give_up:
            raise _busy(workspace)
        time.sleep(random.uniform(1, 4) * RENEWAL_SECONDS)
        storage.write(f"{own}/first", b"")
    renewing = Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        done.set()
        renewing.join()
        storage.delete(own)


def _has_living_rival(workspace: str, storage: Storage, own: str) -> bool:
    """Watches the other leases, so that no two clocks are compared."""

    def others() -> set[str]:
        found = storage.find(f"{workspace}/leases", "*/*")
        return {file.location for file in found if own.rpartition("/")[2] not in file.location}

    first = others()
    for _ in range(_MISSED_RENEWALS if first else 0):
        time.sleep(RENEWAL_SECONDS)
        storage.write(f"{own}/{time.time_ns()}", b"")
        if (now := others()) - first:
            return True
        if not now:
            return False
    for folder in {file.rpartition("/")[0] for file in first}:
        storage.delete(folder)
    return False
