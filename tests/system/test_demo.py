"""The demo as the README gives it, against independently computed figures; and the notebooks."""

import os
from contextlib import chdir
from itertools import combinations

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from servers import (
    BASKETLIFT,
    ROOT,
    basketlift_command,
    environment,
    fetch,
    finished,
    free_port,
    running,
)
from system.pages import README, blocks, commands
from system.tables import newest_rows, split_sizes

import basketlift

pytestmark = [pytest.mark.reference, pytest.mark.early, pytest.mark.usefixtures("spark")]
MOST_JOBS = 172


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where `make demo` was called."""
    folder = tmp_path_factory.mktemp("clone")
    (folder / "events").mkdir()
    logged = {"enabled": "true", "dir": folder / "events", "compress": "false"}
    options = "".join(f" -Dspark.eventLog.{key}={value}" for key, value in logged.items())
    java = {"JAVA_TOOL_OPTIONS": os.environ["JAVA_TOOL_OPTIONS"] + options}
    finished(*BASKETLIFT, "demo", cwd=folder, env=environment() | java)
    return folder


def test_spark_jobs_do_not_creep_back(folder):
    """Each costs a tenth of a second or more. Their number varies a little with timing."""
    events = "".join(file.read_text() for file in folder.glob("events/*/events_*"))
    assert 0 < events.count('"Event":"SparkListenerJobStart"') <= MOST_JOBS


def test_the_figures(folder):
    workspace = folder / "demo/workspace"
    published = sorted(workspace.glob("manifest/*/*"))
    entries = basketlift.run(folder / "demo/project.yaml")
    assert sorted(workspace.glob("manifest/*/*")) == published
    mined = entries["mine"].facts
    assert entries["mart"].facts["tables"]["transactions"]["rows"] == 1_460_438
    assert mined["baskets"] == 155_399
    assert len(newest_rows(workspace, "results/itemsets")) == 10_073
    assert len(newest_rows(workspace, "results/rules")) == 25_356
    findings = [{*rule["antecedent"], rule["consequent"]} for rule in mined["findings"]]
    assert len(findings) == 20
    assert all(len(a & b) <= 1 for a, b in combinations(findings, 2))
    train, test, purged, still_open = split_sizes(entries["features"])
    assert (train, test, purged[0], still_open[0]) == ((3780, 462), (1263, 229), 614, 785)
    assert entries["train"].facts["test"]["metrics"]["auc"] >= 0.83


def test_the_readmes_commands(folder):
    (export, ui), port = commands(blocks(README, "sh")[0]), free_port()
    with chdir(folder):
        basketlift_command(*export)
    scores = newest_rows(folder / "demo/workspace", "results/scores")
    chosen = sorted(row["household_id"] for row in scores if row["contact"])
    listed = pd.read_excel(folder / "contacts.xlsx", engine="calamine")["household_id"]
    assert 0 < len(chosen) < len(scores)
    assert sorted(listed) == chosen
    assert (folder / "demo/workspace/reports/index.html").exists()
    with running([*BASKETLIFT, *ui, "--port", port], folder / "ui.log", port, cwd=folder):
        models = fetch(f"http://127.0.0.1:{port}/api/2.0/mlflow/registered-models/search")
    assert b"coupon-response" in models


def test_the_notebooks_run(folder):
    """They share a kernel, and so its JVM, but no variables. The demo's mart is there already."""
    notebooks = [nbformat.read(file, 4) for file in sorted(ROOT.glob("notebooks/*.ipynb"))]
    forget, file = "%reset -f", folder / "all.ipynb"
    joined = new_notebook(metadata=notebooks[0].metadata)
    for notebook in notebooks:
        sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        joined.cells += map(new_code_cell, [forget, *sources])
    file.write_text(nbformat.writes(joined))
    finished("jupyter", "execute", "--inplace", file, cwd=folder)
    _, *executed = file.read_text().split(forget)
    assert len(executed) == len(notebooks) > 0
    assert all("<iframe" in each for each in executed)
