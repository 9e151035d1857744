import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn import metrics

import basketlift
from basketlift.engine.settings import temporarily
from basketlift.errors import DataRefused

PROJECT = """
name: people
tables: {people: {source: people.csv, key: id}}
target: {table: people, column: %s, exclude: %s}
validation: {folds: 3}
models: %s
"""
OUTCOMES = {"bought", "spend", "plan"}


def project(column, models):
    return PROJECT % (column, sorted(OUTCOMES - {column}), models)


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    km, young = random.exponential(10, 3000).round(1), random.random(3000) < 0.3
    dish = random.choice(["Fish & Chips", "<b>pie</b>", "soup"], 3000)
    signal = -km / 8 + 1.5 * young + (dish == "soup") + random.logistic(size=3000) / 2
    table = pd.DataFrame(
        {
            "id": range(3000),
            "distance, km": km,
            "age<30": young,
            "a.b": dish,
            "spend": (50 + 5 * signal).round(2),
        }
    )
    return table.assign(
        bought=np.where(signal > 0.5, "yes", "no"),
        plan=pd.cut(signal, [-99, -1, 0.5, 99], labels=["none", "basic", "full"]),
    )


@pytest.fixture(scope="module")
def prepared(people, spark, tmp_path_factory, mlflow_database):
    """A folder with the extract, and a workspace with the mart and the examples of `bought`."""
    folder = tmp_path_factory.mktemp("people")
    extract = people.assign(bought=people["bought"].mask(people["id"] < 10))
    extract.to_csv(folder / "people.csv", index=False)
    mlflow_database(folder / "workspace/mlflow.db")
    (folder / "project.yaml").write_text(project("bought", "[tree]"))
    basketlift.run(folder / "project.yaml", ["mart", "features"])
    return folder


@pytest.fixture
def run_people(prepared, tmp_path, run_project):
    """Like `run_project`, on a copy of the prepared workspace."""
    shutil.copytree(prepared / "workspace", tmp_path / "workspace")
    return lambda text, *stages, **options: run_project(
        text.replace("people.csv", str(prepared / "people.csv")), *stages, **options
    )


def scores_by_id(predictions):
    return {row["id"]: row["score"] for row in predictions}


