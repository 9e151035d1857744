"""The profile's problems and the pivots, through Spark."""

import numpy as np
import pandas as pd
import pytest

from basketlift.errors import ProjectError
from basketlift.exploring import profiles
from basketlift.exploring.oddities import Roles
from basketlift.exploring.pivots import pivot
from basketlift.exploring.results import ExploreResult
from basketlift.project.loading import parse_overrides
from basketlift.project.operations import Pivot
from basketlift.reports.profile import setting_lines

DIRTY = """id,zip,gender,income,age,marital,amount
1001,10048,M,75000,C,M,5000
1002,J2S7K7,F,-40000,40,W,4000
1003,90210,,10000000,45,S,7000
1004,6269,M,50000,0,S,1000
1005,55101,F,99999,30,D,3000
"""
PEOPLE = "name: t\ntables: {people: {source: a.csv}}\nexplore: true"


def test_explore_points_at_each_oddity_of_the_dirty_customers(tmp_path, run_project):
    (tmp_path / "a.csv").write_text(DIRTY)
    facts = run_project(PEOPLE)["explore"].facts
    columns = {column["name"]: column for column in facts["tables"]["people"]["columns"]}
    assert columns["zip"]["type"] == "string"
    expected = {
        "zip": ["J2S7K7", "6269", "(2 rows)"],
        "gender": ["missing", "(1 row)"],
        "income": ["-40,000", "10,000,000", "99999 looks like"],
        "age": ["'C'", "zero"],
    }
    for name, parts in expected.items():
        found = " ".join(columns[name]["oddities"])
        assert all(part in found for part in parts), found
    assert columns["amount"]["oddities"] == []


def test_the_settings_as_printed_deal_with_their_problems(tmp_path, run_project, read_table):
    random, rows = np.random.default_rng(0), 1000
    table = pd.DataFrame({"id": range(rows), "nothing": None, "zip": "10115", "town": "St. John's"})
    table = table.assign(age=random.integers(18, 90, rows).astype(str), born="1980-05-17")
    table = table.assign(order=random.uniform(10, 99, rows).round(2), price=9.5)
    faults = {"zip": "1-A", "town": "ST. JOHN'S", "born": "1900-01-01", "order": 5e6}
    for at, (column, value) in enumerate(faults.items()):
        table.loc[[at, at + 10], column] = value
    table.loc[100:149, "price"], table.loc[200:202, "price"] = -9.5, 99999
    table.loc[400:414, "age"] = "old"
    table.loc[300:, "price"] = random.integers(5, 20, 700)
    table.to_csv(tmp_path / "a.csv", index=False)
    found = run_project(PEOPLE)["explore"].result(ExploreResult).problems
    counts = sorted(pair for problem in found for pair in problem.columns.items())
    planted = {**dict.fromkeys(faults, 2), "age": 15, "id": rows, "nothing": rows}
    assert counts == sorted([*planted.items(), ("price", 3), ("price", 50)])

    lines = [line.replace(": ", "=", 1) for problem in found for line in setting_lines(problem)]
    mended = run_project(PEOPLE, overrides=parse_overrides(lines))
    left = mended["explore"].facts["problems"]
    assert [problem["words"] for problem in left] == ["missing, though nearly always filled"]
    assert (len(read_table("mart/people")), len(read_table("rejects/people"))) == (946, 4)


def test_counts_are_of_the_whole_table_though_a_sample_is_judged(spark, monkeypatch):
    monkeypatch.setattr(profiles, "SAMPLE_ROWS", 300)
    rows = spark.range(20_000).selectExpr(
        "id AS _row",
        "IF(id % 7 = 0, 999, id % 60) AS age",
        "IF(id = 5, 1e9, id % 100 + 0.5) AS paid",
        "IF(id = 1, double('NaN'), 1) AS one",
    )
    table, found = profiles.profile(rows, 20_000, None, 0, Roles())
    assert table.sampled < 400
    assert {oddity.column: count for oddity, count in found} == {"age": 2858, "paid": 1, "one": 1}


@pytest.fixture(scope="module")
def sales(spark):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"shop": random.integers(60, size=3000), "week": random.integers(1, 31, 3000)}
    )
    table["amount"] = random.integers(1, 9, 3000) * (1 + 100 * (table["week"] == 30))
    rows = spark.createDataFrame(table).selectExpr("shop", "decimal(week) * 1.00 AS week", "amount")
    return table, rows


@pytest.mark.parametrize(("sql", "how"), [("sum", "sum"), ("avg", "mean")])
def test_a_cut_pivot_against_pandas(sales, sql, how):
    table, rows = sales
    found = pivot(rows, "p", Pivot(table="t", rows="shop", columns="week", value=f"{sql}(amount)"))
    down = [label for label, _ in found.rows]
    assert (down[-1], found.across[-1], len(found.cuts)) == ("(10 others)", "(6 others)", 2)
    assert found.across[:-1] == sorted(found.across[:-1], key=int)
    assert how == "mean" or "30" in found.across
    pooled = table.assign(
        shop=table["shop"].astype(str).where(lambda v: v.isin(down), down[-1]),
        week=table["week"].astype(str).where(lambda v: v.isin(found.across), found.across[-1]),
    )
    wanted = pooled.pivot_table("amount", "shop", "week", how, margins=True)
    body = [[*cells, total] for (_, cells), total in zip(found.rows, found.row_totals, strict=True)]
    np.testing.assert_allclose(
        np.array([*body, [*found.column_totals, found.total]], float),
        wanted.loc[[*down, "All"], [*found.across, "All"]],
    )
    assert found.adds_up == (how == "sum")


def test_a_pivot_of_no_rows_and_one_of_no_aggregate(sales):
    assert pivot(sales[1].limit(0), "p", Pivot(table="t", rows="shop")).rows == []
    with pytest.raises(ProjectError, match=r"explore\.pivots\.p\.value"):
        pivot(sales[1], "p", Pivot(table="t", rows="shop", value="amount"))
