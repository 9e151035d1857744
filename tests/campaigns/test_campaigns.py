"""Campaigns of a shop from the draw to the readout. The tests follow each other in time."""

import re

import numpy as np
import pandas as pd
import pytest
import shop
from deltalake import DeltaTable
from servers import ROOT
from system.jobs import run_job

import basketlift
from basketlift.errors import DataRefused

PROJECT = """
name: shop
tables:
  sales: {source: sales.csv, time: at}
  customers: {source: customers.parquet, key: customer}
  opted_out: {source: opted_out.csv, time: at}
target:
  events: sales
  entity: customer
  cutoffs: {from: 2024-02-01, to: 2024-04-25, every: 14d}
  active: 56d
  horizon: 14d
  any: item = 'tea'
features:
  history: {rollup: sales, values: amount, windows: 28d, statistics: [count, sum, mean]}
validation: {folds: 2, ladder: false}
models: {logistic: {penalty: 1}}
profit: {contact_cost: 2, response_value: {estimate: amount}, margin: 0.5, currency: EUR}
campaign:
  budget: 601
  control: 0.25
  where: age >= 20
  suppress: opted_out
  rest: 10d
  carry: {customers: [name, email, rank]}
"""
MAY, LATER = "2024-05-09", "2024-05-24"
IDS = np.arange(1, 701)


class Shop:
    def __init__(self, folder):
        self.folder, self.project = folder, folder / "project.yaml"
        self.project.write_text(PROJECT)
        self.sales = shop.sales(customers=len(IDS), days=146)
        self.sales["amount"] *= np.where(self.sales["customer"] % 2, 1, 10)
        self.sales.to_csv(folder / "sales.csv", index=False)
        people = {"name": '=HYPERLINK("x")', "email": [f"p{n}@example.org" for n in IDS]}
        customers = pd.DataFrame({"customer": IDS, "age": 15 + IDS % 50, "rank": "gold", **people})
        customers.to_parquet(folder / "customers.parquet")
        self.opt_out(IDS[::7])

    def opt_out(self, ids):
        """Padded with zeros, under another name, and dated after every as_of."""
        rows = pd.DataFrame({"member": [f"{n:05}" for n in ids], "at": "2024-06-01"})
        rows.to_csv(self.folder / "opted_out.csv", index=False)

    def table(self, name):
        delta = DeltaTable(self.folder / "workspace/results" / name)
        return delta.to_pyarrow_dataset().to_table().to_pandas()

    def members(self, name):
        rows = self.table("campaigns").query("campaign == @name")
        return rows.sort_values("_place").reset_index(drop=True)

    def draw(self, name, as_of=MAY, **settings):
        overrides = {f"campaign.{key}": value for key, value in settings.items()}
        file = self.folder / f"{name}.csv"
        drawn = basketlift.campaign(self.project, name, file, as_of=as_of, overrides=overrides)
        return drawn["campaign"], pd.read_csv(file)


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory, mlflow_database):
    made = Shop(tmp_path_factory.mktemp("campaigns"))
    mlflow_database(made.folder / "workspace/mlflow.db")
    basketlift.run(made.project, as_of=MAY)
    made.entry, made.file = made.draw("spring")
    made.spring = made.members("spring")
    return made


def test_scores_are_ranked_by_what_each_response_should_bring(made):
    scores = made.table("scores")
    expected = scores["score"] * scores["response_value"] - 2
    assert list(scores["expected_profit"]) == pytest.approx(list(expected))
    assert list(scores["rank"]) == list(expected.rank(method="min", ascending=False))
    assert list(scores["contact"]) == list(expected > 0)
    tea = made.sales.query("item == 'tea'")
    fortnights = tea.groupby(["customer", pd.Grouper(key="at", freq="14D")])["amount"].sum()
    brought = fortnights.groupby(fortnights.index.get_level_values(0) % 2).mean()
    estimated = scores.groupby(scores["customer"] % 2)["response_value"].mean()
    assert estimated[0] > 3 * estimated[1]
    assert estimated[0] == pytest.approx(brought[0] / 2, rel=0.3)


def test_the_best_eligible_are_drawn_within_the_budget(made):
    scores = made.table("scores").sort_values("rank")
    eligible = scores[~scores["customer"].isin(IDS[::7]) & (scores["customer"] % 50 >= 5)]
    assert list(made.spring["rank"]) == list(eligible["rank"][:400])
    assert set(made.spring["customer"]) <= set(eligible["customer"])
    assert dict(made.spring["arm"].value_counts()) == {"contact": 300, "control": 100}
    assert list(made.file["customer"]) == list(made.spring.query("arm == 'contact'")["customer"])
    assert list(made.file["email"]) == [f"p{n}@example.org" for n in made.file["customer"]]
    assert set(made.file["name"]) == {'\'=HYPERLINK("x")'}
    assert set(made.file["customers_rank"]) == {"gold"}
    assert "can detect a change of" in made.entry.summary[-1]


