"""Ten times the usual size, in one direction at a time: breadth.py [DIRECTION ...]

Times are processor seconds. The lines of sales are as many in every run.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from timing import benchmark_spark, print_table, processor_time

import basketlift

CUSTOMERS, LINES = 1000, 100_000
STAGES = ("mart", "mine", "features", "train", "score")


class Size(NamedTuple):
    columns: int = 50
    levels: int = 500
    cutoffs: int = 4
    files: int = 100
    tables: int = 3


def write_extracts(folder: Path, size: Size) -> None:
    random = np.random.default_rng(0)
    appetite, popularity = random.lognormal(size=CUSTOMERS), 1 / np.arange(10, 10 + size.levels)

    def events(count: int) -> pd.DataFrame:
        who = random.choice(CUSTOMERS, count, p=appetite / appetite.sum())
        day = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(365, size=count), "D")
        return pd.DataFrame({"customer": who, "day": day, "amount": random.random(count).round(2)})

    sales = events(LINES // 5).rename_axis("basket").reset_index().loc[np.arange(LINES) // 5]
    items = random.choice(size.levels, LINES, p=popularity / popularity.sum())
    sales = sales.assign(item=[f"item {item}" for item in items])
    (folder / "sales").mkdir()
    for number, rows in enumerate(np.array_split(np.arange(LINES), size.files)):
        sales.iloc[rows].to_csv(folder / f"sales/{number}.csv", index=False)
    customers = pd.DataFrame(random.normal(size=(CUSTOMERS, size.columns)).round(2)).add_prefix("x")
    customers.to_csv(folder / "customers.csv", index_label="customer")
    for number in range(size.tables):
        events(3000).to_csv(folder / f"visits{number}.csv", index=False)


def write_project(folder: Path, size: Size) -> Path:
    visits = [f"visits{number}" for number in range(size.tables)]
    last = pd.Timestamp("2024-11-25")
    step = pd.Timedelta(days=280 // size.cutoffs)
    cutoffs = {"from": f"{last - (size.cutoffs - 1) * step:%F}", "to": f"{last:%F}"}
    project = {
        "name": "breadth",
        "tables": {name: {"source": f"{name}.csv", "time": "day"} for name in visits}
        | {"sales": {"source": "sales", "time": "day"}}
        | {"customers": {"source": "customers.csv", "key": "customer"}},
        "baskets": {"table": "sales", "basket": "basket", "item": "item"},
        "target": {"events": "sales", "entity": "customer", "horizon": "28d"}
        | {"any": "item = 'item 0'", "cutoffs": cutoffs | {"every": f"{step.days}d"}},
        "features": {name: {"rollup": name, "values": "amount"} for name in ["sales", *visits]}
        | {"items": {"transpose": "sales", "by": "item"}, "customers": {"lookup": "customers"}},
        "models": {"logistic": {"penalty": 1000}, "boosting": {"leaves": 6}},
    }
    (folder / "project.yaml").write_text(json.dumps(project))
    return folder / "project.yaml"


def measure(name: str, size: Size) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        write_extracts(Path(folder), size)
        project = write_project(Path(folder), size)
        runs = [processor_time(partial(basketlift.run, project, [stage])) for stage in STAGES]
    seconds, entries = zip(*runs, strict=True)
    assert entries[-1]["score"].facts["scored"] > 0.9 * CUSTOMERS
    return [name, *seconds, sum(seconds)]


if __name__ == "__main__":
    benchmark_spark()
    usual = Size()
    sizes = {"usual, warming up": usual, "usual": usual}
    for name, count in usual._asdict().items():
        if name in sys.argv or not sys.argv[1:]:
            sizes[f"{10 * count:,} {name}"] = usual._replace(**{name: 10 * count})
    print_table(["Size", *STAGES, "Whole"], (measure(*each) for each in sizes.items()))
