"""The whole pipeline at growing sizes, with one memory setting: scale.py [MILLIONS[:CORES] ...]"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import pyarrow as pa
import pyarrow.parquet as pq
from event_log import HEADINGS, EventLog
from generator import LINES_PER_BLOCK, OUTCOME, PLANTED_RULES, SIGNAL, block
from timing import print_table, run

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


def write_project(folder: Path, millions: int) -> Path:
    (folder / "sales").mkdir()
    for number in range(millions * 1_000_000 // LINES_PER_BLOCK):
        pq.write_table(pa.table(block(number, seed=0)), folder / "sales" / f"{number}.parquet")
    (folder / "project.yaml").write_text(PROJECT)
    return folder / "project.yaml"


def measure(project: Path, millions: int, cores: list[int]) -> list[object]:
    log = EventLog(project)
    command = (sys.executable, "-m", "basketlift", "run", project, *log.options)
    whole, peak = run(*command, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    print(f"{millions} million lines on {len(cores)} cores:")
    print_table(HEADINGS, log.work())
    shards, trained = log.shard_seconds(), log.entries["train"].facts
    row: list[object] = [millions, len(cores), round(whole.seconds)]
    row += [
        round(sum(peak.processor_seconds.values())),
        round(peak.root),
        whole.megabytes,
        len(shards),
        f"{shards[0]:.1f} / {median(shards):.1f} / {shards[-1]:.1f}" if shards else "",
    ]
    row += [f"{trained['test']['metrics']['auc']:.3f}", trained["candidates"][0]["family"]]
    rules = [{*r["antecedent"], r["consequent"]} for r in log.entries["mine"].facts["findings"]]
    assert all(set(rule) in rules for rule in PLANTED_RULES)
    assert any(f"{SIGNAL}:" in title for title, _ in trained["importance"]["levels"][:2])
    return row


if __name__ == "__main__":
    rows, every_core = [], sorted(os.sched_getaffinity(0))
    for size in sys.argv[1:] or ["1", "10", "10:1", "100"]:
        millions, _, limit = size.partition(":")
        with tempfile.TemporaryDirectory() as folder:
            project = write_project(Path(folder), int(millions))
            rows.append(
                measure(project, int(millions), every_core[: int(limit) if limit else None])
            )
    headings = ["Million lines", "Cores", "Seconds", "Processor s", "Driver MB", "All MB"]
    print_table([*headings, "Shards", "Least / median / most s", "Test AUC", "Winner"], rows)
