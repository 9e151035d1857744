"""Rows from outside get the scores that the mart's own rows get."""

import hashlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from servers import basketlift_command

import basketlift

PROJECT = """
name: loans
tables:
  shops: {source: shops.csv, key: shop}
  people:
    source: people.csv
    columns: {sex: {map: {1: 2, 2: 3}, type: category}, income: {missing: [99999]}}
    lookup: {shops: shop}
    where: age >= 18
    checks:
      owes: debt >= 0
      known: bad IS NULL OR bad IN (0, 1)
      modest: debt / age < 1000
      valued: 1 / worth > 0
  loans:
    key: id
    sql: |
      SELECT id, sex, zip, region, worth, debt / income AS share, 2 * share AS ratio, bad
      FROM people WHERE debt < 5000
    columns: {region: {map: {n: north}}}
target: {table: loans, column: bad, trust: [sex]}
features: {own: {columns: [sex, zip, region, ratio]}}
models: {logistic: {penalty: 1}}
validation: {folds: 2, ladder: false}
profit: {contact_cost: 20, response_value: worth}
"""
OPEN = 40


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory, mlflow_database):
    """The first rows are open, and so have scores. All cells are text, as in the file."""
    folder, random, count = tmp_path_factory.mktemp("loans"), np.random.default_rng(0), 600
    people = pd.DataFrame(
        {
            "ID": [f"{number:05}" for number in range(count)],
            "Sex": random.integers(1, 3, count),
            "ZIP": random.choice(["01067", "10115", "?"], count),
            "Shop": random.integers(1, 3, count),
            "Age": random.integers(18, 80, count),
            "Debt": random.integers(0, 900, count),
            "Income": random.choice([500, 700, 900, 99999], count),
            "Worth": random.integers(10, 90, count),
        }
    )
    odds = people.eval("5 * Debt / Income + Sex + Shop - 5") + (people["ZIP"] == "?")
    people["bad"] = np.where(people.index < OPEN, "", 1 * (random.logistic(size=count) < odds))
    people.to_csv(folder / "people.csv", index=False)
    (folder / "shops.csv").write_text("shop,region\n1,n\n2,south\n")
    (folder / "project.yaml").write_text(PROJECT)
    mlflow_database(folder / "workspace/mlflow.db")
    basketlift.run(folder)
    stored = DeltaTable(folder / "workspace/results/scores").to_pyarrow_dataset()
    scores = stored.to_table().to_pandas().sort_values("id")
    rows = people[:OPEN].drop(columns="bad").astype(str)
    return SimpleNamespace(folder=folder, rows=rows, scores=scores.reset_index(drop=True))


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in files}


def test_a_file_of_prospects(made, tmp_path):
    odd = [
        ({"Debt": "lots"}, False, "debt: 'lots' is not a whole number"),
        ({"Debt": "-1"}, False, "fails tables.people.checks.owes"),
        ({"Income": "0"}, False, "tables.loans.sql cannot be worked out, as with a divisor of 0"),
        ({"Worth": "0"}, False, "fails tables.people.checks.valued"),
        ({"Age": "0"}, True, "does not meet tables.people.where"),
        ({"Debt": "6000"}, True, "does not meet the WHERE of tables.loans.sql"),
        ({"Shop": "7"}, True, "shop has no match in shops"),
        ({"ZIP": "99999"}, True, ""),
    ]
    best = made.rows.iloc[made.scores["rank"].idxmin()].to_dict()
    rows = pd.concat([made.rows, pd.DataFrame([best | change for change, _, _ in odd])])
    rows = rows.assign(Score="old").iloc[:, ::-1].reset_index(drop=True)
    given, output = tmp_path / "prospects.csv", tmp_path / "scored.csv"
    given.write_text(rows.to_csv(sep=";", index=False) + ";;;;;;;;\n\ncut;short\n")
    before = contents(made.folder)
    said = basketlift_command("score", made.folder, "--rows", given, "-o", output)
    assert contents(made.folder) == before
    cells = pd.read_csv(output, dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(cells[rows.columns][:-2], rows)
    assert list(cells.iloc[-2][["ID", "score_2", "score_note"]]) == ["", "", "every cell is empty"]
    assert cells["score_note"].iloc[-1] == "the row has 2 fields where the table has 9: cut;short"

    found = pd.read_csv(output, float_precision="round_trip")
    usual, others = found[:OPEN], found[OPEN:-2]
    assert list(usual["score_2"]) == pytest.approx(list(made.scores["score"]), abs=1e-12)
    assert list(usual["expected_profit"]) == pytest.approx(list(made.scores["expected_profit"]))
    assert list(usual["contact"]) == list(made.scores["contact"])
    assert list(usual["reasons"].fillna("")) == list(made.scores["reasons"].map(" | ".join))
    ranks = found["expected_profit"].rank(method="min", ascending=False)
    assert list(found["rank"].fillna(0)) == list(ranks.fillna(0))
    assert list(others["score_2"].notna()) == [is_scored for _, is_scored, _ in odd]
    assert list(others["score_note"].fillna("")) == [note for _, _, note in odd]
    assert list(others["contact"]) == [False] * 6 + [True] * 2
    assert "44 of 50 rows scored" in said
    assert "in 1 of 44 rows, such as '99999' (1)" in said
    assert "the new score is score_2" in said


def test_a_spark_frame_with_types_of_its_own(made, spark):
    rows = made.rows.astype({"Sex": float, "Debt": "int32", "Income": float, "Worth": int})[::-1]
    rows["Region"] = rows.pop("Shop").map({"1": "n", "2": "south"})
    found = basketlift.score(made.folder, spark.createDataFrame(rows)).toPandas()
    pd.testing.assert_frame_equal(found[rows.columns], rows.reset_index(drop=True))
    assert list(found["score"]) == pytest.approx(list(made.scores["score"][::-1]), abs=1e-12)


def test_a_pandas_frame_of_keys_gets_the_marts_rows(made):
    rows = pd.DataFrame({"note": ["a", "b", "c"]}, pd.Index(["00003", "3", "00003"], name="ID"))
    found = basketlift.score(made.folder, rows)
    assert found[["note"]].equals(rows)
    assert list(found["score"].fillna(0)) == [made.scores["score"][3], 0, made.scores["score"][3]]
    assert found["score_note"]["3"] == "loans has no row with this id"


def test_refusals_write_nothing(made, tmp_path):
    given, output = tmp_path / "prospects.csv", tmp_path / "scored.csv"
    made.rows.drop(columns="Income").to_csv(given, index=False)
    score = "score", made.folder, "--rows", given
    assert "prospects.csv lacks income," in basketlift_command(*score, "-o", output, status=3)
    assert "go together" in basketlift_command(*score, status=2)
    assert "source" in basketlift_command(*score, "-o", made.folder / "people.csv", status=2)
    assert not output.exists()
