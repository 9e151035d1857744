"""Two drivers on a standalone cluster, with a database for a source and a workspace in HDFS."""

import os
import signal
from types import SimpleNamespace

import pytest
from servers import SPARK_HOME, hdfs, running, wait_until
from system.tables import manifest_entries, newest_rows

pytestmark = pytest.mark.deployments
# The command, but it waits for a file after its last look at the lease before it publishes.
STALLING_RUN = """
import os, sys, time
from basketlift.cli import app
from basketlift.engine.hadoop_storage import HadoopStorage

move = HadoopStorage.move

def stalling(storage, source, target):
    if "/manifest/" in target:
        print("about to publish", flush=True)
        while not os.path.exists(sys.argv[1]):
            time.sleep(0.1)
    move(storage, source, target)

HadoopStorage.move = stalling
app(sys.argv[2:])
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory, cluster, postgres):
    """The first is frozen with its JVM as it publishes, and woken when the second has ended."""
    folder = tmp_path_factory.mktemp("takeover")
    script, file, go_on = folder / "run.py", folder / "project.yaml", folder / "go-on"
    script.write_text(STALLING_RUN)
    postgres.sql("CREATE TABLE t AS SELECT n AS id, 1 AS load FROM generate_series(1, 100) n")
    login = {"user": postgres.user, "password": postgres.password}
    table = {"source": postgres.url, "key": "id", "jdbc": login}
    logs = folder / "first.log", folder / "second.log"

    def submitted(awaited, log):
        submit = [SPARK_HOME / "bin/spark-submit", "--total-executor-cores", 1, script]
        return running([*submit, awaited, "mart", file], log, env=cluster.env, cwd=folder)

    def wait_for(text, log, driver):
        wait_until(lambda: text in log.read_text() or driver.poll() is not None)
        assert driver.poll() is None, log.read_text()[-4000:]

    with hdfs(folder) as store:
        settings = f"workspace: {store.url}/shop\nwait_minutes: 10\ntables: {{t: {table}}}\n"
        file.write_text(f"name: t\n{settings}")
        with submitted(go_on, logs[0]) as first:
            wait_for("about to publish", logs[0], first)
            postgres.sql("UPDATE t SET load = 2")
            with submitted(file, logs[1]) as second:
                wait_for("waiting for another run", logs[1], second)
                while_waiting = logs[1].read_text()
                os.killpg(first.pid, signal.SIGSTOP)
                second.wait()
            go_on.touch()
            os.killpg(first.pid, signal.SIGCONT)
            first.wait()
        store.fetch("/shop", folder / "fetched")
    return SimpleNamespace(
        ends=[(first.returncode, logs[0].read_text()), (second.returncode, logs[1].read_text())],
        while_waiting=while_waiting,
        workspace=folder / "fetched",
    )


def test_a_run_that_waits_has_not_asked_for_executors(runs):
    assert "starting Spark" in runs.ends[1][1]
    assert "starting Spark" not in runs.while_waiting


def test_the_writer_that_wakes_publishes_nothing(runs):
    (first, said), (second, other_said) = runs.ends
    assert (first, second) == (1, 0), said[-3000:] + other_said[-3000:]
    assert "Another run took over" in said
    (entry,) = manifest_entries(runs.workspace, "mart")
    assert entry["tables"]["mart/t"]["version"] == 1
    rows = newest_rows(runs.workspace, "mart/t")
    assert sorted((row["id"], row["load"]) for row in rows) == [(n, 2) for n in range(1, 101)]


def test_the_copy_of_the_database_is_cleared_away(runs):
    assert list(runs.workspace.glob("_staging/*")) == []
