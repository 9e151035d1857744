"""Each stage's seconds on a CSV file of 500 columns and on one of 3,000, by default settings."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import benchmark_spark, print_table, timed

import basketlift

ROWS, OPEN = 1200, 100
STAGES = ("mart", "features", "train", "score", "monitor", "explore")
PROJECT = """
name: wide
tables: {people: {source: people.csv, key: id}}
target: {table: people, column: bought}
"""


def people(columns: int) -> pd.DataFrame:
    """Measurements, counts and text. The first two columns decide the outcome."""
    random = np.random.default_rng(0)

    def values(at: int) -> object:
        if at % 10 < 7:
            return random.normal(size=ROWS).round(2)
        return random.integers(5, size=ROWS) if at % 10 < 9 else random.choice(list("abc"), ROWS)

    table = pd.DataFrame({"id": range(ROWS), **{f"x{at}": values(at) for at in range(columns)}})
    bought = (table["x0"] + table["x1"] + random.normal(size=ROWS) > 0).astype(float)
    return table.assign(bought=bought.where(table["id"] >= OPEN))


def seconds_by_stage(columns: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project.yaml")
        project.write_text(PROJECT)
        people(columns).to_csv(Path(folder, "people.csv"), index=False)
        runs = {stage: timed(partial(basketlift.run, project, [stage])) for stage in STAGES}
    assert runs["score"].answer["score"].facts["scored"] == OPEN
    return [run.seconds for run in runs.values()]


if __name__ == "__main__":
    benchmark_spark()
    print_table(["Columns", *STAGES], ([n, *seconds_by_stage(n)] for n in (500, 3000)))
