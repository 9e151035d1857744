"""Every stage and command through a Spark Connect server, against an embedded session.

A process cannot have sessions of both kinds, so the clients are processes of their own.
"""

import json
import re
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import shop
from servers import BASKETLIFT, ROOT, connect_server, environment, finished, free_port
from system import jobs
from system.tables import all_tables, in_order, manifest_entries, rounded

from basketlift.project.tables import POSTGRES_DRIVER

pytestmark = [pytest.mark.servers, pytest.mark.early]
PROJECT = """
name: shop
timezone: Europe/Berlin
tables:
  sales: {source: sales.csv, time: at, checks: {small: amount < 9.75}, max_rejects: 0.1}
  items: {sql: "SELECT DISTINCT item, length(item) > 4 AS is_long FROM sales", key: item}
baskets:
  table: sales
  basket: basket
  item: item
  min_count: 5
  max_length: 2
  recommend: {to: customer, count: 2}
sequences: {table: sales, entity: customer, item: item, min_count: 20, max_length: 2}
target:
  events: sales
  entity: customer
  cutoffs: {from: 2024-02-01, to: -14d, every: 14d}
  active: 56d
  horizon: 14d
  none: true
features:
  history: {rollup: sales, values: [amount], windows: [7d, 28d]}
  pairs: {rules: 5, windows: [28d]}
  ratios: {sql: {per_line: history_amount_sum_28d / history_count_7d}}
validation: {folds: 2}
models: {logistic: {penalty: 1}}
search: {max_rows: 400}
profit: {contact_cost: 1, response_value: 5}
campaign: {contacts: 40, control: 0.25}
explore: {pivots: {spend: {table: sales, rows: item, value: sum(amount)}}}
segments: {count: 2}
forecast: {table: sales, value: amount, horizon: 7}
"""
# `maintain` speaks of files, whose number depends on the session's partitions.
STAGES = (
    *("mart", "explore", "mine", "features", "train", "score"),
    *("campaign", "monitor", "segment", "forecast"),
)


def commands(folder):
    """With their arguments, for a new project in the folder."""
    file, before = folder / "project.yaml", ["--as-of", "2024-05-10"]
    file.write_text(PROJECT)
    shop.sales(customers=200).to_csv(folder / "sales.csv", index=False)
    listed = [
        ["check", file, "--deep"],
        ["run", file, *before],
        ["campaign", file, "may", *before, "-o", folder / "may.csv"],
        ["export", file, "results/scores", "-o", folder / "top.csv", "--where", "rank % 2 = 0"],
        ["mart", file],
        ["score", file],
        ["monitor", file, "--set", "monitor={max_psi: 100, max_drop: 1}"],
        ["stream", file, folder / "workspace/results/scoring_rows", "--once"],
        ["maintain", file],
    ]
    return [list(map(str, [ROOT / "libs/basketlift/__main__.py", *each])) for each in listed]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The environment of a client."""
    with connect_server(tmp_path_factory.mktemp("connect"), POSTGRES_DRIVER) as address:
        yield environment(SPARK_REMOTE=address)


@pytest.fixture(scope="module")
def runs(tmp_path_factory, spark, client, mlflow_database):
    embedded, remote = tmp_path_factory.mktemp("embedded"), tmp_path_factory.mktemp("remote")
    for folder in (embedded, remote):
        mlflow_database(folder / "workspace/mlflow.db")
    for command in commands(embedded):
        assert jobs.run_job(*command) == 0, command
    output = finished(sys.executable, jobs.__file__, json.dumps(commands(remote)), env=client)
    assert set(re.findall(r"ended with status (\d+)", output)) == {"0"}, output[-5000:]
    assert not (remote / "workspace/logs/spark.log").exists()
    return SimpleNamespace(embedded=embedded, remote=remote)


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_says_the_same(runs, stage):
    def said(folder):
        entries = manifest_entries(folder / "workspace", stage)
        lines = [line for entry in entries for line in entry["summary"] + entry["warnings"]]
        return [line.replace(str(folder), "") for line in lines]

    assert said(runs.remote) == said(runs.embedded) != []


def test_every_table_is_the_same(runs):
    expected, found = all_tables(runs.embedded / "workspace"), all_tables(runs.remote / "workspace")
    assert set(found) == set(expected) > {"results/stream_scores", "results/readouts"}
    for name, rows in expected.items():
        assert in_order(rounded(found[name])) == in_order(rounded(rows)), name


@pytest.mark.parametrize("name", ["may.csv", "top.csv"])
def test_files_list_the_same_customers(runs, name):
    def customers(folder):
        return list(pd.read_csv(folder / name, encoding="utf-8-sig")["customer"])

    assert customers(runs.remote) == customers(runs.embedded) != []


def test_the_engine_keeps_its_promises(client):
    tests = [
        "tests/engine/test_any_session.py",
        "tests/mart/test_databases.py::test_special_values_are_missing_and_money_is_exact",
    ]
    finished(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *tests, env=client, cwd=ROOT)


def test_a_server_that_is_away_is_worth_a_retry(tmp_path):
    (tmp_path / "project.yaml").write_text(shop.PROJECT)
    shop.sales(customers=5).to_csv(tmp_path / "sales.csv", index=False)
    away = environment(SPARK_REMOTE=f"sc://127.0.0.1:{free_port()}")
    output = finished(
        *BASKETLIFT, "mart", tmp_path / "project.yaml", env=away, status=1, timeout=120
    )
    assert "server at 127.0.0.1 does not answer" in output
    assert "Traceback" not in output
