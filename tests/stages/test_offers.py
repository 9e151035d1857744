import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

import basketlift
from basketlift.baskets.offers.sampling import sample_of

PROJECT = """
name: t
as_of: 2024-07-19
tables: {lines: {source: lines.parquet, time: day}}
baskets:
  table: lines
  basket: receipt
  item: item
  by: store
  min_count: 5
  recommend: {to: [who, card], count: 2}
"""
TODAY = pd.Timestamp("2024-07-19")


@pytest.fixture(scope="module")
def shop(spark, tmp_path_factory):
    """Only in the tested period are tent and pegs in one basket. Tent buyers then buy pegs."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("offers")
    visits = [
        (random.integers(300), [f"item {n}" for n in random.integers(30, size=2)], day)
        for day in random.integers(-200, 20, 1500)
    ]
    visits += [(who, ["tent"], -57 - who % 40) for who in range(300, 400)]
    visits += [(who, ["pegs"], -57 - who) for who in range(3)]
    visits += [(who, ["tent", "pegs"], -1 - who % 56) for who in range(300, 390)]
    visits += [(None, ["item 1"], -3), (500, ["item 0"], None)]
    rows = [(at, who, item, day) for at, (who, items, day) in enumerate(visits) for item in items]
    lines = pd.DataFrame(rows, columns=["receipt", "who", "item", "day"]).astype({"who": "Int64"})
    lines["day"] = (TODAY + pd.to_timedelta(lines["day"], "D")).dt.date
    lines = lines.assign(card="gold", store=np.where(lines["receipt"] % 10, "north", "south"))
    lines.to_parquet(folder / "lines.parquet")
    (folder / "project.yaml").write_text(PROJECT)
    results = basketlift.run(folder / "project.yaml")
    table = DeltaTable(folder / "workspace/results/recommendations").to_pyarrow_dataset()
    known = lines[~(pd.to_datetime(lines["day"]) >= TODAY)].dropna(subset="who")
    return known, table.to_table().to_pandas(), results


def test_every_customer_gets_new_items_with_a_reason_and_a_take_up(shop):
    known, offers, _ = shop
    assert list(offers) == [
        *("who", "card", "segment", "rank", "recommendation", "because", "confidence", "lift"),
        *("reason", "take_up", "period_days"),
    ]
    assert offers["who"].value_counts().to_dict() == dict.fromkeys(known["who"], 2)
    assert offers.merge(known, left_on=["who", "recommendation"], right_on=["who", "item"]).empty
    assert offers["take_up"].between(0, 1, inclusive="neither").all()
    assert offers["reason"].str.len().min() > 0
    in_the_north = (known["store"] == "north").groupby(known["who"]).mean()
    assert ((offers["segment"] == "north") == (offers["who"].map(in_the_north) >= 0.5)).all()


def test_rules_of_the_tested_period_are_not_judged_on_it(shop):
    facts = shop[2]["mine"].facts
    bought = {trial["method"]: trial["bought"] for trial in facts["offers"]["backtest"]["trials"]}
    assert facts["findings"][0]["consequent"] in ("tent", "pegs")
    assert bought["rules"] == bought["recent"]


def test_the_report_compares_with_best_sellers(shop):
    results = shop[2]
    test = results["mine"].facts["offers"]["backtest"]
    (plain,) = [trial for trial in test["trials"] if trial["method"] == "best_sellers"]
    share = f"{plain['bought'] / test['offers']:.1%}"
    assert "made on 2024-05-24" in results.report()
    assert f"against {share} for offering the best-sellers" in results.report()
    assert f"against {share} of best-sellers" in results["mine"].summary[-1]


def test_a_sample_holds_whole_histories_within_its_bytes(spark):
    lines = spark.range(40_000).selectExpr(
        "IF(id < 20000, id % 2000, -1) AS who",
        "string(id) AS _item",
        "'' AS _segment",
        "int(id % 90) AS _day",
    )
    sample = sample_of(lines, ["who"], limit=150_000)
    sizes = sample.rows.to_pandas().groupby("recipient").size()
    assert (sample.first_day, sample.last_day) == (0, 89)
    assert 100 < (sizes == 10).sum() >= len(sizes) - 1
    assert sample.rows.nbytes < 150_000
