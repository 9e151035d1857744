"""`basketlift sql` from a project's extracts to the scores that `score` published."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest
import shop
from deltalake import DeltaTable
from servers import basketlift_command
from sql_engines import opened

import basketlift
from basketlift.scoring.query import writing
from basketlift.scoring.query.checking import agreement

QUESTION = """
timezone: America/New_York
target:
  events: sales
  entity: customer
  cutoffs: {from: 2024-03-15, to: -14d, every: 21d}
  active: 28d
  horizon: 14d
  none: true
features:
  history: {rollup: sales, values: [amount], windows: [28d]}
  items: {transpose: sales, by: item, values: [amount], windows: [56d]}
validation: {folds: 2}
models: {forest: {trees: 30, min_leaf: 3}}
promote: always
"""


@pytest.fixture(scope="module")
def project(spark, tmp_path_factory, mlflow_database):
    """Its latest scores are from before the end of its data."""
    folder = tmp_path_factory.mktemp("query")
    shop.sales(customers=300).to_csv(folder / "sales.csv", index=False)
    (file := folder / "project.yaml").write_text(shop.PROJECT + QUESTION)
    mlflow_database(folder / "workspace/mlflow.db")
    basketlift.run(file, ["mart", "features", "train"])
    basketlift.run(file, ["score"], as_of="2024-05-20")
    return file


def stored(project, name):
    return DeltaTable(project.parent / "workspace" / name).to_pyarrow_dataset().to_table()


@pytest.mark.parametrize(
    "dialect",
    ["duckdb", *(pytest.param(name, marks=pytest.mark.servers) for name in ("postgres", "spark"))],
)
def test_the_file_gives_the_published_scores(project, request, tmp_path, dialect):
    file = tmp_path / "new/scores.sql"
    printed = basketlift_command("sql", project, "--dialect", dialect, "-o", file)
    assert "version 1 as of 2024-05-20" in printed
    with opened(dialect, request.getfixturevalue) as engine:
        engine.load("sales", stored(project, "mart/sales"))
        found = engine.run(file.read_text(encoding="utf-8")).sort_values("customer")
    published = stored(project, "results/scores").sort_by("customer").to_pandas()
    assert list(found) == ["customer", "cutoff", "score"]
    assert list(found["customer"]) == list(published["customer"])
    assert set(found["cutoff"]) == {pd.Timestamp("2024-05-20").date()}
    assert list(found["score"]) == pytest.approx(list(published["score"]), abs=1e-6)


def test_a_query_that_scores_otherwise_is_not_written(project, tmp_path, monkeypatch):
    def slightly_off(scorer, dialect, query=writing.Scorer.query):
        right = query(scorer, dialect)
        return replace(right, sql=right.sql.replace("AS score\n", "+ 2e-6 AS score\n"))

    monkeypatch.setattr(writing.Scorer, "query", slightly_off)
    (file := tmp_path / "scores.sql").write_text("as it was")
    with pytest.raises(basketlift.DataRefused, match=r"differ on (\d+) of \1 scores.*2024-04-01"):
        basketlift.scoring_query(project, "snowflake", file, as_of="2024-04-01")
    assert file.read_text() == "as it was"


@pytest.mark.parametrize(
    ("ids", "scores", "message"),
    [
        ([1], [0.1], "1 rows for the model's 2"),
        ([1, 2, 2], [0.1, 0.2, 0.2], "3 rows for the model's 2"),
        ([1, 3], [0.1, 0.2], "1 keys are in both"),
        ([2, 1], [None, 0.1], "differ on 1 of 2 scores. For id 2"),
    ],
)
def test_missing_repeated_and_empty_scores_are_no_agreement(ids, scores, message):
    expected = pa.table({"id": [1, 2], "score": [0.1, 0.2]})
    with pytest.raises(basketlift.DataRefused, match=message):
        agreement(expected, pa.table({"id": ids, "score": scores}), ["id"])
