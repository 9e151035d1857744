"""What the benchmarks share: a stopwatch, a Spark session and a way to print results."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any, Generic, TypeVar

import psutil
from memory import Peak, peak_in, peak_of
from pyspark.sql import SparkSession

from basketlift.engine.session import start_spark

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Timing(Generic[Answer]):
    seconds: float
    answer: Answer
    megabytes: int

    @property
    def cost(self) -> tuple[float, int]:
        return self.seconds, self.megabytes


def timed(work: Callable[[], Answer], repeats: int = 1) -> Timing[Answer]:
    """The median time of `repeats` runs, the last one's answer, and in Spark the peak memory."""
    spark, seconds = SparkSession.getActiveSession(), []
    with peak_in(spark) if spark else nullcontext(Peak()) as peak:
        for _ in range(repeats):
            started = time.perf_counter()
            answer = work()
            seconds.append(time.perf_counter() - started)
    return Timing(statistics.median(seconds), answer, round(peak.total))


def run(*command: object, **options: Any) -> tuple[Timing[str], Peak]:
    """A whole process, whose answer is what it printed."""
    started = time.perf_counter()
    process = psutil.Popen(list(map(str, command)), stdout=PIPE, stderr=STDOUT, **options)
    with peak_of(process) as peak:
        printed = process.communicate()[0].decode()
    assert process.returncode == 0, printed[-3000:]
    return Timing(time.perf_counter() - started, printed, round(peak.total)), peak


def processor_time(work: Callable[[], Answer]) -> tuple[float, Answer]:
    """The seconds of this process and all that it has started, also of workers that end."""
    this, before = psutil.Process(), Peak()
    before.sample(this, with_java=True)
    with peak_of(this) as peak:
        answer = work()
    peak.sample(this, with_java=True)
    used, earlier = peak.processor_seconds, before.processor_seconds
    return sum(seconds - earlier.get(pid, 0) for pid, seconds in used.items()), answer


def benchmark_spark() -> SparkSession:
    """The session that the product itself would start. Both sides of a benchmark share it."""
    log = Path(tempfile.mkdtemp(prefix="basketlift-bench-"), "spark.log")
    return start_spark("benchmark", log, {"spark.sql.session.timeZone": "UTC"})


def reference_data() -> Path | None:
    folder = os.environ.get("BASKETLIFT_REFERENCE_DATA")
    return Path(folder) if folder else None


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, ready for docs/performance.md."""
    for row in chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(map(_shown, row))} |", flush=True)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.{1 if cell >= 10 else 2}f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
