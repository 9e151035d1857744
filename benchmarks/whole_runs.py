"""Whole processes, from start to exit: whole_runs.py [quick] [groceries] [demo]"""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from event_log import HEADINGS, EventLog
from timing import Timing, print_table, reference_data, run

from basketlift.demo import write_demo

OURS = (sys.executable, "-m", "basketlift")
PLAIN = (sys.executable, Path(__file__).with_name("plain_scripts.py"))
GROCERIES = """
name: groceries
tables: {lines: {source: "${BASKETLIFT_REFERENCE_DATA}/groceries/groceries.csv", format: baskets}}
baskets: {table: lines, basket: basket, item: item, min_support: 0.001, min_confidence: 0.5}
"""
Rows = Iterator[list[object]]


def beside(name: str, plain: Timing[str], ours: Timing[str]) -> list[object]:
    return [name, *plain.cost, *ours.cost, plain.seconds / ours.seconds]


def quick(folder: Path) -> Rows:
    for command in (["--help"], ["check", write_demo(folder)]):
        yield [
            command[0],
            "",
            "",
            median(run(*OURS, *command)[0].seconds for _ in range(5)),
            "",
            "",
        ]


def groceries(folder: Path) -> Rows:
    if not (data := reference_data()):
        return
    plain, _ = run(*PLAIN, "groceries", data / "groceries/groceries.csv", folder / "bare")
    (folder / "project.yaml").write_text(GROCERIES)
    no_kernels = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    for name in ("Groceries, compiling", "Groceries"):
        ours, _ = run(*OURS, "run", folder, f"--set=workspace={folder / name}", env=no_kernels)
        yield beside(name, plain, ours)


def demo(folder: Path) -> Rows:
    log = EventLog(write_demo(folder))
    ours, _ = run(*OURS, "run", log.project, *log.options)
    plain, _ = run(*PLAIN, "demo", folder / "extracts", folder / "plain")
    theirs, own = (re.findall(r"test: auc (\d\.\d+)", each.answer)[0] for each in (plain, ours))
    yield beside(f"The demo (test AUC {theirs} and {own})", plain, ours)
    print()
    print_table(HEADINGS, log.work())


def rows(wanted: list[str]) -> Rows:
    for part in (quick, groceries, demo):
        if part.__name__ in wanted or not wanted:
            with tempfile.TemporaryDirectory() as folder:
                yield from part(Path(folder))


if __name__ == "__main__":
    print_table(["Run", "Plain script s", "MB", "basketlift s", "MB", "Ratio"], rows(sys.argv[1:]))
