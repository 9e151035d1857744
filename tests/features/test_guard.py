"""The guard in the features stage: three projects, each with many ways for a leak to come in."""

import numpy as np
import pandas as pd
import pytest
import shop
from deltalake import DeltaTable

import basketlift
from basketlift.features.guard.sources import barred_sources
from basketlift.features.plan import FeaturePlan
from basketlift.project.loading import load_project

ROWS = """
name: rows
tables:
  raw: {source: raw.csv}
  base: {sql: "SELECT *, paid - owed > 0 AS won, paid * 2 AS twice, sex = 'f' AS is_f FROM raw"}
  top: {sql: SELECT * FROM base, key: id}
target: {table: top, column: won, exclude: sex, trust: [fax]}
features:
  own: {columns: [age, region, paid, owed, twice, is_f, refund, first_name, x1, fax]}
  made: {sql: {squared: age * age, refunded: refund > 0, f: "sex = 'f'", who: lower(x2)}}
  kind: {segments: 2}
"""
EVENTS = """
name: events
tables:
  customers: {source: customers.csv, key: customer}
  sales: {source: sales.csv, time: at, lookup: {customers: customer}}
  totals:
    sql: SELECT customer, count_if(item = 'tea') AS teas FROM sales GROUP BY customer
    key: customer
target:
  events: sales
  entity: customer
  cutoffs: {from: 2024-02-01, to: 2024-05-01, every: 28d}
  horizon: 14d
  any: item = 'jam' AND vip = 1
  exclude: basket
features:
  profile: {lookup: customers}
  totals: {lookup: totals}
  history: {rollup: sales, values: [amount, x1], distinct: basket, statistics: [count, sum]}
  items: {transpose: sales, by: [item, x2, x3], values: [amount, vip], measures: sum}
  above: {ratios: sales, values: [x1, born], per: amount}
  below: {ratios: sales, values: amount, per: x1}
  loyal: {rollup: sales, where: x1 > 20, statistics: count}
  recent: {rollup: sales, where: "x4 > '2024-05-01'", statistics: count}
  made: {sql: {odd: x1 / 2, usual: history_amount_sum_all / history_count_all}}
"""
OFFERS = """
name: offers
tables:
  people: {source: customers.csv, key: id}
  sales: {source: sales.csv, time: at}
  offers:
    key: customer
    lookup: {people: customer}
    sql: |
      WITH made AS (
        SELECT customer, DATE '2024-04-15' AS sent,
          count_if(at < '2024-04-15' AND at >= '2024-02-15') AS recent_orders,
          sum(amount) FILTER (WHERE at < '2024-04-15') AS spend,
          sum(amount) FILTER (WHERE at < '2030-01-01') AS x5,
          avg(amount) AS x6,
          sum(CASE WHEN at BETWEEN '2024-04-15' AND '2024-04-29' THEN amount ELSE 0 END) AS next
        FROM sales GROUP BY customer
      )
      SELECT *, next > 0 AS bought FROM made
target: {table: offers, column: bought, entity: customer, cutoff: sent, until: 14d}
features:
  own: {columns: [recent_orders, spend, x5, x6, next, x1, x2, region]}
  made:
    sql:
      idle: datediff(current_date(), x4)
      age: year(current_date()) - year(birthday)
"""


class Run:
    def __init__(self, folder, text, **tables):
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", index=False)
        self.file = folder / "project.yaml"
        self.file.write_text(text)
        self.entry = basketlift.run(self.file, ["mart", "features"])["features"]
        self.plan = FeaturePlan.read(self.entry.facts["plan"])
        self.left_out = self.entry.facts["left_out"]
        self.inputs = [each.column for each in self.plan.inputs]
        stored = DeltaTable(folder / "workspace/results/examples").to_pyarrow_dataset()
        self.examples = stored.to_table().to_pandas()


@pytest.fixture(scope="module")
def rows(spark, tmp_path_factory):
    random, size = np.random.default_rng(0), 400
    age = random.normal(40, 10, size).round()
    paid = np.where(np.arange(size) < 340, (age + random.normal(0, 20, size)).round(), np.nan)
    owed = random.integers(40, 50, size)
    raw = {
        "id": range(size),
        "age": age,
        "region": random.choice(list("nesw"), size),
        "sex": random.choice(list("fm"), size),
        "paid": paid,
        "owed": owed,
        "refund": 25 * (paid > owed),
        "first_name": random.choice(["Ayo", "Bo", "Cy", "Di"], size),
        "x1": [f"192.0.2.{n}" for n in random.integers(40, size=size)],
        "x2": [f"user{n}@example.org" for n in random.integers(40, size=size)],
        "fax": [f"(212) 555-01{n}" for n in random.integers(10, 20, size)],
    }
    return Run(tmp_path_factory.mktemp("rows"), ROWS, raw=pd.DataFrame(raw))


def shop_and_customers():
    sales, random = shop.sales(customers=150), np.random.default_rng(0)
    by_customer = sales.groupby("customer")
    customers = pd.DataFrame({"x1": by_customer["basket"].nunique()})
    last, size = by_customer["at"].max(), len(customers)
    customers["x2"] = np.where(last > "2024-05-10", "here", "gone")
    customers["x3"] = [f"+44 20 7946 00{n}" for n in random.integers(10, 50, size)]
    customers["x4"] = last.dt.date
    customers["vip"] = (random.random(size) < 0.8).astype(int)
    customers["region"] = random.choice(list("nesw"), size)
    customers["born"] = random.integers(1950, 2000, size)
    customers["birthday"] = customers["born"].astype(str) + "-03-01"
    return sales, customers.reset_index()


