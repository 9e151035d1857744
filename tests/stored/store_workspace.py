"""Stores a small project, with every stage run: `python -m stored.store_workspace ARCHIVE`."""

import shutil
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import shop

import basketlift

FOLDER = Path("/tmp/shop")
"""MLflow stores absolute locations, so the project is run in a place that tells nothing."""


def write_extracts(folder):
    random, sales = np.random.default_rng(1), shop.sales()
    ids = np.arange(1, 121)
    customers = pd.DataFrame(
        {
            "customer": ids,
            "region": random.choice(["north", "south", "west", None], len(ids)),
            "age": np.where(random.random(len(ids)) < 0.1, np.nan, random.integers(18, 80, 120)),
        }
    )
    offers = pd.merge(
        customers["customer"],
        pd.Series(pd.date_range("2024-02-06", "2024-05-28", freq="14D"), name="sent"),
        "cross",
    )
    offers.insert(0, "offer", [f"{c}-{day:%m%d}" for c, day in offers.to_numpy()])
    offers["channel"] = random.choice(["mail", "app"], len(offers))
    offers["discount"] = random.choice([5, 10, 20], len(offers))
    visits = offers["customer"].map(sales.groupby("customer")["basket"].nunique()).fillna(0)
    log_odds = visits / 10 + (offers["channel"] == "app") + offers["discount"] / 10 - 3.5
    offers["taken"] = (random.logistic(size=len(offers)) < log_odds).astype(int)
    folder.mkdir(parents=True)
    for name, table in {"customers": customers, "sales": sales, "offers": offers}.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def store(archive):
    write_extracts(FOLDER / "extracts")
    project = shutil.copyfile(Path(__file__).with_name("shop.yaml"), FOLDER / "project.yaml")
    with chdir(FOLDER):
        basketlift.run(project, as_of="2024-05-14")
        basketlift.run(project, ["score", "monitor", "maintain"])
    for needless in [FOLDER / "workspace/logs", *FOLDER.glob("workspace/mlartifacts/**/code")]:
        shutil.rmtree(needless)
    shutil.make_archive(archive.removesuffix(".tar.xz"), "xztar", FOLDER)
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    store(sys.argv[1])
