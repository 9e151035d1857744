"""The jobs under spark-submit, on a standalone cluster, with the workspace in HDFS."""

import os
from contextlib import suppress

import psutil
import pytest
import shop
from servers import ROOT, SPARK_HOME, finished, free_port, mlflow_server, running, wait_until

from basketlift.engine.jars import jars_of

pytestmark = pytest.mark.servers
PROJECT = (
    shop.PROJECT
    + shop.QUESTION
    + "segments: {count: 2}\nforecast: {table: sales, value: amount, horizon: 7}\n"
)
SUBMIT = SPARK_HOME / "bin/spark-submit"


@pytest.fixture
def hdfs(tmp_path):
    port = free_port()
    jars = [
        f"{SPARK_HOME}/jars/*",
        *map(str, jars_of("org.apache.hadoop:hadoop-client-minicluster:3.5.0")),
    ]
    settings = {
        "fs.defaultFS": f"hdfs://127.0.0.1:{port}",
        "hadoop.tmp.dir": tmp_path / "hdfs",
        "dfs.namenode.http-address": "127.0.0.1:0",
        "dfs.datanode.hostname": "127.0.0.1",
        **{f"dfs.datanode.{name}address": "127.0.0.1:0" for name in ("", "ipc.", "http.")},
    }

    def daemon(name, *more):
        main = f"org.apache.hadoop.hdfs.server.{name.lower()}.{name}"
        return [
            "java",
            "-Xmx300m",
            "-cp",
            os.pathsep.join(jars),
            main,
            *(f"-D{key}={value}" for key, value in settings.items()),
            *more,
        ]

    finished(*daemon("NameNode", "-format"))
    with (
        running(daemon("NameNode"), tmp_path / "name.log", port),
        running(daemon("DataNode"), tmp_path / "data.log"),
    ):
        yield f"hdfs://127.0.0.1:{port}"


def kill_an_executor(cluster):
    def executors():
        with suppress(psutil.Error):
            return [
                child
                for child in psutil.Process(cluster.workers[0].pid).children()
                if "CoarseGrainedExecutorBackend" in str(child.cmdline())
            ]

    wait_until(executors)[0].kill()


def test_every_job_survives_the_cluster(tmp_path, cluster, hdfs, write_project, run_project):
    shop.sales().to_csv(tmp_path / "sales.csv", index=False)
    local, port = run_project(PROJECT), free_port()
    arguments = [
        write_project(PROJECT),
        "--set",
        f"workspace={hdfs}/shop",
        "--set",
        f"tracking=http://127.0.0.1:{port}",
    ]
    busy = {"mine": "mine: mining", "train": "cross-validating"}
    with mlflow_server(tmp_path, port):
        for stage in (
            "mart",
            "explore",
            "mine",
            "features",
            "train",
            "score",
            "monitor",
            "segment",
            "forecast",
            "maintain",
        ):
            log = tmp_path / f"{stage}.log"
            with running(
                [SUBMIT, ROOT / f"jobs/{stage}.py", *arguments], log, env=cluster.env, cwd=tmp_path
            ) as process:
                if stage in busy:
                    wait_until(lambda: busy[stage] in log.read_text() or process.poll() is not None)  # noqa: B023
                    kill_an_executor(cluster)
                assert process.wait() in ((0, 4) if stage == "monitor" else (0,)), log.read_text()[
                    -4000:
                ]
            assert all(
                line in log.read_text() for line in (local[stage].summary if stage in local else [])
            )
        source = f"{hdfs}/shop/results/scoring_rows"
        finished(
            SUBMIT,
            ROOT / "jobs/stream.py",
            *arguments,
            source,
            "--once",
            env=cluster.env,
            cwd=tmp_path,
        )
    assert "Lost executor" in (tmp_path / "train.log").read_text()