@pytest.mark.early
def test_two_classes_from_file_to_registry(tmp_path, run_people, read_table):
    grids = "logistic: {penalty: [0, 1]}, tree: {min_leaf: [5, 50]}, boosting: {leaves: 4}"
    text = project("bought", f"{{{grids}, average: {{}}}}")
    text += "profit: {contact_cost: 1, response_value: 4}"
    entry = run_people(text, overrides={"validation.by": "a.b"})["train"]
    predictions = pd.DataFrame(read_table("results/predictions"))
    client = MlflowClient(*[f"sqlite:///{tmp_path}/workspace/mlflow.db"] * 2)
    parent = client.get_run(entry.facts["run_id"])
    assert parent.data.metrics["test_auc"] == pytest.approx(
        metrics.roc_auc_score(predictions["label"], predictions["score"])
    )
    assert parent.data.metrics["test_auc"] > 0.85
    children = client.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    )
    assert len(children) == 6
    assert parent.data.metrics["cv_auc"] == max(child.data.metrics["cv_auc"] for child in children)
    assert len(client.get_metric_history(children[0].info.run_id, "fold_auc")) == 3
    assert {each.dataset.name for each in parent.inputs.dataset_inputs} == {
        "mart/people",
        "results/examples",
    }
    report = (tmp_path / "workspace/reports/index.html").read_text()
    assert all(name in report for name in ("distance, km", "age&lt;30", "&lt;b&gt;pie&lt;/b&gt;"))

    source = client.get_model_version_by_alias("people", "champion").source
    scored = read_table("results/scores")[0]
    script = f"""
import sys
sys.modules["pyspark"] = None
import deltalake, mlflow.pyfunc
table = deltalake.DeltaTable({str(tmp_path / "workspace/results/scoring_rows")!r})
rows = table.to_pandas().set_index("id")
print(mlflow.pyfunc.load_model({source!r}).predict(rows.loc[[{scored["id"]}]])["score"].item())
sys.stdout.flush()
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert float(printed.stdout or "nan") == pytest.approx(scored["score"]), printed.stderr
    assert run_people(text, overrides={"validation.by": "a.b"})["train"] == entry


def test_a_number_and_many_classes(people, tmp_path, run_people, read_table):
    found = run_people(project("spend", "[linear, tree]"), "features", "train")["train"].facts[
        "test"
    ]["metrics"]
    rows = pd.DataFrame(read_table("results/predictions"))
    assert found["r2"] == pytest.approx(metrics.r2_score(rows["label"], rows["score"]))
    facts = run_people(project("plan", "[logistic, chaid]"), "features", "train")["train"].facts
    rows = pd.DataFrame(read_table("results/predictions"))
    assert (
        facts["test"]["matrix"]
        == metrics.confusion_matrix(rows["label"], rows["predicted"]).tolist()
    )
    assert facts["promotion"] == "the earlier one predicts something else"
    given = basketlift.score(tmp_path, people[:200].drop(columns="plan"))
    assert list(given["predicted"]) == [max(each, key=each.get) for each in given["probabilities"]]
    is_right = given["predicted"] == people["plan"][:200]
    assert is_right.mean() == pytest.approx((rows["label"] == rows["predicted"]).mean(), abs=0.1)


def test_partitions_change_nothing_and_a_worse_model_is_not_promoted(spark, run_people, read_table):
    text = project("bought", "{forest: {trees: 20, min_leaf: 10}}")
    assert run_people(text, "train")["train"].facts["promoted"]
    from_one_file = scores_by_id(read_table("results/predictions"))
    small = {"spark.sql.files.maxPartitionBytes": "4k", "spark.sql.files.maxRecordsPerFile": "700"}
    with temporarily(spark, small):
        assert run_people(text, "mart", "features", "train")["train"].facts["promoted"]
    assert scores_by_id(read_table("results/predictions")) == from_one_file
    facts = run_people(project("bought", "{tree: {max_depth: 1}}"), "train")["train"].facts
    assert (facts["version"], facts["promoted"]) == (3, False)


@pytest.mark.parametrize(
    ("model", "limits"),
    [
        ("logistic: {penalty: 1}", [900]),
        ("forest: {trees: 40, min_leaf: 10}", [900]),
        ("boosting: {leaves: 4}", [900, 600]),
    ],
)
def test_data_larger_than_a_task_is_refitted_on_all_rows(run_people, read_table, model, limits):
    def train(limit):
        text = project("bought", f"{{{model}}}") + "promote: never"
        facts = run_people(text, "train", overrides={"search.max_rows": limit})["train"].facts
        return facts, scores_by_id(read_table("results/predictions"))

    whole, whole_scores = train(500_000)
    for limit in limits:
        facts, scores = train(limit)
        assert facts["refitted"]
        assert facts["search_rows"] == pytest.approx(limit, rel=0.1)
        assert facts["test"]["metrics"]["auc"] > whole["test"]["metrics"]["auc"] - 0.01
        if "logistic" in model:
            assert scores == pytest.approx(whole_scores, abs=0.01)


def test_a_leak_is_left_out_and_one_class_is_refused(run_people):
    text = PROJECT % ("bought", "[plan]", "[tree]")
    assert "gives the outcome away" in run_people(text)["features"].facts["left_out"]["spend"]
    with pytest.raises(DataRefused, match="0 are positive"):
        run_people(text, overrides={"validation.test": {"where": "bought = 'yes'"}})


def test_only_rules_are_credited_where_a_pair_in_one_basket_drives_the_target(
    tmp_path, run_project
):
    """Everyone buys each item once. Who responds depends on which of them shared a basket."""
    random = np.random.default_rng(0)
    together = random.random(1200) < 0.4
    lines = []
    for customer, pair in enumerate(together):
        trips = random.integers(2, size=6)
        trips[1] = trips[0] if pair else 1 - trips[0]
        lines += [
            (customer, f"{customer}-{trip}", item, random.integers(9))
            for trip, item in zip(trips, "ABCDEF", strict=True)
        ]
    pd.DataFrame(lines, columns=["customer", "basket", "item", "amount"]).to_csv(
        tmp_path / "lines.csv", index=False
    )
    responded = random.random(1200) < np.where(together, 0.6, 0.1)
    pd.DataFrame({"customer": range(1200), "responded": responded}).to_csv(
        tmp_path / "customers.csv", index=False
    )
    text = """
        name: pairs
        tables: {lines: {source: lines.csv}, customers: {source: customers.csv, key: customer}}
        baskets: {table: lines, basket: basket, item: item, min_support: 0.05, max_length: 2}
        target: {table: customers, column: responded, entity: customer}
        features:
          totals: {rollup: lines, values: [amount]}
          items: {transpose: lines, by: item, values: [amount]}
          rules: {rules: 20}
        models: [logistic]
    """
    groups = run_project(text, "mart", "features", "train")["train"].facts["ladder"]["groups"]
    assert [row["verdict"] for row in groups] == [
        "totals added nothing measurable",
        "items added nothing measurable",
        "rules added something that no other group does",
    ]


def test_lift_table(spark):
    labels = [1, 1, 1, 0, 0, 1, 1, 0, 0, 0] + [1] * 6 + [0] * 34
    scored = spark.createDataFrame(
        [(bool(label), 1 - at / 50) for at, label in enumerate(labels)], "`a.b` boolean, p double"
    )
    first, second = basketlift.lift_table(scored, label="a.b", score="p").head(2)
    assert (first["lift"], second["cumulative_positives"]) == pytest.approx((3 / 1.1, 5))


def test_a_list_without_a_key_names_its_rows_and_gives_true_reasons(
    people, tmp_path, run_project, read_table
):
    table = people.rename(columns={"id": "Kunden-Nr."})
    table.loc[::10, ["bought", "plan"]] = None
    table.to_csv(tmp_path / "people.csv", index=False)
    run_project(project("bought", "{boosting: {leaves: 4}}").replace(", key: id", ""))
    scores = sorted(read_table("results/scores"), key=lambda row: row["rank"])
    assert sorted(row["kunden_nr"] for row in scores) == list(range(0, 3000, 10))
    km = people["distance, km"][scores[0]["kunden_nr"]]
    stated = dict(
        reason.partition(" (typical: ")[0].split(" is ") for reason in scores[0]["reasons"]
    )
    assert stated["age<30"] == "1"
    assert float(stated["distance, km"]) == pytest.approx(km, abs=0.005)
    for_soup = [row["kunden_nr"] for row in scores if "a.b is soup" in "".join(row["reasons"])]
    assert set(people["a.b"][for_soup]) == {"soup"}
    entry = run_project(project("plan", "{logistic: {penalty: 1}}").replace(", key: id", ""))[
        "score"
    ]
    assert "another question" in entry.warnings[0]
    assert set(dict(read_table("results/scores")[0]["probabilities"])) == {"none", "basic", "full"}
