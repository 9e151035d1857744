"""Lists that must not be made, and lists that must know the newest outcomes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from basketlift.errors import Alarm, DataRefused
from basketlift.features.plan import FeaturePlan
from basketlift.training import evaluation

OFFERS = """
name: offers
as_of: 2024-11-01
tables: {offers: {source: offers.csv, key: offer}}
target: {table: offers, column: took, entity: customer, cutoff: sent, until: 14d}
validation: {folds: 2}
models: {logistic: {penalty: 1}}
profit: {contact_cost: 2, response_value: 10}
"""
PEOPLE = """
name: people
tables: {people: {source: people.csv, key: id}}
target: {table: people, column: took}
validation: {folds: 2}
models: {logistic: {penalty: 1}}
"""


def offers():
    """500 a month. The app comes in with the test months, and does five times as well."""
    random, months = np.random.default_rng(0), np.repeat(np.arange(1, 12), 500)
    app = (months >= 9) & (random.random(len(months)) < 0.2)
    loyal, member = random.random((2, len(months))) < [[0.3], [0.95]]
    chance = np.where(loyal, 0.18, 0.04) * np.where(app, 5, 1)
    table = {
        "offer": range(len(months)),
        "customer": random.integers(1500, size=len(months)),
        "sent": [date(2024, month, 1) for month in months],
        "channel": np.where(app, "app", random.choice(["post", "mail"], len(months))),
        "loyal": loyal * 1,
        "member": member * 1,
        "took": np.where(months < 11, random.random(len(months)) < chance, np.nan),
    }
    return pd.DataFrame(table).assign(chance=chance)


def people(rows, rate, effect=0.0):
    random = np.random.default_rng(1)
    age, income = random.normal(size=(2, rows)).round(3)
    took = random.random(rows) < rate * np.exp(effect * age)
    table = pd.DataFrame({"id": range(rows), "age": age, "income": income, "took": took * 1.0})
    table.loc[:199, "took"] = None
    return table


def test_the_list_knows_the_newest_outcomes_and_heeds_what_changes(
    tmp_path, run_project, read_table
):
    table = offers()
    table.drop(columns="chance").to_csv(tmp_path / "offers.csv", index=False)
    first = run_project(OFFERS)
    scores = pd.DataFrame(read_table("results/scores")).merge(table.drop(columns="customer"))
    tested = pd.DataFrame(read_table("results/predictions")).merge(table)
    # The tested model never saw the app; the final one did.
    assert roc_auc_score(tested["channel"] == "app", tested["score"]) < 0.7
    assert roc_auc_score(scores["channel"] == "app", scores["score"]) > 0.85
    assert scores["score"].mean() == pytest.approx(scores["chance"].mean(), rel=0.2)
    assert first["train"].facts["final"]["examples"] == 5000

    contacts, page = scores.query("contact"), first.report()
    assert contacts["chance"].mean() > 0.2
    assert (
        f"<strong>{contacts['customer'].nunique()}</strong> of {scores['customer'].nunique()}"
        in page
    )
    assert f"Costs <strong>{2 * len(contacts)}</strong>, at 2 a contact" in page
    assert f"<strong>{10 * contacts['score'].sum() - 2 * len(contacts):,.0f}</strong>" in page
    once = tested.loc[tested["sent"] == tested.groupby("customer")["sent"].transform("max")]
    everyone = first["train"].facts["test"]["profit"]["everyone"]
    assert everyone == 10 * once["took"].sum() - 2 * len(once)

    is_open = table["took"].isna()
    table.loc[is_open, "member"] = 0
    table.loc[is_open & (table["offer"] % 4 == 0), "channel"] = "kiosk"
    table.drop(columns="chance").to_csv(tmp_path / "offers.csv", index=False)
    with pytest.raises(Alarm, match=r"member has drifted .*above 0.5 went from 9\d% to 0%"):
        run_project(OFFERS, "mart", "score", "monitor")
    actions = (tmp_path / "workspace/reports/index.html").read_text().split('id="actions"')[1]
    assert "never seen in training in 25% of the scored rows: &#39;kiosk&#39; (25%)" in actions
    assert "Member hardly varies any more" in actions


@pytest.mark.parametrize("rise", [1, 2])
def test_amounts_that_the_scores_missed_in_the_test_are_said_to_be_off(
    tmp_path, run_project, read_table, rise
):
    table = offers().drop(columns=["chance", "channel"])
    spend = 10 + 20 * table["loyal"] + np.random.default_rng(0).normal(0, 9, len(table))
    table["took"] = spend * np.where(table["sent"] >= date(2024, 9, 1), rise, 1) + 0 * table["took"]
    table.to_csv(tmp_path / "offers.csv", index=False)

    run = run_project(OFFERS.split("models")[0] + "models: [linear]", "mart", "features", "train")

    came, expected = pd.DataFrame(read_table("results/predictions"))[["label", "score"]].mean()
    said = f"mean was {came:.4g}, where the scores expected {expected:.4g}: trust the list"
    assert (said in " ".join(run["train"].summary)) == (said in run.report()) == (rise == 2)


def test_an_excluded_input_reaches_no_list(tmp_path, run_project, read_table):
    table = people(2000, 0.15, effect=0.7)
    table.assign(rough_age=(table["age"] > 0) * 1).to_csv(tmp_path / "people.csv", index=False)
    run_project(PEOPLE)
    weaker = run_project(PEOPLE, overrides={"models": {"tree": {"max_depth": 1, "min_leaf": 700}}})
    assert (weaker["train"].facts["promoted"], weaker["score"].facts["version"]) == (False, 1)
    opening = weaker.report().split('id="train"')[0]
    assert "Version 1, logistic" in opening
    assert "The newer version 2 did not make the list" in opening

    without = {"target.exclude": ["age"]}
    with pytest.raises(DataRefused, match=r"version 1 uses .*age"):
        run_project(PEOPLE, "score", overrides=without)
    assert run_project(PEOPLE, overrides=without)["score"].facts["version"] == 3
    assert "age" not in read_table("results/scoring_rows")[0]


@pytest.mark.parametrize(
    ("rows", "rate", "reason"),
    [(2000, 0.3, "not shown to beat chance"), (5000, 0.003, "too few responses to tell")],
)
def test_noise_makes_no_list(tmp_path, run_project, capsys, rows, rate, reason):
    people(rows, rate).to_csv(tmp_path / "people.csv", index=False)
    for _ in ("trained", "up to date"):
        with pytest.raises(DataRefused, match=reason):
            run_project(PEOPLE)
    assert not (tmp_path / "workspace/results/scores").exists()
    assert reason in capsys.readouterr().out
    assert reason in (tmp_path / "workspace/reports/index.html").read_text().split("</h1>")[0]
    asked_for = run_project(PEOPLE, "score", overrides={"score.model_version": 1})["score"].facts
    assert (asked_for["scored"], asked_for["contacts"]) == (200, 0)


def test_rows_without_a_key_are_not_matched_by_their_place(tmp_path, run_project):
    table, text = people(2000, 0.15, effect=0.7).drop(columns="id"), PEOPLE.replace(", key: id", "")
    table.to_csv(tmp_path / "people.csv", index=False)
    run_project(text)
    table.fillna(0).sample(frac=1, random_state=0).to_csv(tmp_path / "people.csv", index=False)
    again = run_project(text + "monitor: true")
    assert again["monitor"].facts["realised"] == []
    assert "give table people a `key`" in again["monitor"].warnings[0]
    assert "give table people a `key`" in again["train"].facts["promotion"]


def test_a_changed_label_outdates_a_young_model(tmp_path, run_project, read_table):
    table = people(2000, 0.15, effect=0.7)
    table.to_csv(tmp_path / "people.csv", index=False)
    text = PEOPLE.replace("table: people", "table: asked") + "retrain: 1mo"
    for label, sign in (("took", 1), ("1 - took", -1)):
        sql = f"SELECT id, age, CAST({label} AS INT) AS took FROM people"
        run_project(text, overrides={"tables.asked": {"sql": sql, "key": "id"}})
        scores = pd.DataFrame(read_table("results/scores")).merge(table)
        assert scores["score"].corr(scores["age"], "spearman") == pytest.approx(sign)


def test_rollups_of_a_late_extract_are_refused(tmp_path, run_project):
    offers().drop(columns="chance").to_csv(tmp_path / "offers.csv", index=False)
    days = pd.date_range("2023-12-01", "2024-08-31")
    sales = pd.DataFrame({"customer": range(len(days)), "day": days})
    sales.to_csv(tmp_path / "sales.csv", index=False)
    more = {
        "tables.sales": {"source": str(tmp_path / "sales.csv"), "time": "day"},
        "features": {"history": {"rollup": "sales", "windows": "28d"}},
    }
    with pytest.raises(DataRefused, match="newest event in sales is of 2024-08-31"):
        run_project(OFFERS, overrides=more)


def test_a_huge_test_of_a_number_is_sampled(spark, monkeypatch):
    monkeypatch.setattr(evaluation, "EXACT_ROWS", 2000)
    random = np.random.default_rng(0)
    score = random.normal(size=40_000)
    table = pd.DataFrame({"score": score, "label": random.normal(score), "_unit": range(40_000)})
    target = {"table": "t", "column": "y"}
    plan = FeaturePlan(timezone="UTC", target=target, key=(), task="number")
    outcomes, _ = evaluation.collect_outcomes(spark.createDataFrame(table), plan, len(table))
    assert len(outcomes.labels) == pytest.approx(2000, rel=0.1)
    assert outcomes.weights.sum() == pytest.approx(40_000, rel=0.1)
    assert outcomes.metric("r2") == pytest.approx(r2_score(table["label"], score), abs=0.04)
