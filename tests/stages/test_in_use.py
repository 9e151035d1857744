"""A model's life after training: scoring, backfills, monitoring, retraining and rollback."""

from datetime import date

import pandas as pd
import pytest
import shop
from deltalake import DeltaTable, write_deltalake
from sklearn.metrics import roc_auc_score

import basketlift
from basketlift.cli import commands
from basketlift.errors import Alarm, ProjectError
from basketlift.project.loading import load_project

PROJECT = (
    shop.PROJECT.split("baskets:")[0]
    + shop.QUESTION.split("features:")[0]
    + """
features:
  history: {rollup: sales, values: amount, windows: 28d, statistics: [count, sum, mean, recency]}
  items: {transpose: sales, by: item, windows: [28d], measures: count}
validation: {folds: 2, ladder: false}
models: {boosting: {leaves: 4}}
profit: {contact_cost: 1, response_value: 3}
monitor: true
retrain: 60d
promote: always
"""
)


def test_a_model_in_use(tmp_path, write_project, run_project, read_table):
    sales = shop.sales(customers=400, days=190)
    sales.to_csv(tmp_path / "sales.csv", index=False)

    def scores_of(day):
        return (
            pd.DataFrame(read_table("results/scores"))
            .query("as_of == @day")
            .sort_values(["rank", "customer"])
            .reset_index(drop=True)
        )

    first = run_project(PROJECT, as_of="2024-05-09")
    may = scores_of(date(2024, 5, 9))
    assert set(may["customer"]) == set(
        sales.query("'2024-03-14' <= `at` < '2024-05-09'")["customer"]
    )
    assert list(may["rank"]) == list(may["score"].rank(method="min", ascending=False))
    assert list(may["contact"]) == list(may["score"] >= first["train"].facts["final"]["threshold"])
    assert any("sales" in reason for reason in may["reasons"][0])

    # The model's own definitions give a past cutoff the inputs that it learned from.
    table = "final_examples" if first["features"].facts["final_plan"] else "examples"
    learned = {
        row["customer"]: row
        for row in read_table(f"results/{table}")
        if row["cutoff"] == date(2024, 4, 25)
    }
    run_project(
        PROJECT, "score", as_of="2024-04-25", overrides={"features.history.windows": ["7d"]}
    )
    rebuilt = read_table("results/scoring_rows")
    assert set(scores_of(date(2024, 4, 25))["customer"]) == set(learned)
    assert rebuilt == [{name: learned[row["customer"]][name] for name in row} for row in rebuilt]
    pd.testing.assert_frame_equal(scores_of(date(2024, 5, 9)), may)

    later = run_project(PROJECT, as_of="2024-05-24")
    assert later["train"] == first["train"]
    stayed_away = ~may["customer"].isin(
        sales.query("'2024-05-09' <= `at` < '2024-05-23'")["customer"]
    )
    assert later["monitor"].facts["realised"][-1]["auc"] == pytest.approx(
        roc_auc_score(stayed_away, may["score"])
    )

    # The backfilled April was scored by a model that had seen it.
    assert [row["as_of"] for row in later["monitor"].facts["realised"]] == ["2024-05-09"]

    project, rows = load_project(write_project(PROJECT)), tmp_path / "arriving"
    for where, day in (
        ("contact", "2024-05-24"),
        ("contact AND as_of = '2024-05-09'", "2024-05-09"),
    ):
        commands.export(project, "results/scores", tmp_path / "list.csv", where)
        contacts = scores_of(date.fromisoformat(day)).query("contact")["customer"]
        assert sorted(pd.read_csv(tmp_path / "list.csv")["customer"]) == sorted(contacts)
    listed = scores_of(date(2024, 5, 24))
    lapsed = set(sales.query("`at` < '2024-05-24'")["customer"]) - set(listed["customer"])
    ids = [*listed["customer"][:20], listed["customer"][0], min(lapsed), 9999, None]
    asked = basketlift.score(tmp_path, pd.DataFrame({"Customer": ids}), as_of="2024-05-24")
    assert list(asked["score"][:21]) == [*listed["score"][:20], listed["score"][0]]
    assert list(asked["score"][21:].isna()) == [False, True, True]
    assert not asked["contact"][21:].any()
    notes = ["not eligible", "sales has no event of this customer", "customer is missing"]
    assert all(map(str.__contains__, asked["score_note"][21:], notes))

    modelling_rows = (
        DeltaTable(tmp_path / "workspace/results/scoring_rows").to_pyarrow_dataset().to_table()
    )
    write_deltalake(rows, modelling_rows[:100].append_column("old", [[0] * 100]))
    commands.stream(project, str(rows), once=True)
    # The DELETE writes the other rows anew, and the overwrite repeats some rows in fewer columns.
    DeltaTable(rows).delete(f"customer = {modelling_rows['customer'][0]}")
    write_deltalake(rows, modelling_rows[100:120].append_column("old", [[0] * 20]), mode="append")
    write_deltalake(rows, modelling_rows[50:150], mode="overwrite", schema_mode="overwrite")
    write_deltalake(rows, modelling_rows[150:], mode="append")
    for _ in range(2):
        commands.stream(project, str(rows), once=True)
    streamed = sorted(
        (row["customer"], row["score"]) for row in read_table("results/stream_scores")
    )
    assert streamed == sorted(
        scores_of(date(2024, 5, 24))[["customer", "score"]].itertuples(index=False, name=None)
    )

    sales.loc[sales["at"] >= "2024-05-25", "amount"] *= 100
    sales.to_csv(tmp_path / "sales.csv", index=False)
    with pytest.raises(Alarm, match="amount in the last 28 days has drifted"):
        run_project(PROJECT, as_of="2024-06-20")
    # A backfill neither raises an alarm of its own nor cancels the one that stands.
    backfill = run_project(PROJECT, "score", "monitor", as_of="2024-06-13")["monitor"]
    assert any("has drifted" in warning for warning in backfill.warnings)
    assert backfill.facts["realised"][-1]["as_of"] == "2024-05-24"
    retrained = run_project(PROJECT, "features", "train", "score", as_of="2024-06-20", if_due=True)
    assert retrained["score"].facts["version"] == 2
    assert "version 1, which has been replaced since" in retrained.report()
    assert commands.promote(project, None) == 1
    with pytest.raises(ProjectError, match="no version 7"):
        commands.promote(project, 7)