@pytest.fixture(scope="module")
def events(spark, tmp_path_factory):
    sales, customers = shop_and_customers()
    return Run(tmp_path_factory.mktemp("events"), EVENTS, sales=sales, customers=customers)


def test_only_honest_and_trusted_columns_reach_the_examples(rows):
    assert rows.inputs == ["age", "region", "fax", "squared", "kind"]
    public = [name for name in rows.examples.columns if not name.startswith("_")]
    assert public == ["id", "label", "split", *rows.inputs]
    assert {axis.column for axis in rows.plan.groups["kind"].segmenter.axes} <= set(rows.inputs)
    assert not rows.entry.warnings


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ("paid", "used to work out the target"),
        ("owed", "used to work out the target"),
        ("twice", "made from the target's sources"),
        ("is_f", "comes from sex: excluded"),
        ("f", "comes from sex: excluded"),
        ("refund", "known only afterwards"),
        ("refunded", "comes from refund: known only afterwards"),
        ("first_name", "personal: by its name"),
        ("x1", "personal: 100% of its different values look like IP addresses"),
        ("who", "personal: 100% of its different values look like e-mail addresses"),
    ],
)
def test_each_is_reported_with_its_evidence(rows, column, reason):
    assert rows.left_out[column].startswith(reason)
    assert any(column in line and reason in line for line in rows.entry.summary)


def test_what_follows_the_whole_history_reaches_no_feature_by_any_path(events):
    history = ["history_count_all", "history_amount_sum_all"]
    assert events.inputs == ["region", "born", *history, "items", "above_born_all", "usual"]
    for column in ("x1", "x2", "x4", "teas", "odd"):
        assert "follows the whole history" in events.left_out[column]
    assert events.left_out["vip"] == "used to work out the target"
    assert events.left_out["basket"] == "excluded in the project file"


def test_nor_does_it_through_the_targets_own_table_whose_past_stays(spark, tmp_path):
    sales, customers = shop_and_customers()
    run = Run(tmp_path, OFFERS, sales=sales, customers=customers.rename(columns={"customer": "id"}))
    assert run.inputs == ["recent_orders", "spend", "region", "age"]
    for column in ("x1", "x2", "x4", "x5", "x6", "idle"):
        assert "follows the whole history" in run.left_out[column]
    assert run.left_out["next"] == "made from the target's sources"
    ages = 2024 - customers.set_index("customer")["born"]
    assert run.examples.set_index("customer")["age"].to_dict() == ages.to_dict()


def test_nor_does_it_from_a_table_that_is_dated_but_keeps_no_versions(spark, tmp_path):
    sales, customers = shop_and_customers()
    text = EVENTS.split("features:")[0].replace("key: customer}", "key: customer, time: joined}")
    text += "features: {profile: {lookup: customers, columns: [x1, x2, region, born]}}"
    run = Run(tmp_path, text, sales=sales, customers=customers.assign(joined="2023-06-01"))
    assert run.inputs == ["region", "born"]


def test_nor_does_what_was_written_with_a_date_that_lies_ahead(spark, tmp_path):
    sales, customers = shop_and_customers()
    random, size = np.random.default_rng(1), len(customers)
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=size), "D")
    has_left, early = random.random(size) < 0.3, random.integers(1, 40, size)
    until = pd.Timestamp("2024-05-25") - pd.to_timedelta(has_left * early, "D")
    study = {"joined": joined, "until": until, "y1": has_left * 1, "y2": (until - joined).days}
    text = EVENTS.split("features:")[0]
    text += "features: {profile: {lookup: customers, columns: [y1, y2, region, born]}}"
    run = Run(tmp_path, text, sales=sales, customers=customers.assign(**study))
    assert run.inputs == ["region", "born"]
    assert all("until" in run.left_out[column] for column in ("y1", "y2"))


def test_the_rest_of_a_group_stands(events):
    (items,) = events.plan.groups["items"].inputs
    assert set(items.levels) == {"(other)", *shop.ITEMS}
    assert items.measures == ("total amount per 30 days",)
    assert "7946" not in str(events.entry.facts)
    # The first cutoff has January's 31 days behind it.
    january = shop.sales(customers=150).query("at < '2024-02-01'").groupby("customer")["amount"]
    first = events.examples[events.examples["cutoff"].astype(str) == "2024-02-01"]
    found = first.set_index("customer")["history_amount_sum_all"] * 31 / 30
    assert found.to_dict() == pytest.approx(january.sum().to_dict())


def test_an_older_plan_is_held_against_todays_project(rows, events):
    def barred(run, plan, **overrides):
        return set(barred_sources(plan, load_project(run.file, overrides), run.plan))

    assert not barred(rows, rows.plan)
    assert not barred(events, events.plan)
    assert barred(events, events.plan, **{"target.exclude": ["amount", "item"]}) == {
        "amount",
        "item",
    }
    sources = {"refund": "refund", "is_f": "is_f", "age": "age"}
    inputs = [{"column": name, "group": "own", "title": name} for name in sources]
    own = {"settings": {"columns": []}, "sources": sources, "inputs": inputs}
    older = FeaturePlan.read(rows.plan.model_dump() | {"format": 1, "groups": {"own": own}})
    assert barred(rows, older) == {"refund", "sex"}
    assert not barred(rows, older, **{"target.trust": ["refund", "is_f"]})
