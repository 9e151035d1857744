import shutil
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from servers import ROOT, SPARK_HOME, environment, finished, free_port, running, wait_until


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A folder into which the wheel was installed, far from the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(
        ROOT / "libs",
        folder / "source/libs",
        ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"),
    )
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder / "source")
    finished(sys.executable, "-m", "build", "--wheel", "--outdir", folder, folder / "source")
    finished(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--target",
        folder / "site",
        *folder.glob("*.whl"),
    )
    return folder / "site"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, installed):
    """A standalone master with two workers, which know only the installed wheel."""
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    url = f"spark://127.0.0.1:{port}"
    settings = {
        "spark.master": url,
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.master.rest.enabled": "false",
        "spark.executor.memory": "900m",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.executorEnv.PYTHONPATH": installed,
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    (folder / "spark-defaults.conf").write_text(
        "".join(f"{key} {value}\n" for key, value in settings.items())
    )
    env = environment(PYTHONPATH=installed, SPARK_CONF_DIR=folder, SPARK_DAEMON_MEMORY="256m")

    def daemon(kind, *more):
        return [
            SPARK_HOME / "bin/spark-class",
            f"org.apache.spark.deploy.{kind}",
            "--host",
            "127.0.0.1",
            "--webui-port",
            free_port(),
            *more,
        ]

    with ExitStack() as stack:
        stack.enter_context(
            running(daemon("master.Master", "--port", port), folder / "master.log", port, env=env)
        )
        workers = [
            stack.enter_context(
                running(
                    daemon("worker.Worker", "-c", 1, "-m", "1g", "-d", folder / f"work{n}", url),
                    folder / f"{n}.log",
                    env=env,
                )
            )
            for n in range(2)
        ]
        wait_until(lambda: (folder / "master.log").read_text().count("Registering worker") == 2)
        yield SimpleNamespace(url=url, env=env, workers=workers)
