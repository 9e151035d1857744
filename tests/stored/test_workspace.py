"""A workspace that a release made carries on in another folder, with today's code."""

import json
import shutil
from datetime import date
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest
from deltalake import DeltaTable
from typer.testing import CliRunner

import basketlift
from basketlift.cli import app
from basketlift.models.saved import FORMAT

HERE = Path(__file__).parent
TODAY = date(2024, 5, 28)


def table(folder, name):
    return DeltaTable(str(folder / "workspace" / name)).to_pyarrow_dataset().to_table().to_pandas()


def latest_scores(folder):
    scores = table(folder, "results/scores")
    return scores[scores["as_of"] == TODAY].set_index("offer").sort_index()


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("archive", sorted(each.name for each in HERE.glob("*-workspace.tar.xz")))
def test_it_scores_the_same_exports_retrains_and_rolls_back(archive, tmp_path, spark):
    shutil.unpack_archive(HERE / archive, tmp_path, filter="data")
    project, before = tmp_path / "project.yaml", latest_scores(tmp_path)
    as_before = pytest.approx(list(before["score"]), abs=1e-9)
    (old,) = tmp_path.glob("workspace/mlartifacts/*/artifacts/model")

    rows = table(tmp_path, "results/scoring_rows").set_index("offer").sort_index()
    assert list(mlflow.pyfunc.load_model(str(old)).predict(rows)["score"]) == as_before

    (tmp_path / "workspace/reports/index.html").unlink()
    report = basketlift.run(project, ["score", "monitor"]).report()
    scores = latest_scores(tmp_path)
    assert list(scores["score"]) == as_before
    assert list(scores["contact"]) == list(before["contact"])
    assert any("(typical: " in reason for reason in scores["reasons"][scores["score"].idxmax()])
    assert all(words in report for words in ("Models to read", "3 segments", "holding up"))

    command("export", project, "results/scores", "-o", tmp_path / "list.csv")
    assert list(pd.read_csv(tmp_path / "list.csv").sort_values("offer")["score"]) == as_before

    quick = {"models": ["tree"], "validation.ladder": False, "promote": "always"}
    basketlift.run(project, ["features", "train", "score"], overrides=quick)
    (new,) = set(tmp_path.glob("workspace/mlartifacts/*/artifacts/model")) - {old}
    assert json.loads((new / "data/saved/card.json").read_text())["format"] == FORMAT
    assert set(latest_scores(tmp_path)["model_version"]) == {2}

    command("promote", project)
    basketlift.run(project, ["score"])
    assert set(latest_scores(tmp_path)["model_version"]) == {1}
    assert list(latest_scores(tmp_path)["score"]) == as_before
