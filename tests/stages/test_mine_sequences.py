"""Sequences through Spark: the stage, the Python functions, and tasks in place of threads."""

import html
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from baskets import brute_sequences

import basketlift
from basketlift.baskets.sequences import search
from basketlift.engine import driver
from basketlift.errors import DataRefused, ProjectError
from basketlift.project.loading import load_project

PROJECT = """
name: t
as_of: 2025-01-01
tables: {sales: {source: sales.csv, time: day}}
sequences: {table: sales, entity: customer, item: item, min_count: 20, max_gap: 30d}
"""
INK = "<b>ink</b>"
COLUMNS = {"entity": "customer", "order": "at", "item": "item"}


def test_a_project_without_baskets_finds_what_follows(tmp_path, run_project, read_table):
    start, rows = date(2024, 3, 1), [(None, date(2024, 3, 1), "pen")]
    for customer in range(200):
        first, second = ("printer", INK) if customer < 40 else ("pen", "paper")
        rows += [(customer, start, first), (customer, start + timedelta(5 + customer % 5), second)]
        rows += [(customer, date(2025, 1, 1), "too late")]
    sales = pd.DataFrame(rows, columns=["customer", "day", "item"])
    sales.to_csv(tmp_path / "sales.csv", index=False)
    entry = run_project(PROJECT)["mine"]

    sequences = read_table("results/sequences")
    assert len(sequences) == 6
    assert {"steps": [["printer"], [INK]], "count": 40, "support": 0.2} in sequences
    (rule,) = [row for row in read_table("results/sequence_rules") if row["consequent"] == INK]
    figures = [rule[name] for name in ("antecedent", "confidence", "lift", "median_days")]
    assert figures == [[["printer"]], 1, 5, 7]
    assert f"after printer comes {INK}, a median 7 days later: for 100%" in entry.summary[-1]
    assert entry.warnings == ["1 row has no customer or day, and so no sequence"]
    page = (tmp_path / "workspace/reports/index.html").read_text()
    assert html.escape(INK) in page
    assert "What follows what" in page
    assert "What sells together" not in page

    both = PROJECT + "baskets: {table: sales, basket: customer, item: item}"
    entry = run_project(both.replace("30d", "6d").replace("20,", "10,"))["mine"]
    assert (entry.facts["baskets"], entry.facts["sequences"]["rules"]) == (200, 2)
    assert {row["count"] for row in read_table("results/sequence_rules")} == {16, 64}


def test_a_table_without_time_needs_an_order(write_project):
    with pytest.raises(ProjectError, match=r"sequences\.table: Give table 'sales' a `time`, or"):
        load_project(write_project(PROJECT.replace(", time: day", "")))


@pytest.fixture(scope="module")
def histories():
    random = np.random.default_rng(0)
    return [
        {
            int(at): set(random.choice(list("abcde"), 2).tolist())
            for at in random.integers(9, size=4)
        }
        for _ in range(30)
    ]


def frame(spark, histories, place=int):
    rows = [
        (customer, place(at), item)
        for customer, history in enumerate(histories)
        for at, items in history.items()
        for item in items
    ]
    return spark.createDataFrame(pd.DataFrame(rows, columns=["customer", "at", "item"]))


def counts(table):
    return {tuple(map(tuple, row["steps"])): row["count"] for row in table.collect()}


@pytest.mark.parametrize(
    ("place", "gap"),
    [(lambda at: at / 2, 1.5), (lambda at: datetime(2024, 1, 1, at), "3h"), ("v{}".format, None)],
    ids=["fraction", "time", "text"],
)
def test_any_column_can_give_the_order(spark, histories, place, gap):
    events = frame(spark, histories, place)
    found = basketlift.frequent_sequences(events, **COLUMNS, min_count=3, max_gap=gap)
    assert counts(found) == brute_sequences.sequences(histories, 3, max_gap=3 if gap else 99)


def test_tasks_find_what_threads_do(spark, histories, monkeypatch):
    events = frame(spark, histories, lambda at: datetime(2024, 1, 1 + at))

    def rules():
        found = basketlift.sequence_rules(events, **COLUMNS, min_count=3, max_span="4d")
        return found.orderBy("antecedent", "consequent").toPandas()

    by_threads = rules()
    monkeypatch.setattr(driver, "DRIVER_BYTES", 0)
    monkeypatch.setattr(search, "cores", lambda spark: 5)
    pd.testing.assert_frame_equal(rules(), by_threads)
    assert len(by_threads) > 20
    with pytest.raises(DataRefused, match="would pass 100 sequences"):
        basketlift.frequent_sequences(events, **COLUMNS, min_count=3, max_sequences=100)


def test_no_events_give_empty_tables(spark, histories):
    events = frame(spark, histories).limit(0)
    assert basketlift.frequent_sequences(events, **COLUMNS).collect() == []
    assert basketlift.sequence_rules(events, **COLUMNS).collect() == []


@pytest.mark.parametrize(
    ("order", "gap", "message"),
    [
        ("at", 3, "max_gap is 3, but at holds times. Give it a unit, as in 3d"),
        ("customer", "3d", "customer holds numbers. Write a plain number"),
        ("item", "3d", "item holds text"),
        ("when", None, "order: there is no column 'when'"),
    ],
)
def test_a_gap_must_suit_the_order(spark, order, gap, message):
    events = spark.createDataFrame([], "customer long, at date, item string")
    with pytest.raises(ProjectError, match=message):
        basketlift.frequent_sequences(events, **COLUMNS | {"order": order}, max_gap=gap)
