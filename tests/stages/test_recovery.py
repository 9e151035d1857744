"""A lost MLflow store, a killed run and a full disk: one line each, and the next run heals."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from basketlift.errors import DiskFull, ProjectError, redact
from basketlift.project.loading import load_project
from basketlift.workspace.tracking import tracking

PROJECT = """
    name: losses
    tables: {rows: {source: rows.csv, key: id}}
    target: {table: rows, column: y}
    models: [logistic]
    validation: {ladder: false}
    retrain: 12mo
"""


def test_what_mlflow_loses_is_trained_again(tmp_path, run_project, read_table, capsys):
    x = np.random.default_rng(0).normal(size=(600, 2))
    labels = [int(total > 0) if at > 20 else "" for at, total in enumerate(x.sum(1))]
    pd.DataFrame({"id": range(600), "x": x[:, 0], "y": labels}).to_csv(
        tmp_path / "rows.csv", index=False
    )
    workspace = tmp_path / "workspace"

    def run():
        trained = run_project(PROJECT)["train"]
        (version,) = {row["model_version"] for row in read_table("results/scores")}
        return version, " ".join(trained.warnings)

    run()
    project = load_project(tmp_path / "project.yaml")
    with tracking(project) as (client, experiment):
        left_open = client.create_run(experiment, tags={"mlflow.source.name": "basketlift"})
        users_own = client.create_run(experiment)
        assert run()[0] == 1
        states = [client.get_run(each.info.run_id).info.status for each in (left_open, users_own)]
    assert states == ["KILLED", "RUNNING"]
    assert capsys.readouterr().out.count("an earlier run was killed") == 1

    (workspace / "mlflow.db").unlink()
    version, why = run()
    assert (version, "model version 1 is missing" in why) == (2, True)

    shutil.rmtree(workspace / "mlartifacts")
    with pytest.raises(ProjectError, match="its files are gone"):
        run_project(PROJECT, "score")
    version, why = run()
    assert (version, "model version 2 is missing" in why) == (3, True)

    shutil.rmtree(workspace)
    version, why = run()
    assert (version, "the workspace was deleted" in why) == (1, True)
    assert (workspace / "logs/spark.log").exists()


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a file system is not allowed")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_is_named_in_one_line(tmp_path, small_disk, run_project, read_table):
    numbers = np.random.default_rng(0).random(50_000)
    pd.DataFrame({"x": numbers}).to_parquet(tmp_path / "rows.parquet")
    text = "name: full\ntables: {rows: {source: rows.parquet}}"
    for room in (0, 200_000):
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        with pytest.raises(DiskFull, match=rf"^The disk is full.*{small_disk}.*whole\.\Z"):
            run_project(text)
        (small_disk / "filler").unlink()
    run_project(text)
    assert sorted(row["x"] for row in read_table("mart/rows")) == sorted(numbers)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("jdbc:x://db?password=a&b#c&user=me", "jdbc:x://db?password=***&user=me"),
        ("jdbc:x://db;PWD={a; b};user=me", "jdbc:x://db;PWD=***;user=me"),
        ('no database "shoppassword=abc" here', 'no database "shoppassword=*** here'),
        ("https://me:a/b@c@host/path", "https://me:***@host/path"),
        ("jdbc:oracle:thin:me/abc@db:1521", "jdbc:oracle:thin:me/***@db:1521"),
        ("http://host:5000/models/churn@champion", "http://host:5000/models/churn@champion"),
    ],
)
def test_passwords_are_hidden_however_a_url_is_written(text, shown):
    assert redact(text) == shown
