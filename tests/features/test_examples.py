"""The features stage on generated sales, against pandas."""

import textwrap
from unittest.mock import ANY

import pandas as pd
import pytest
import shop

from basketlift.engine.settings import partitions_for
from basketlift.errors import DataRefused
from basketlift.features.plan import FeaturePlan

TARGET = """
target:
  events: sales
  entity: customer
  cutoffs: {from: 2024-02-01, to: 2024-05-29, every: 14d}
  active: 28d
  horizon: 21d
  %s
"""
FEATURES = """
features:
  history: {rollup: sales, values: [amount], distinct: [basket], windows: [28d]}
  items: {transpose: sales, by: item, values: [amount], windows: [28d], measures: [count, sum]}
  pairs: {rules: [[milk, tea]], windows: [28d]}
  made: {sql: {per_basket: history_amount_sum_28d / history_basket_distinct_28d}}
"""
DAYS = pd.Timedelta(days=1)


@pytest.fixture
def sales(tmp_path):
    table = shop.sales()
    table.to_csv(tmp_path / "sales.csv", index=False)
    return table


def between(sales, example, first, stop):
    cutoff = pd.Timestamp(example["cutoff"])
    at = sales["at"]
    return sales[
        (sales["customer"] == example["customer"])
        & (at >= cutoff + first * DAYS)
        & (at < cutoff + stop * DAYS)
    ]


def has_pair(lines):
    return any({"milk", "tea"} <= set(items) for _, items in lines.groupby("basket")["item"])


def test_examples_labels_splits_and_features(sales, run_project, read_table):
    """The zone changes its clocks on 10 March, inside several windows."""
    text = (
        shop.PROJECT
        + "timezone: America/New_York"
        + TARGET % "any: item = 'jam'\n  had_not: item = 'soap' AND amount > 9"
        + FEATURES
    )
    facts = run_project(text, "mart", "features")["features"].facts
    examples = read_table("results/examples")
    assert facts["as_of"] == "2024-05-29"
    cutoffs = pd.date_range("2024-02-01", "2024-05-29", freq="14D")
    everyone = [
        {"customer": customer, "cutoff": cutoff.date()}
        for customer in range(1, 121)
        for cutoff in cutoffs
    ]
    eligible = [
        e
        for e in everyone
        if len(past := between(sales, e, -28, 0))
        and past.query("item == 'soap' and amount > 9").empty
    ]
    assert sorted((e["customer"], e["cutoff"]) for e in examples) == [
        tuple(e.values()) for e in eligible
    ]
    splits = {str(e["cutoff"]): e["split"] for e in examples}
    assert [splits[day] for day in sorted(splits)] == ["train"] * 4 + ["purged"] + ["test"] * 2 + [
        "open"
    ] * 2
    levels = FeaturePlan.read(facts["plan"]).groups["items"].inputs[0].levels
    for example in examples[::7]:
        past, future = between(sales, example, -28, 0), between(sales, example, 0, 21)
        assert example["label"] == (
            None if example["split"] == "open" else "jam" in set(future["item"])
        )
        assert example["history_count_28d"] == len(past)
        assert example["per_basket"] == pytest.approx(
            past["amount"].sum() / past["basket"].nunique()
        )
        cells = dict(zip(*example["items"].values(), strict=True))
        assert {levels[at // 2]: value for at, value in cells.items() if at % 2} == past.groupby(
            "item"
        )["amount"].sum().to_dict()
        assert bool(example["pairs"]["indices"]) == has_pair(past)


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("sum: amount", lambda lines: lines["amount"].sum()),
        ("rule: [milk, tea]", has_pair),
        ("none: true", lambda lines: lines.empty),
    ],
)
def test_other_labels(sales, run_project, read_table, label, expected):
    run_project(
        shop.PROJECT + TARGET % label + "features: {history: {rollup: sales}}", "mart", "features"
    )
    for example in read_table("results/examples")[::7]:
        if example["split"] != "open":
            assert example["label"] == expected(between(sales, example, 0, 21))


def test_a_late_extract_is_refused(sales, run_project):
    with pytest.raises(DataRefused, match="newest event in sales is of 2024-05-29"):
        run_project(
            shop.PROJECT + TARGET % "none: true" + FEATURES, "mart", "features", as_of="2024-06-10"
        )


