"""The jobs under spark-submit, on a standalone cluster, with the workspace in HDFS."""

import json
import re
import shutil
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
import shop
from servers import ROOT, SPARK_HOME, finished, free_port, hdfs, mlflow_server, running, wait_until
from system import jobs
from system.tables import all_tables, in_order, manifest_entries, rounded

pytestmark = [pytest.mark.servers, pytest.mark.early]
MORE = """
segments: {count: 2}
forecast: {table: sales, value: amount, horizon: 7}
"""
STAGES = (
    *("mart", "explore", "mine", "features", "train", "score"),
    *("monitor", "segment", "forecast", "maintain"),
)
JOBS = (*STAGES, "stream")
# What the driver prints when these jobs are about to give the executors work.
BUSY = {"mine": "mine: mining", "train": "cross-validating"}
SUBMIT = SPARK_HOME / "bin/spark-submit"


def kill_an_executor(worker):
    def is_executor(process):
        with suppress(psutil.Error):  # Spark's launch script can leave a zombie beside it.
            return "ExecutorBackend" in str(process.cmdline())

    children = psutil.Process(worker.pid).children
    wait_until(lambda: list(filter(is_executor, children())), 120)[0].kill()


def job_list(file, workspace, *options):
    more = {"stream": [f"{workspace}/results/scoring_rows", "--once"]}
    common = [str(file), "--set", f"workspace={workspace}", *options]
    return {name: [f"{ROOT}/jobs/{name}.py", *common, *more.get(name, [])] for name in JOBS}


def submit_and_disturb(cluster, listed, log):
    """Each job's output and status, from a driver that loses an executor in each busy job."""
    command = [SUBMIT, jobs.__file__, json.dumps(list(listed.values()))]
    with running(command, log, env=cluster.env, cwd=log.parent) as driver:
        for text, worker in zip(BUSY.values(), cluster.workers, strict=True):
            wait_until(lambda text=text: text in log.read_text() or driver.poll() is not None)
            assert driver.poll() is None, log.read_text()[-4000:]
            kill_an_executor(worker)
        assert driver.wait() == 0, log.read_text()[-4000:]
    parts = re.split(r"The job ended with status (\d+)", log.read_text())
    outputs, statuses = parts[:-1:2], map(int, parts[1::2])
    return dict(zip(JOBS, zip(outputs, statuses, strict=True), strict=True))


@pytest.fixture(scope="module")
def runs(tmp_path_factory, spark, cluster, mlflow_database):
    """The same jobs on one machine and on the cluster, whose workspace is then fetched."""
    folder, port = tmp_path_factory.mktemp("jobs"), free_port()
    file, local, fetched = folder / "project.yaml", folder / "local", folder / "fetched"
    file.write_text(shop.PROJECT + shop.QUESTION + MORE)
    shop.sales(customers=250).to_csv(folder / "sales.csv", index=False)
    mlflow_database(local / "mlflow.db")
    for job in job_list(file, local).values():
        assert jobs.run_job(*job) == 0, job
    mlflow_database(folder / "server.db")
    with hdfs(folder) as store, mlflow_server(folder, port):
        listed = job_list(file, f"{store.url}/shop", "--set", f"tracking=http://127.0.0.1:{port}")
        ends = submit_and_disturb(cluster, listed, folder / "driver.log")
        store.fetch("/shop", fetched)
    return SimpleNamespace(file=file, local=local, fetched=fetched, ends=ends)


@pytest.mark.parametrize("job", JOBS)
def test_every_job_succeeds(runs, job):
    output, status = runs.ends[job]
    assert status == 0, output[-4000:]


@pytest.mark.parametrize("job", BUSY)
def test_an_executor_was_lost(runs, job):
    assert "Lost executor" in runs.ends[job][0]


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_says_what_it_says_on_one_machine(runs, stage):
    def said(workspace, location):
        (entry,) = manifest_entries(workspace, stage)
        lines = [*entry["summary"], *entry["warnings"], *entry["alarms"]]
        return [re.sub(location, "WORKSPACE", line) for line in lines], set(entry["tables"])

    lines, tables = said(runs.local, re.escape(str(runs.local)))
    assert lines
    assert said(runs.fetched, r"hdfs://[\d.:]+/shop") == (lines, tables)


def test_every_table_is_as_on_one_machine(runs):
    expected, found = all_tables(runs.local), all_tables(runs.fetched)
    assert set(found) == set(expected)
    for name in (
        "rules",
        "predictions",
        "scores",
        "drift",
        "segments",
        "forecast",
        "stream_scores",
    ):
        assert expected[f"results/{name}"], name
    for name, rows in expected.items():
        assert in_order(rounded(found[name])) == in_order(rounded(rows)), name


def test_an_alarm_is_the_status_of_spark_submit(runs, cluster, tmp_path):
    workspace = shutil.copytree(runs.local, tmp_path / runs.local.name)
    listed = job_list(shutil.copy(runs.file, tmp_path), workspace)
    sales = shop.sales(customers=250)
    sales.assign(amount=100 * sales["amount"]).to_csv(tmp_path / "sales.csv", index=False)
    assert [jobs.run_job(*listed[name]) for name in ("mart", "score")] == [0, 0]
    output = finished(SUBMIT, *listed["monitor"], status=4, env=cluster.env, cwd=tmp_path)
    assert "has drifted" in output
