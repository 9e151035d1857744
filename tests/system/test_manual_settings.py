"""Each block of settings in the manual, run unchanged on extracts that have its columns."""

import numpy as np
import pandas as pd
import pytest
import shop
from ruamel.yaml import YAML
from system.pages import FIRST_PROJECT, PAGES, README, blocks
from system.tables import newest_rows

import basketlift

pytestmark = pytest.mark.reference
TABLES = """
name: manual
tables:
  sales: {source: extracts/sales.csv, time: sold_at}
  customers: {source: extracts/customers.csv, key: customer_id}
  offers: {source: extracts/offers.csv, key: offer_id}
  opted_out: {source: extracts/opted_out.csv}
"""
CHURN = "target: {table: customers, column: churned, exclude: [closed_on]}"
OFFERS = """
baskets: {table: sales, basket: receipt, item: product, max_length: 2}
target: {table: offers, column: redeemed, entity: customer_id, cutoff: sent_on, until: 28d}
"""
SCORED = """
target: {events: sales, entity: customer_id, horizon: 14d, any: true}
features: {history: {rollup: sales, windows: [28d]}}
models: {logistic: {penalty: 30}}
promote: always
"""
# By a block's first section: what else its project needs, its stages, and a table that they fill.
SETTINGS = {
    "tables": ("", [], "mart/sales"),
    "explore": ("", ["explore"], "mart/sales"),
    "baskets": ("", ["mine"], "results/rules"),
    "sequences": ("", ["mine"], "results/sequence_rules"),
    "target": ("", ["features"], "results/examples"),
    "features": (OFFERS, ["features"], "results/examples"),
    "models": (CHURN, ["features", "train"], "results/predictions"),
    "segments": (CHURN, ["features", "segment"], "results/segments"),
    "campaign": (SCORED, ["features", "train", "score"], "results/campaigns"),
    "forecast": ("", ["forecast"], "results/forecast"),
}


def examples():
    """Less those that test_manual.py follows, and those that name a server."""
    followed = blocks(README, "yaml") + blocks(FIRST_PROJECT, "yaml")[1:]
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, "yaml"), 1)
        if block not in followed and "://" not in block
    ]


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory, mlflow_database):
    folder, random, count = tmp_path_factory.mktemp("manual"), np.random.default_rng(0), 800
    ids, income = np.arange(1, count + 1), random.integers(20, 90, count) * 1000
    churned = random.random(count) < np.where(income < 45_000, 0.7, 0.15)
    customers = {
        "customer_id": ids,
        "gender": random.choice(["male", "female", "M", "F"], count),
        "income": np.where(ids % 50, income, 99999),
        "yearly_income": income,
        "first_name": "Ada",
        "email_address": [f"{number}@example.org" for number in ids],
        "born": "1980-05-17",
        "joined": "2020-01-31",
        "churned": churned,
        "closed_on": np.where(churned, "2024-05-30", None),
    }
    offers = {
        "offer_id": ids,
        "customer_id": ids,
        "sent_on": shop.START + pd.to_timedelta(30 + ids % 6 * 14, "D"),
        "channel": random.choice(["mail", "app"], count),
        "redeemed": ~churned,
        "sent": random.choice(["nothing", "letter"], count),
    }
    sales = shop.sales(count).set_axis(
        ["customer_id", "receipt", "sold_at", "product", "amount"], axis=1
    )
    sales = sales.replace({"product": {"tea": "pasta", "milk": "sauce"}}).assign(
        category=lambda t: np.where(t["product"] == "soap", "home", "food"),
        quantity=lambda t: 1 + t.index % 3,
        store=lambda t: t["customer_id"] % 2,
        region=lambda t: np.where(t["customer_id"] % 3, "north", "south"),
        channel=lambda t: np.where(t["customer_id"] % 5, "shop", "web"),
    )
    extracts = {
        "customers": customers,
        "offers": offers,
        "sales": sales,
        "opted_out": {"customer_id": ids[::40]},
        "cards": {"card_no": ids + 9000, "customer_id": ids},
        "rates": {"currency": ["USD"], "valid_from": ["2023-12-31"], "rate": [0.9]},
        "lines": sales[["sold_at", "amount"]].assign(
            card_no=sales["customer_id"] + 9000, currency="USD", grams=250
        ),
    }
    (folder / "extracts").mkdir()
    for name, columns in extracts.items():
        pd.DataFrame(columns).to_csv(folder / f"extracts/{name}.csv", index=False)
    mlflow_database(folder / "workspace/mlflow.db")
    return folder


@pytest.mark.parametrize("block", examples())
def test_the_example_runs(folder, block):
    yaml, file = YAML(typ="safe"), folder / "project.yaml"
    settings = yaml.load(block)
    needed, stages, table = SETTINGS[next(iter(settings))]
    # Blocks without tables of their own share one mart.
    workspace = folder / ("own" if "tables" in settings else "workspace")
    yaml.dump(yaml.load(TABLES + needed) | {"workspace": str(workspace)} | settings, file)
    results = basketlift.run(file, ["mart", *stages], if_due=True)
    if "campaign" in settings:
        results = basketlift.campaign(file, f"of-{settings['campaign']['contacts']}")
    assert all(entry.summary for entry in results.values())
    assert any(table in entry.tables for entry in results.values())
    assert newest_rows(workspace, table)
