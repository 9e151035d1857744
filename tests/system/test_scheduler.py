"""The DAGs under Airflow's own scheduler: a night, a retry, an alarm that retrains, a backfill."""

import json
import os
import secrets
import sqlite3
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pandas as pd
import psutil
import pytest
import shop
from servers import ROOT, environment, finished, free_port, running, wait_until
from system.jobs import run_job
from system.relay import RELAYING_SUBMIT, answer_a_call

pytestmark = pytest.mark.deployments
SECRET = "pl4nted-s3cret"
PROJECT = """
name: shop
timezone: {zone}
schedule: {{nightly: "{now.minute} {now.hour} * * *", weekly: null, maintenance: null}}
spark:
  spark.driver.memory: 1234m
  spark.hadoop.fs.azure.account.key: ${{BLOB}}
tables:
  sales: {{source: sales.csv, time: at}}
target:
  events: sales
  entity: customer
  cutoffs: {{from: -112d, to: -14d, every: 14d}}
  active: 56d
  horizon: 14d
  none: true
features:
  history: {{rollup: sales, values: [amount], windows: [28d], statistics: [count, max]}}
validation: {{folds: 2, ladder: false}}
models: {{logistic: {{penalty: 1}}}}
retrain: 1mo
promote: always
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, airflow_program, spark, mlflow_database):
    """Its API server, scheduler and DAG processor. For the shop it is about noon."""
    folder, port = tmp_path_factory.mktemp("scheduler"), free_port()
    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    now = datetime.now(ZoneInfo(zone))
    (folder / "shop.yaml").write_text(PROJECT.format(zone=zone, now=now))
    (folder / "broken.yaml").write_text("name: [")
    (folder / "spark-defaults.conf").write_text(
        "spark.driver.extraJavaOptions -Dsite=kept\nspark.sql.shuffle.partitions 2\n"
    )
    sales = shop.sales(customers=400, days=160)
    sales["at"] += pd.Timestamp(now.date() - timedelta(160)) - shop.START
    sales.loc[sales["at"] >= pd.Timestamp(now.date() - timedelta(12)), "amount"] *= 100
    sales.to_csv(folder / "sales.csv", index=False)
    mlflow_database(folder / "workspace/mlflow.db")
    submit = folder / "bin/spark-submit"
    submit.parent.mkdir()
    submit.write_text(RELAYING_SUBMIT)
    submit.chmod(0o755)
    env = environment(
        PATH=os.pathsep.join([str(submit.parent), environment()["PATH"]]),
        SPARK_CONF_DIR=folder,
        AIRFLOW_HOME=folder / "airflow",
        AIRFLOW__CORE__DAGS_FOLDER=ROOT / "jobs/dags",
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW__CORE__PARALLELISM=1,
        AIRFLOW__CORE__EXECUTION_API_SERVER_URL=f"http://127.0.0.1:{port}/execution/",
        AIRFLOW__API_AUTH__JWT_SECRET=secrets.token_hex(32),
        AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL=3600,
        AIRFLOW_CONN_SPARK_DEFAULT=json.dumps({"conn_type": "spark", "host": "local[2]"}),
        BASKETLIFT_PROJECTS=f"{folder}/broken.yaml{os.pathsep}{folder}/shop.yaml",
        BASKETLIFT_RETRY_SECONDS=1,
        BLOB=SECRET,
    )

    def command(*arguments):
        return finished(airflow_program, *arguments, env=env)

    def query(sql):
        with closing(sqlite3.connect(folder / "airflow/airflow.db", timeout=60)) as database:
            return database.execute(sql).fetchall()

    def ended(dag, count, run=run_job):
        """Answers the tasks until so many of the DAG's runs have ended."""

        def runs():
            answer_a_call(submit.parent, run)
            found = query(
                f"SELECT run_type, state FROM dag_run WHERE dag_id = '{dag}' "
                "AND state IN ('success', 'failed') ORDER BY id"
            )
            return len(found) >= count and found

        return wait_until(runs, 1200, interval=0.5)

    command("db", "migrate")
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("BLOB", SECRET)

        def start(name, *options, port=None):
            program, log = [airflow_program, name, *options], folder / f"{name}.log"
            return stack.enter_context(running(program, log, port, env=env))

        start("api-server", "--host", "127.0.0.1", "--port", port, "--apps", "execution", port=port)
        start("dag-processor")
        scheduler = psutil.Process(start("scheduler", "--skip-serve-logs").pid)
        wait_until(lambda: len(query("SELECT * FROM serialized_dag")) == 4)
        yield SimpleNamespace(
            folder=folder,
            today=now.date(),
            submit=submit,
            scheduler=scheduler,
            command=command,
            query=query,
            ended=ended,
        )


