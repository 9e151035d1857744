"""Offers against what was then bought, beside best-sellers and EASE: offers.py [SET [DATE ...]]

`offers.py memory` makes offers among 100,000 items, without Spark.
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable
from timing import benchmark_spark, print_table, reference_data
from workloads import purchases

import basketlift
from basketlift.baskets.offers.candidates import RULES
from basketlift.baskets.offers.planning import plan_offers
from basketlift.project.baskets import Baskets

COUNT, DAYS = 5, 56
PENALTIES = (100, 500, 2500)
COLUMNS = ["customer", "basket", "item", "time"]
# The least count of a rule, and the dates.
SETS = {
    "journey": (200, ["2017-07-01", "2017-08-19", "2017-10-28"]),
    "retail": (100, ["2010-05-15", "2010-09-01", "2010-10-14"]),
    "adventureworks": (30, ["2013-07-01", "2013-11-01"]),
}


def lines_of(name: str) -> pd.DataFrame:
    folder = reference_data() or Path()
    if name == "journey":
        lines = purchases().query("quantity > 0")
        columns = ["household_id", "basket_id", "product_type", "transaction_timestamp"]
    elif name == "retail":
        lines = pd.read_parquet(folder / "online_retail_ii").query("Quantity > 0")
        columns = ["Customer ID", "Invoice", "StockCode", "InvoiceDate"]
    else:
        products = pd.read_parquet(folder / "adventureworks/DimProduct.parquet")
        sales = pd.read_parquet(folder / "adventureworks/FactInternetSales.parquet")
        lines = sales.merge(products, on="ProductKey")
        columns = ["CustomerKey", "SalesOrderNumber", "ModelName", "OrderDate"]
    lines = lines[columns].dropna().set_axis(COLUMNS, axis=1)
    return lines.astype({"customer": "int64", "item": str, "time": "datetime64[us]"})


def plain_take_ups(past: pd.DataFrame, later: pd.DataFrame) -> tuple[float, float]:
    """Of the best-sellers, and of EASE (Steck 2019) with the penalty that turns out best."""
    customers, items = pd.Index(past["customer"].unique()), pd.Index(past["item"].unique())

    def matrix(lines: pd.DataFrame) -> np.ndarray:
        rows, columns = customers.get_indexer(lines["customer"]), items.get_indexer(lines["item"])
        known = (rows >= 0) & (columns >= 0)
        marked = np.zeros((len(customers), len(items)), np.float32)
        marked[rows[known], columns[known]] = 1
        return marked

    owned, bought = matrix(past), matrix(later)

    def take_up(scores: np.ndarray) -> float:
        offers = np.argpartition(np.where(owned > 0, np.inf, -scores), COUNT)[:, :COUNT]
        return float(np.take_along_axis(bought, offers, 1).mean())

    gram, results = owned.T @ owned, []
    for penalty in PENALTIES:
        inverse = np.linalg.inv(gram + penalty * np.eye(len(items), dtype=np.float32))
        results.append(take_up(owned - owned @ inverse / inverse.diagonal()))
    return take_up(owned.sum(axis=0)), max(results)


def judged(name: str, days: list[str]) -> Iterator[list[object]]:
    lines, folder = lines_of(name), Path(tempfile.mkdtemp(prefix="basketlift-bench-"))
    lines.to_parquet(folder / "lines.parquet", index=False)
    baskets = {"table": "lines", "basket": "basket", "item": "item", "min_count": SETS[name][0]}
    project = {
        "name": "offers",
        "tables": {"lines": {"source": "lines.parquet", "time": "time"}},
        "baskets": baskets | {"max_length": 3, "recommend": {"to": "customer"}},
    }
    for day in days:
        (folder / "project.yaml").write_text(json.dumps(project | {"as_of": day}))
        facts = basketlift.run(folder / "project.yaml", ["mart", "mine"])["mine"].facts
        table = DeltaTable(folder / "workspace/results/recommendations").to_pyarrow_dataset()
        offers = table.to_table().to_pandas()
        since = (lines["time"] - pd.Timestamp(day)).dt.days
        past, later = lines[since < 0], lines[since.between(0, DAYS - 1)]
        assert len(offers) == COUNT * past["customer"].nunique()
        pairs = pd.MultiIndex.from_frame(offers[["customer", "recommendation"]])
        offers["bought"] = pairs.isin(pd.MultiIndex.from_frame(later[["customer", "item"]]))
        likeliest = offers.nlargest(len(offers) // 5, "take_up")
        figures = [*plain_take_ups(past, later), offers["bought"].mean(), offers["take_up"].mean()]
        figures += [likeliest["bought"].mean(), likeliest["take_up"].mean()]
        yield [name, day, facts["offers"]["method"], *(f"{figure:.2%}" for figure in figures)]


def memory(items: int = 100_000, customers: int = 200_000, lines: int = 2_500_000) -> None:
    """A full sample. Each customer buys within one group of 20 items, and some best-sellers."""
    random = np.random.default_rng(0)
    customer = random.integers(customers, size=lines)
    own = customer * 20 % items + random.integers(20, size=lines)
    item = np.where(random.random(lines) < 0.7, own, random.zipf(1.3, lines) * 7 % items)
    days = random.integers(365, size=lines)
    sample = pa.table(
        {"recipient": customer, "item": pa.array(item).cast("string"), "first": days, "last": days}
        | {"segment": pa.repeat("", lines), "lines": np.ones(lines, np.int64)}
    )
    settings = Baskets.model_validate(
        {"table": "lines", "basket": "basket", "item": "item", "recommend": {"to": "customer"}}
    )
    started = time.process_time()
    recommender, result = plan_offers(
        sample, settings, date(1971, 1, 1), lambda day: RULES.empty_table()
    )
    planned = time.process_time()
    offers = sum(len(batch) for _, batch in recommender.offers(sample))
    seconds = planned - started, time.process_time() - planned
    assert result.backtest
    take_ups = (f"{result.backtest.trial(m).take_up:.2%}" for m in (result.method, "best_sellers"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    headings = ["Items", "Offers", "Planning, s", "Offering, s", "MB", "Bought", "Best-sellers"]
    print_table(headings, [[len(recommender.catalogue), offers, *seconds, peak, *take_ups]])


def main(arguments: list[str]) -> None:
    if arguments == ["memory"]:
        memory()
        return
    benchmark_spark()
    names = arguments[:1] or (list(SETS) if reference_data() else ["journey"])
    headings = ["Data", "Date", "Method", "Best-sellers", "EASE", "basketlift", "Stated"]
    print_table(
        [*headings, "Likeliest fifth", "Stated"],
        (row for name in names for row in judged(name, arguments[1:] or SETS[name][1])),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
