"""One writer at a time. A run that is killed leaves nothing to be cleared by hand."""

import random
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock, Timeout

from basketlift.engine.storage import FileStatus, Storage
from basketlift.errors import LeaseLost, ProjectError

RENEWAL_SECONDS = 5.0
_MISSED_RENEWALS = 8
_TOKEN, _TAKEOVER = "first", "taken-over"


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


class Lease(Storage):
    """A store, as the run that holds it sees it. Once the lease is lost, every change fails.

    The lease is a folder with a token, which a takeover deletes first, and then the rest. A file
    is drafted in that folder, and moved into place if the token is still there. So a writer that
    pauses even after it has seen the token wakes to find its draft gone.
    """

    def __init__(self, workspace: str, storage: Storage) -> None:
        self._workspace, self._storage = workspace, storage
        self._leases = f"{workspace}/leases"
        self._own = f"{self._leases}/{uuid.uuid4().hex}"

    def is_held(self) -> bool:
        return self._storage.exists(f"{self._own}/{_TOKEN}")

    def require(self) -> None:
        if not self.is_held():
            raise LeaseLost(
                f"Another run took over {self._workspace} while this one was paused or cut off.",
                "This one has published nothing since. Run it again if it is still needed.",
            ) from None

    def status(self, location: str) -> FileStatus | None:
        return self._storage.status(location)

    def find(self, folder: str, pattern: str) -> list[FileStatus]:
        return self._storage.find(folder, pattern)

    def read(self, location: str, limit: int | None = None) -> bytes:
        return self._storage.read(location, limit)

    def write(self, location: str, content: bytes) -> None:
        draft = f"{self._own}/{uuid.uuid4().hex}"
        self._storage.write(draft, content)
        self.move(draft, location)

    def move(self, source: str, target: str) -> None:
        self.require()
        self._storage.move(source, target)

    def delete(self, location: str) -> None:
        """This may come late, so it is only for what no later run can need."""
        self.require()
        self._storage.delete(location)

    def follows_a_takeover(self) -> bool:
        return self._storage.exists(f"{self._leases}/{_TAKEOVER}")

    def forget_takeover(self) -> None:
        self.delete(f"{self._leases}/{_TAKEOVER}")

    def acquire(self, minutes: float, on_wait: Callable[[], None] = lambda: None) -> None:
        """Watches the other leases, so that no two clocks are compared.

        A run that waits writes nothing, or those beside it would take it for a living holder.
        """
        give_up = time.monotonic() + 60 * minutes
        before: dict[str, set[str]] = {}
        silent: Counter[str] = Counter()
        while True:
            rivals, has_living_rival = self._rivals(), False
            for folder, files in list(rivals.items()):
                is_silent = files == before.get(folder)
                silent[folder] = silent[folder] + 1 if is_silent else 0
                if _TOKEN not in files or silent[folder] >= _MISSED_RENEWALS:
                    self._revoke(folder, rivals.pop(folder))
                elif folder in before and not is_silent:
                    has_living_rival = True
            if not rivals and self._claim():
                return
            if has_living_rival and time.monotonic() > give_up:
                raise _busy(self._workspace)
            if rivals and not before:
                on_wait()
            before = rivals
            time.sleep(random.uniform(1, 1.25) * RENEWAL_SECONDS)

    def renew_until(self, done: Event) -> None:
        """A renewal that fails is tried again at the next turn."""
        last = None
        while not done.wait(RENEWAL_SECONDS):
            with suppress(Exception):
                if not self.is_held():
                    return
                renewal = f"{self._own}/{uuid.uuid4().hex}"
                self._storage.write(renewal, b"")
                outdated, last = last, renewal
                if outdated:
                    self._storage.delete(outdated)

    def release(self) -> None:
        with suppress(Exception):  # If the store is away, the lease runs out by itself.
            self._storage.delete(self._own)

    def _claim(self) -> bool:
        """Of two runs that claim together, at least one sees the other."""
        self._own = f"{self._leases}/{uuid.uuid4().hex}"
        self._storage.write(f"{self._own}/{_TOKEN}", b"")
        if self._rivals():
            self._storage.delete(self._own)
            return False
        return True

    def _rivals(self) -> dict[str, set[str]]:
        """The files in each other run's folder."""
        files = defaultdict(set)
        for found in self._storage.find(self._leases, "*/*"):
            folder, _, name = found.location.rpartition("/")
            if folder != self._own:
                files[folder].add(name)
        return dict(files)

    def _revoke(self, folder: str, files: set[str]) -> None:
        if _TOKEN in files:
            self._storage.write(f"{self._leases}/{_TAKEOVER}", b"")
            self._storage.delete(f"{folder}/{_TOKEN}")
        self._storage.delete(folder)


@contextmanager
def lease(
    workspace: str, storage: Storage, minutes: float, on_wait: Callable[[], None] = lambda: None
) -> Iterator[Lease]:
    """For a store, which has no locks. Waits up to so many `minutes` for another run to finish."""
    held, done = Lease(workspace, storage), Event()
    held.acquire(minutes, on_wait)
    renewing = Thread(target=held.renew_until, args=[done], daemon=True)
    renewing.start()
    try:
        yield held
    except Exception:
        held.require()  # After a takeover, any other failure is likely to be its symptom.
        raise
    finally:
        done.set()
        renewing.join()
        held.release()
