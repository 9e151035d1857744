import os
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
    source, site = folder / "source", folder / "site"
    leftovers = shutil.ignore_patterns("__pycache__", "*.egg-info")
    shutil.copytree(ROOT / "libs", source / "libs", ignore=leftovers)
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    finished(sys.executable, "-m", "build", "--wheel", "--outdir", folder, source)
    (wheel,) = folder.glob("*.whl")
    finished(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel)
    # Spares each executor from compiling the kernels. Numba ignores code of any other source.
    for compiled in (ROOT / "libs").rglob("*.nb[ic]"):
        copy = site / compiled.relative_to(ROOT / "libs")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(compiled, copy)
    return site


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, installed):
    """A standalone master with two workers, which know only the installed wheel."""
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    url = f"spark://127.0.0.1:{port}"
    settings = {
        "spark.master": url,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "1500m",
        "spark.ui.enabled": "false",
        "spark.master.rest.enabled": "false",
        "spark.executor.memory": "900m",
        "spark.executorEnv.PYTHONPATH": installed,
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.locality.wait": 0,
    }
    (folder / "spark-defaults.conf").write_text(
        "".join(f"{key} {value}\n" for key, value in settings.items())
    )
    env = environment(PYTHONPATH=installed, SPARK_CONF_DIR=folder, SPARK_DAEMON_MEMORY="256m")

    def daemon(name, kind, *more):
        program = [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{kind}"]
        address = ["--host", "127.0.0.1", "--webui-port", free_port()]
        return running([*program, *address, *more], folder / f"{name}.log", env=env)

    def master_said(text):
        return (folder / "master.log").read_text().count(text)

    with ExitStack() as stack:
        stack.enter_context(daemon("master", "master.Master", "--port", port))
        wait_until(lambda: master_said("I have been elected leader"))
        workers = [
            stack.enter_context(
                daemon(name, "worker.Worker", "-c", 1, "-m", "1g", "-d", folder / name, url)
            )
            for name in ("first", "second")
        ]
        wait_until(lambda: master_said("Registering worker") >= 2)
        yield SimpleNamespace(url=url, env=env, workers=workers)


@pytest.fixture(scope="session")
def airflow_program():
    if not (program := os.environ.get("BASKETLIFT_AIRFLOW")):
        pytest.skip(
            "BASKETLIFT_AIRFLOW does not name the airflow program of an environment of its own"
        )
    return program