def test_columns_lookups_and_the_leak_guard(tmp_path, run_project, read_table):
    rows = range(60)
    pd.DataFrame(
        {
            "offer": rows,
            "customer": [n % 30 for n in rows],
            "sent": [f"2024-0{1 + n // 12}-01" for n in rows],
            "spent": [n % 2 * 9 for n in rows],
            "refund": 0,
            "channel": ["post", "mail", "call"] * 20,
            "remark": [f"note {n}" for n in rows],
            "serial": [1000 + 2 * n for n in rows],
        }
    ).to_csv(tmp_path / "offers.csv", index=False)
    pd.DataFrame({"customer": range(29), "lifetime_orders": [n % 7 for n in range(29)]}).to_csv(
        tmp_path / "customers.csv", index=False
    )
    (tmp_path / "tiers.csv").write_text(
        "customer,since,tier\n0,2023-01-01,bronze\n0,2024-03-01,gold\n1,2023-01-01,bronze\n1,2024-02-29,gold\n"
    )
    text = """
        name: offers
        tables:
          sent: {source: offers.csv}
          customers: {source: customers.csv, key: customer}
          tiers: {source: tiers.csv, key: [customer, since], time: since}
          offers:
            sql: SELECT *, spent + refund > 0 AS bought FROM sent
            key: offer
            lookup: {customers: customer}
        target: {table: offers, column: bought, entity: customer, cutoff: sent, until: 14d}
    """
    entry = run_project(text, "mart", "features")["features"]
    assert entry.facts["left_out"] == {
        "offer": "a key",
        "customer": "a key",
        "sent": "a raw date",
        "spent": "used to work out the target",
        "refund": "used to work out the target",
        "bought": "the target",
        "remark": "near-unique text",
        "serial": "a running number",
        "lifetime_orders": ANY,
        "since": "a key",
    }
    assert not entry.warnings
    assert "left out spent, refund: used to work out the target" in entry.summary
    report = (tmp_path / "workspace/reports/index.html").read_text()
    assert '<code>lifetime_orders</code></td><td data-title="Why">follows the whole' in report
    assert list(entry.facts["groups"]) == ["columns", "tiers", "tiers_ages", "past"]
    planned = read_table("results/examples")
    pasted = textwrap.dedent(text) + (tmp_path / "workspace/reports/features.yaml").read_text()
    assert run_project(pasted, "features")["features"].facts["groups"] == entry.facts["groups"]
    assert sorted(map(str, read_table("results/examples"))) == sorted(map(str, planned))
    tiers = {row["offer"]: row["tier"] for row in read_table("results/examples")}
    assert [tiers[offer] for offer in (0, 30, 1, 31, 2)] == [
        "bronze",
        "bronze",
        "bronze",
        "gold",
        None,
    ]


def test_the_textbook_rollup_and_transposition(tmp_path, run_project, read_table):
    views = [(1, page, page % 2, 19.99 * (page == 4)) for page in range(1, 6)] + [(2, 1, 0, 0)]
    views += [
        (visitor, page, hour, 0)
        for visitor in range(3, 40)
        for page in range(1, 6)
        for hour in (0, 1)
    ]
    pd.DataFrame(views, columns=["visitor", "page", "hour", "spend"]).to_csv(
        tmp_path / "views.csv", index=False
    )
    pd.DataFrame({"visitor": range(60), "back": [0, 1] * 30}).to_csv(
        tmp_path / "visitors.csv", index=False
    )
    text = """
        name: visits
        tables: {views: {source: views.csv}, visitors: {source: visitors.csv, key: visitor}}
        target: {table: visitors, column: back, entity: visitor}
        features:
          all: {rollup: views, values: [spend]}
          pages: {transpose: views, by: page, values: [spend]}
          beside: {transpose: views, by: [page, hour]}
          crossed: {transpose: views, by: [page, hour], cross: true}
    """
    widths = run_project(text, "mart", "features")["features"].facts["groups"]
    assert (widths["beside"], widths["crossed"]) == (1 + 5 + 2, 1 + 5 * 2)
    rows = {row["visitor"]: row for row in read_table("results/examples")}
    assert [(rows[v]["all_spend_sum_all"], rows[v]["all_count_all"]) for v in (1, 2, 0)] == [
        (19.99, 5),
        (0, 1),
        (0, 0),
    ]
    assert rows[1]["pages"] == {
        "indices": [2, 4, 6, 8, 9, 10],
        "values": pytest.approx([1, 1, 1, 1, 19.99, 1]),
    }
    assert rows[2]["pages"] == {"indices": [2], "values": [1]}


def test_shuffles_grow_with_the_table_and_are_put_back(spark):
    for rows, expected in ((1000, "2"), (100_000_000, "50")):
        with partitions_for(spark, rows):
            assert spark.conf.get("spark.sql.shuffle.partitions") == expected
    assert spark.conf.get("spark.sql.shuffle.partitions") == "2"