def test_stale_scores_are_refused(made):
    with pytest.raises(DataRefused, match="scores of 2024-05-09 are stale"):
        made.draw("late", as_of="2024-05-10")
    with pytest.raises(DataRefused, match="another question"):
        basketlift.campaign(made.project, "other", as_of=MAY, overrides={"target.horizon": "7d"})


def test_a_campaign_stands_but_its_file_heeds_new_opt_outs(made):
    leaving = made.file["customer"][0]
    made.opt_out([*IDS[::7], leaving])
    _, file = made.draw("spring", as_of=LATER, budget=10, control=0.5)
    pd.testing.assert_frame_equal(made.members("spring"), made.spring)
    pd.testing.assert_frame_equal(file, made.file[1:].reset_index(drop=True))


def test_both_arms_of_a_running_campaign_rest(made):
    entry, _ = made.draw("second", budget=40, control=0)
    assert len(made.members("second")) == 20
    assert set(made.members("second")["customer"]).isdisjoint(made.spring["customer"])
    assert not any("overlaps" in warning for warning in entry.warnings)


def test_the_readout_compares_the_arms_on_the_question_that_was_asked(made):
    contacted = made.spring.query("arm == 'contact'")["customer"]
    entry, _ = made.draw("third", budget=6, control=0.5, rest=None)
    assert any("overlaps campaign spring" in warning for warning in entry.warnings)
    # The mailing makes four in five buy a great deal of tea, the least likely above all.
    bought = {"basket": "mailed", "at": pd.Timestamp("2024-05-12"), "item": "tea", "amount": 900}
    sales = pd.concat([made.sales, pd.DataFrame({"customer": contacted[60:], **bought})])
    sales.to_csv(made.folder / "sales.csv", index=False)
    changed = {"target.any": "item = 'jam'", "maintain.keep": "0d", "profit.contact_cost": 3}
    stages = ["mart", "score", "monitor"]
    monitor = basketlift.run(made.project, stages, as_of=LATER, overrides=changed)["monitor"]

    window = sales[sales["at"].between(MAY, "2024-05-23", "left")]
    arms = made.spring.set_index("customer")["arm"]

    def means(lines):
        return lines.groupby("customer")["amount"].sum().reindex(arms.index, fill_value=0)

    tea = means(window.query("item == 'tea'"))
    rates, spend, brought = (x.groupby(arms).mean() for x in (tea > 0, means(window), tea))
    readouts = made.table("readouts").set_index("campaign")
    expected = {
        "contacted": 300,
        "controls": 100,
        "contact_rate": rates["contact"],
        "control_rate": rates["control"],
        "increment": rates["contact"] - rates["control"],
        "spend_increment": spend["contact"] - spend["control"],
        "incremental_profit": 300 * (0.5 * (brought["contact"] - brought["control"]) - 2),
        "promised": made.spring.query("arm == 'contact'")["score"].mean(),
    }
    assert dict(readouts.loc["spring", list(expected)]) == pytest.approx(expected)
    assert dict(readouts["verdict"]) == {
        "spring": "helped",
        "second": "cannot tell",
        "third": "cannot tell",
    }
    bands = made.table("readout_bands").query("campaign == 'spring'").sort_values("band")
    assert list(bands["controls"]) == [20] * 5
    assert list(bands["increment_lower"] > 0) == [False, True, True, True, True]
    assert any("spring: it overlaps campaign third" in warning for warning in monitor.warnings)

    # Nothing but the campaign has changed, so no alarm was raised. By the rows alone, both would.
    assert monitor.facts["realised"][-1]["campaigns"] == ["spring", "second", "third"]
    assert monitor.facts["realised"][-1]["mean"] < 0.45
    assert made.table("scoring_rows").filter(like="sum").max(axis=1).gt(899).mean() > 0.3


def test_no_page_or_record_names_a_person(made):
    workspace = made.folder / "workspace"
    page = (workspace / "reports/campaign-spring.html").read_text()
    assert "The campaign worked" in page
    assert re.search(r"<b>600\sEUR</b>cost", page)
    assert 'href="campaign-spring.html"' in (workspace / "reports/index.html").read_text()
    for file in workspace.rglob("*"):
        if file.is_file() and file.relative_to(workspace).parts[0] not in ("mart", "results"):
            assert b"@example.org" not in file.read_bytes(), file


def test_maintenance_forgets_no_campaign(made):
    basketlift.run(made.project, ["maintain"], overrides={"maintain.keep": "0d"})
    file = made.folder / "again.xlsx"
    assert run_job(ROOT / "jobs/campaign.py", made.project, "spring", "-o", file) == 0
    pd.testing.assert_frame_equal(made.members("spring"), made.spring)
    assert len(pd.read_excel(file, engine="calamine")) == 299