def test_a_broken_project_is_noticed_unasked(airflow):
    assert airflow.ended("basketlift_broken_projects", 1) == [("scheduled", "failed")]


def test_a_night_with_a_retry_and_an_alarm_and_then_a_backfill(airflow, read_table):
    def day(ago):
        return airflow.today - timedelta(ago)

    def scored():
        rows = read_table("results/scores", airflow.folder / "workspace")
        return {(row["as_of"], row["model_version"]) for row in rows}

    crashes = iter([1])

    def crash_once(script, *arguments):
        print(f"Logging in with {SECRET}")
        return (Path(script).stem == "score" and next(crashes, 0)) or run_job(script, *arguments)

    airflow.command("dags", "unpause", "shop_weekly")
    airflow.command("dags", "trigger", "shop_weekly", "--conf", json.dumps({"as_of": str(day(14))}))
    assert airflow.ended("shop_weekly", 1) == [("manual", "success")]

    airflow.command("dags", "unpause", "shop_nightly")
    assert airflow.ended("shop_nightly", 1, crash_once) == [("scheduled", "success")]
    assert airflow.query("SELECT try_number FROM task_instance WHERE task_id = 'score'") == [(2,)]
    assert scored() == {(day(0), 1)}
    (log,) = airflow.folder.glob("airflow/logs/*/*/task_id=monitor/*.log")
    assert "Logging in with ***" in log.read_text()

    assert airflow.ended("shop_weekly", 2)[1][1] == "success"
    logs = airflow.folder.glob("airflow/logs/dag_id=shop_weekly/*/task_id=train/*.log")
    assert any("model version 2 is the champion" in log.read_text() for log in logs)

    dates = ["--from-date", f"{day(3)}T00:00:00", "--to-date", f"{day(1)}T00:00:00"]
    airflow.command("backfill", "create", "--dag-id", "shop_nightly", *dates)
    assert airflow.ended("shop_nightly", 3)[1:] == [("backfill", "success")] * 2
    assert {date for date, _ in scored()} == {day(0), day(2), day(3)}
    assert airflow.query("SELECT count(*) FROM dag_run WHERE dag_id = 'shop_weekly'") == [(2,)]


def test_a_real_driver_has_the_projects_memory_and_the_sites_defaults(airflow):
    airflow.submit.write_text('#!/bin/sh\nexec "$SPARK_HOME/bin/spark-submit" "$@"\n')
    airflow.command("dags", "unpause", "shop_maintenance")
    airflow.command("dags", "trigger", "shop_maintenance")

    def driver():
        for process in airflow.scheduler.children(recursive=True):
            with suppress(psutil.Error):
                if "-Xmx1234m" in process.cmdline():
                    return process.cmdline()
        return None

    arguments = wait_until(driver, 120, interval=0.5)
    assert "-Dsite=kept" in arguments
    assert airflow.ended("shop_maintenance", 1) == [("manual", "success")]
    stored = [file.read_bytes() for file in airflow.folder.glob("airflow/**/*") if file.is_file()]
    assert SECRET not in str([arguments, stored])
