"""The most memory that a piece of work uses, sampled from outside it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import psutil
from pyspark.sql import SparkSession

_EVERY_SECONDS = 0.5


@dataclass
class Peak:
    """In megabytes."""

    total: float = 0.0
    root: float = 0.0
    """Of the first process alone."""
    first_seen_with: dict[int, float] = field(default_factory=dict)
    """For each process, its processor time then. One that adds none is idle, and does not count."""
    processor_seconds: dict[int, float] = field(default_factory=dict)
    """Of each process, when it was last seen."""

    def sample(self, root: psutil.Process, with_java: bool) -> None:
        sizes = {}
        for process in (root, *root.children(recursive=True)):
            used, in_system, *_ = process.cpu_times()
            self.processor_seconds[process.pid] = used + in_system
            is_busy = used > self.first_seen_with.setdefault(process.pid, used)
            if process is root or (is_busy and (with_java or process.name() != "java")):
                sizes[process.pid] = process.memory_info().rss / 1e6
        self.total, self.root = (
            max(self.total, sum(sizes.values())),
            max(self.root, sizes[root.pid]),
        )


@contextmanager
def peak_of(root: psutil.Process, *, with_java: bool = True) -> Iterator[Peak]:
    """The resident memory of a process and all that it starts."""
    peak, done = Peak(), threading.Event()

    def watch() -> None:
        while True:
            with suppress(psutil.Error):
                peak.sample(root, with_java)
            if done.wait(_EVERY_SECONDS):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


@contextmanager
def peak_in(spark: SparkSession) -> Iterator[Peak]:
    """Python's processes and Java's old generation. A shared JVM's resident size never falls."""
    jvm: Any = spark._jvm
    pools = jvm.java.lang.management.ManagementFactory.getMemoryPoolMXBeans()
    (old,) = (pool for pool in pools if "Old" in pool.getName())
    jvm.System.gc()
    old.resetPeakUsage()
    with peak_of(psutil.Process(), with_java=False) as peak:
        yield peak
    peak.total += old.getPeakUsage().getUsed() / 1e6
