"""What the benchmarks share: a stopwatch, a Spark session and a way to print results."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pyspark.sql import SparkSession

from basketlift.workspace.session import start_spark

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Timing(Generic[Answer]):
    seconds: float
    answer: Answer


def timed(work: Callable[[], Answer], repeats: int = 1) -> Timing[Answer]:
    """The median time of `repeats` runs, with the last one's answer."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - started)
    return Timing(statistics.median(seconds), answer)


def benchmark_spark() -> SparkSession:
    """The session that the product itself would start. Both sides of a benchmark share it."""
    log = Path(tempfile.mkdtemp(prefix="basketlift-bench-"), "spark.log")
    return start_spark("benchmark", log, {"spark.sql.session.timeZone": "UTC"})


def reference_data() -> Path | None:
    folder = os.environ.get("BASKETLIFT_REFERENCE_DATA")
    return Path(folder) if folder else None


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, ready for docs/performance.md."""
    for row in (headings, ["---"] * len(headings), *rows):
        print(
            "| "
            + " | ".join(
                f"{cell:.{1 if cell >= 10 else 2}f}" if isinstance(cell, float) else str(cell)
                for cell in row
            )
            + " |",
            flush=True,
        )
