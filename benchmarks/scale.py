"""The whole pipeline at growing sizes, with one memory setting: scale.py [MILLIONS ...]"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
from generator import LINES_PER_BLOCK, OUTCOME, PLANTED_RULES, block
from timing import print_table

from basketlift.storage import LocalStorage
from basketlift.workspace.manifest import Manifest

PROJECT = f"""
name: scale
spark: {{spark.driver.memory: 3g}}
tables:
  sales: {{source: sales, time: at}}
baskets: {{table: sales, basket: basket, item: item, min_support: 0.001, max_length: 3}}
target:
  events: sales
  entity: customer
  cutoffs: {{from: 2024-09-02, to: 2024-11-25, every: 28d}}
  active: 90d
  horizon: 28d
  any: item = '{OUTCOME}'
features:
  history: {{rollup: sales, values: [amount], windows: [90d]}}
  items: {{transpose: sales, by: item, windows: [90d], measures: count, max_levels: 1000}}
validation: {{folds: 3}}
models: {{logistic: {{penalty: 100}}, boosting: {{leaves: 6}}}}
search: {{max_rows: 100000}}
"""
STAGES = ("mart", "mine", "features", "train", "score")


def peak_megabytes(command: list[str]) -> tuple[float, float]:
    """Runs it, and returns the most memory of the Python driver and of all its processes."""
    driver = total = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [
                    each.memory_info().rss for each in [process, *process.children(recursive=True)]
                ]
                driver, total = max(driver, sizes[0]), max(total, sum(sizes))
            time.sleep(0.5)
        assert process.wait() == 0
    return driver / 1e6, total / 1e6


def measure(millions: int, folder: Path) -> list[object]:
    (folder / "sales").mkdir()
    for number in range(millions * 1_000_000 // LINES_PER_BLOCK):
        rows = block(number, seed=0)
        with pq.ParquetWriter(folder / "sales" / f"{number}.parquet", rows.schema) as file:
            file.write_batch(rows)
    (folder / "project.yaml").write_text(PROJECT)
    started = time.monotonic()
    memory = peak_megabytes(
        [sys.executable, "-m", "basketlift", "run", str(folder / "project.yaml")]
    )
    seconds, entries = (
        time.monotonic() - started,
        Manifest(str(folder / "workspace"), LocalStorage()).latest,
    )
    found = [
        {*rule["antecedent"], rule["consequent"]} for rule in entries["mine"].facts["findings"]
    ]
    assert all(set(rule) in found for rule in PLANTED_RULES)
    auc = entries["train"].facts["test"]["metrics"]["auc"]
    return [
        millions,
        *(f"{entries[stage].seconds:.0f}" for stage in STAGES),
        f"{seconds:.0f}",
        *(f"{m:,.0f}" for m in memory),
        f"{auc:.3f}",
    ]


def at_each(sizes: list[int]) -> list[list[object]]:
    rows = []
    for millions in sizes:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(millions, Path(folder)))
    return rows


if __name__ == "__main__":
    headings = [
        "Million lines",
        *(f"{stage} s" for stage in STAGES),
        "Whole s",
        "Driver MB",
        "All MB",
        "Test AUC",
    ]
    print_table(headings, at_each([int(size) for size in sys.argv[1:]] or [1, 10, 100]))
