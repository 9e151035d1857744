"""The model as MLflow's own server parses requests for it."""

import json
import shutil
import subprocess
import sys

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from learners.made import examples, fitted, saved
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations

from basketlift.models.rows import take
from basketlift.workspace.pyfunc import write_pyfunc

ROWS = 12


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The model's folder, some rows as records, and their scores."""
    random = np.random.default_rng(0)
    store = random.choice(["7", "007", "12", None], 400)
    member, age = random.choice(["true", "false"], 400), random.integers(18, 80, 400).astype(float)
    age[::5], items = np.nan, (random.random((400, 6)) < 0.15) * 2.5
    signal = 2.0 * (store == "7") + (member == "true") + items[:, 2] + random.normal(size=400)
    data = examples(signal > 1.5, store=store, member=member, age=age, items=items)
    model = saved(data, [fitted(data, "logistic"), fitted(data, "boosting")])
    folder = tmp_path_factory.mktemp("served") / "model"
    write_pyfunc(model, folder)
    records = [
        {
            "store": store[at],
            "member": str(member[at]),
            "age": None if np.isnan(age[at]) else int(age[at]),
            "items": {"indices": held.tolist(), "values": [2.5] * len(held)} if len(held) else None,
        }
        for at, held in enumerate(map(np.flatnonzero, items[:ROWS]))
    ]
    return folder, records, model.model.predict(take(data.rows, np.arange(ROWS)))


@pytest.fixture(scope="module")
def ask(stored):
    model = mlflow.pyfunc.load_model(str(stored[0]))

    def scores(body, content_type):
        answer = invocations(body, content_type, model, model.metadata.get_input_schema())
        return [row["score"] for row in json.loads(answer.response)["predictions"]]

    return scores


def as_json(records):
    return json.dumps({"dataframe_records": records}), "application/json"


def as_csv(records):
    return pd.DataFrame(records).to_csv(index=False), "text/csv"


@pytest.mark.parametrize("written", [as_json, as_csv])
def test_a_row_scores_the_same_however_it_is_sent(stored, ask, written):
    _, records, expected = stored
    assert ask(*written(records)) == pytest.approx(expected)
    assert [ask(*written([record]))[0] for record in records] == pytest.approx(expected)

    typed = [
        record
        | {"store": record["store"] and int(record["store"]), "member": record["member"] == "true"}
        for record in records
    ]
    kept = [at for at, record in enumerate(records) if record["store"] != "007"]
    assert ask(*written([typed[at] for at in kept])) == pytest.approx(expected[kept])


@pytest.mark.parametrize(
    "cell", ["tea", {"indices": [6], "values": [1]}, {"indices": [1, 2], "values": [1]}, [1]]
)
def test_a_sparse_cell_that_cannot_be_right_is_refused(stored, ask, cell):
    with pytest.raises(MlflowException) as refusal:
        ask(*as_json([stored[1][0] | {"items": cell}]))
    assert "Input items cannot be read" in refusal.value.serialize_as_json()


def test_the_input_example_can_be_sent_as_it_is(stored, ask):
    (score,) = ask((stored[0] / "serving_input_example.json").read_text(), "application/json")
    assert 0 < score < 1
    assert "basketlift" not in (stored[0] / "requirements.txt").read_text()


LOAD = """
import json, sys
sys.modules.update(dict.fromkeys(["sklearn", "lightgbm", "statsmodels", "pyspark"]))
import mlflow.pyfunc, pandas
folder, records, installed = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3] == "True"
if not installed:
    sys.path[:] = [entry for entry in sys.path if not entry.endswith("libs")]
model = mlflow.pyfunc.load_model(folder)
assert sys.modules["basketlift.models"].__file__.startswith(folder) != installed
print(model.predict(pandas.DataFrame(records))["score"].tolist())
"""


@pytest.mark.parametrize("installed", [True, False])
def test_it_loads_without_the_libraries_that_fitted_it(stored, tmp_path, installed):
    """Its own copy of the scoring code is used only where basketlift is not installed."""
    folder = shutil.copytree(stored[0], tmp_path / "model")
    command = [sys.executable, "-c", LOAD, folder, json.dumps(stored[1]), str(installed)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == pytest.approx(stored[2])
