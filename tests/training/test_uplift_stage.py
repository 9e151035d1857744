"""An experiment from its file to a list, and examples from campaigns."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from experiments import mailing
from mlflow import MlflowClient, pyfunc

import basketlift
from basketlift.errors import DataRefused
from basketlift.features import examples, splits
from basketlift.project.model import Project
from basketlift.project.operations import Monitor
from basketlift.scoring import alarms
from basketlift.scoring.results import Drift, MonitorResult
from basketlift.workspace.names import CAMPAIGNS

PROJECT = """
name: mailing
tables: {people: {source: people.csv, key: id}}
target: {table: people, column: visit, uplift: {column: sent, control: nothing}}
models: {logistic: {penalty: 30}, boosting: {leaves: 6, trees: 60, learning_rate: 0.1}, average: {}}
validation: {folds: 2}
profit: {contact_cost: 1.5, response_value: 10}
"""
OPEN = 1500


class Mailing:
    """A flyer does nothing. `spend` is a further outcome. The first rows are still to be mailed."""

    def __init__(self, folder):
        self.folder, random = folder, np.random.default_rng(1)
        people = self.people = mailing(9000, contacted=0.4).rename_axis("id")
        people["sent"] = np.where(
            people["arm"], "letter", random.choice(["nothing", "flyer"], 9000)
        )
        people["spend"] = (
            people["visit"] * (random.random(9000) < 0.1) * random.integers(9, 99, 9000)
        )
        table = people.drop(columns=["arm", "gain"]).astype({"visit": "Int64"})
        table.loc[: OPEN - 1, ["sent", "visit"]] = None
        table.to_csv(folder / "people.csv")
        (folder / "project.yaml").write_text(PROJECT)

    def table(self, name):
        delta = DeltaTable(self.folder / "workspace/results" / name)
        rows = delta.to_pyarrow_dataset().to_table().to_pandas().set_index("id")
        return rows.join(self.people[self.people.columns.difference(rows.columns)])


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory, mlflow_database):
    made = Mailing(tmp_path_factory.mktemp("uplift"))
    mlflow_database(made.folder / "workspace/mlflow.db")
    stages = ["mart", "features", "train", "score"]
    made.entries = basketlift.run(made.folder / "project.yaml", stages)
    return made


def test_neither_the_arm_nor_another_outcome_is_an_input(made):
    left_out = made.entries["features"].facts["left_out"]
    assert left_out["sent"] == "the arm"
    assert left_out["spend"].startswith("another outcome")


def test_the_list_has_those_whom_the_letter_wins_and_the_put_off_last(made):
    scores = made.table("scores")
    assert sorted(scores.index) == list(range(OPEN))
    assert (scores["contact"] == (scores["gain"] > 0.15)).mean() > 0.9
    assert set(scores.query("contact")["action"]) == {"letter"}
    assert scores.query("contact")["score"].mean() == pytest.approx(0.3, abs=0.06)
    assert not scores.query("loyal == 1 and action == 'letter'").shape[0]
    assert scores.query("contact")["reasons"].map(" ".join).str.contains("age").mean() > 0.8


def test_rows_from_outside_get_the_lists_gains_without_an_arm(made):
    scores = made.table("scores").sort_index()
    found = basketlift.score(made.folder, made.people[["noise", "loyal", "age"]][:OPEN])
    for column in ("score", "action", "contact", "rank"):
        assert list(found[column]) == pytest.approx(list(scores[column]))
    assert found["gains"][0] == pytest.approx(dict(scores["gains"][0]))


def test_the_figures_are_those_of_the_predictions(made):
    tested, facts = made.table("predictions"), made.entries["train"].facts
    rates = tested.groupby("sent")["visit"].mean()
    uplifts = {arm["name"]: arm["uplift"]["value"] for arm in facts["test"]["arms"][1:]}
    assert uplifts == pytest.approx(dict(rates.drop("nothing") - rates["nothing"]))
    names = {each["name"] for each in facts["candidates"]}
    assert {"contact everyone", "response boosting", "doubly_robust logistic"} <= names
    client = MlflowClient(f"sqlite:///{made.folder}/workspace/mlflow.db")
    logged = client.get_run(facts["run_id"]).data.metrics
    assert logged["test_qini"] > 0
    assert logged["test_uplift_top30"] == pytest.approx(0.3, abs=0.1)
    page = (made.folder / "workspace/reports/index.html").read_text()
    assert all(words in page for words in ("Qini curve", "Uplift by decile", "Profit by depth"))


def test_the_served_model_gives_the_lists_scores_and_actions(made):
    (saved,) = (made.folder / "workspace").rglob("MLmodel")
    scores = made.table("scores")
    served = pyfunc.load_model(str(saved.parent)).predict(
        scores[["age", "loyal", "noise"]].astype(float)
    )
    assert list(served["score"]) == pytest.approx(list(scores["score"]))
    assert list(served["action"]) == list(scores["action"])


def test_unlike_campaign_members_is_no_alarm_since_retraining_would_not_mend_it():
    found = MonitorResult(drift=[Drift(name="age", title="age", psi=0.7)])
    _, raised = alarms.judge(found, Monitor(), None, date.min)
    assert len(raised) == 1
    (warning,), raised = alarms.judge(found, Monitor(), None, date.min, from_campaigns=True)
    assert "extrapolation" in warning
    assert not raised


def test_examples_from_campaigns_are_their_members(spark):
    """Customers 1 to 3 buy in February, and 1 again after the first campaign."""
    sales = [(n, datetime(2024, 2, 1)) for n in (1, 2, 3)] + [(1, datetime(2024, 3, 5))]
    march, april = date(2024, 3, 1), date(2024, 4, 1)
    drawn = [("a", march, 1, "contact"), ("a", march, 2, "control"), ("other", march, 3, "contact")]
    drawn += [("b", april, 1, "control"), ("b", april, 3, "contact")]
    tables = {
        "sales": spark.createDataFrame(sales, "customer int, at timestamp"),
        CAMPAIGNS: spark.createDataFrame(
            drawn, "campaign string, as_of date, customer int, arm string"
        ),
    }
    target = {"events": "sales", "entity": "customer", "horizon": "14d", "any": "true"}

    def examples_from(*names):
        project = Project.model_validate(
            {
                "name": "shop",
                "tables": {"sales": {"source": "sales.csv", "time": "at"}},
                "target": target | {"uplift": {"campaigns": names}},
            }
        )
        plan = examples.plan_target(project, tables.get)
        found = examples.examples_of(plan, tables.get, date(2024, 5, 1), 0)
        return splits.with_split(found, plan, project.validation, None)

    rows, test_rule = examples_from("a", "b")
    found = pd.DataFrame(rows.select("cutoff", "customer", "_arm", "_label", "_block").collect())
    assert sorted(found.iloc[:, :4].itertuples(index=False)) == [
        (march, 1, "contact", 1),
        (march, 2, "control", 0),
        (april, 1, "control", 0),
        (april, 3, "contact", 0),
    ]
    assert list(found.groupby(4)[0].nunique()) == [1, 1]
    assert test_rule == "a random 20% of the entities"
    with pytest.raises(DataRefused, match="'other' held nobody back"):
        examples_from("other")
