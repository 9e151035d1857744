"""Runs that are killed, or that meet another run."""

import os
import signal
import sys

import pytest
import shop
from servers import BASKETLIFT, basketlift_command, finished, running, wait_until
from system.tables import all_tables, in_order, manifest_entries, newest_rows

import basketlift
from basketlift.errors import ProjectError
from basketlift.workspace import lock

PROJECT = shop.PROJECT + shop.QUESTION + "promote: always\nas_of: 2024-05-29\n"
KILLED_AFTER = {
    "mart": "mart/sales",
    "mine": "results/rules",
    "features": "results/examples",
    "train": "results/predictions",
    "score": "results/scores",
}
# The command, but it never gets to publish the given stage, so that no kill comes too late.
STALLING_RUN = """
import signal, sys
from basketlift.cli import app

def stall(event, arguments):
    if event == "os.rename" and f"/manifest/{sys.argv[1]}/" in str(arguments[1]):
        signal.pause()

sys.addaudithook(stall)
app(sys.argv[2:])
"""


def test_one_writer_at_a_time(tmp_path, write_project):
    with (
        lock.file_lock(str(tmp_path / "workspace")),
        pytest.raises(ProjectError, match="Another run"),
    ):
        basketlift.run(write_project(PROJECT))


@pytest.fixture(scope="module")
def outdated(tmp_path_factory, spark, mlflow_database):
    """A workspace whose extract has since changed, and what an undisturbed run makes of that."""
    folder = tmp_path_factory.mktemp("kills")
    file, workspace = folder / "project.yaml", folder / "workspace"
    file.write_text(PROJECT)
    mlflow_database(workspace / "mlflow.db")
    shop.sales(customers=250, seed=1).to_csv(folder / "sales.csv", index=False)
    results = basketlift.run(file)
    assert results["train"].facts["version"] == 1
    shop.sales(customers=250).to_csv(folder / "sales.csv", index=False)
    mlflow_database(folder / "undisturbed/mlflow.db")
    basketlift.run(file, overrides={"workspace": str(folder / "undisturbed")})
    return file, workspace, results, all_tables(folder / "undisturbed")


def kill_after_commit(file, stage, table):
    """Kills a run with its JVM, just after the stage's second version of the table is in Delta."""
    log, commit = file.with_name("run.log"), table / f"_delta_log/{1:020}.json"
    command = [sys.executable, "-c", STALLING_RUN, stage, "run", file]
    with running(command, log) as process:
        if stage == "mart":
            wait_until(lambda: "starting Spark" in log.read_text())
            assert "Another run is writing" in finished(*BASKETLIFT, "run", file, status=2)
        wait_until(lambda: commit.exists() or process.poll() is not None, interval=0.005)
        assert process.poll() is None, log.read_text()[-4000:]
        os.killpg(process.pid, signal.SIGKILL)


def whatever_the_version(rows):
    return in_order(row | {"model_version": None} for row in rows)


@pytest.mark.servers
@pytest.mark.early
def test_a_driver_killed_in_each_stage_leaves_whole_results(outdated, tmp_path):
    file, workspace, results, undisturbed = outdated
    earlier = all_tables(workspace)

    def published(name):
        return in_order(results.table(name).toArrow().to_pylist())

    def contact_list():
        output = tmp_path / "list.csv"
        basketlift_command("export", file, "results/scores", "-o", output)
        return sorted(output.read_text().splitlines())

    earlier_list = contact_list()
    assert len(earlier_list) == len(earlier["results/scores"]) + 1 > 100
    for stage, table in KILLED_AFTER.items():
        old = {name: whatever_the_version(earlier[name]) for name in results[stage].tables}
        new = {name: whatever_the_version(undisturbed[name]) for name in old}
        assert old[table] != new[table]
        was_published = {name: published(name) for name in old}

        kill_after_commit(file, stage, workspace / table)
        assert len(manifest_entries(workspace, stage)) == 1
        assert {name: published(name) for name in old} == was_published
        assert contact_list() == earlier_list
        seen = {name: whatever_the_version(newest_rows(workspace, name)) for name in old}
        assert seen[table] == new[table]
        assert [name for name in seen if seen[name] not in (old[name], new[name])] == []

        basketlift.run(file, [stage], if_due=True)
        assert len(manifest_entries(workspace, stage)) == 2
        for name, rows in new.items():
            assert whatever_the_version(newest_rows(workspace, name)) == rows, name
    assert contact_list() != earlier_list
