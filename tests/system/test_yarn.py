"""The recipe of docs/clusters.md, with the settings in conf/spark, on a YARN of one node."""

import shutil
import sys
import sysconfig
from types import SimpleNamespace

import pytest
from hadoop import hadoop, yarn
from servers import ROOT, SPARK_HOME, environment, finished, hdfs

from basketlift.engine.jars import delta_package
from basketlift.engine.java import java_program

pytestmark = pytest.mark.deployments
SALES = {("r1", "tea", 4.5), ("r1", "milk", 1.25), ("r2", "jam", 3.0)}
LIBRARIES = sysconfig.get_path("purelib")
SMALL = {
    "spark.driver.memory": "1500m",
    "spark.driver.memoryOverhead": "1g",
    "spark.executor.instances": 1,
    "spark.executor.cores": 1,
    "spark.executor.memory": "1g",
    "spark.executor.memoryOverhead": "1500m",
}
SITE = f"""
spark.yarn.jars local:{SPARK_HOME}/jars/*
spark.driver.host 127.0.0.1
spark.ui.enabled false
spark.sql.shuffle.partitions 2
spark.databricks.delta.snapshotPartitions 1
"""


def packed_environment(folder, installed):
    """A virtualenv with the wheel, and its archive. It borrows the tests' libraries by path.

    Without Hadoop's native library, YARN starts a `chmod` for each file that it unpacks.
    """
    venv, archive = folder / "venv", folder / "env.tar.gz"
    finished(sys.executable, "-m", "venv", "--without-pip", venv)
    (site,) = venv.glob("lib/*/site-packages")
    shutil.copytree(installed, site, dirs_exist_ok=True)
    (site / "borrowed.pth").write_text(f"import sys; sys.path.append({LIBRARIES!r})\n")
    finished(sys.executable, "-m", "venv_pack", "--quiet", "--prefix", venv, "--output", archive)
    return venv, archive


@pytest.fixture(scope="module")
def site(tmp_path_factory, installed):
    folder = tmp_path_factory.mktemp("yarn")
    venv, archive = packed_environment(folder, installed)
    lines = ["receipt,item,amount", *(",".join(map(str, row)) for row in sorted(SALES))]
    (folder / "sales.csv").write_text("\n".join(lines))
    file = folder / "project.yaml"
    file.write_text(f"name: shop\ntables: {{sales: {{source: {folder}/sales.csv}}}}\n")
    (folder / "spark-defaults.conf").write_text(SITE)
    java_home = java_program().resolve().parents[1]
    env = environment(HADOOP_CONF_DIR=folder, SPARK_CONF_DIR=folder, JAVA_HOME=java_home)
    for name in ("PYSPARK_PYTHON", "PYTHONPATH"):
        env.pop(name, None)

    def submit(mode, *arguments, status=0):
        own = SMALL | {"spark.yarn.dist.archives": "hdfs:///env.tar.gz#env"}
        if mode == "client":
            own["spark.pyspark.driver.python"] = venv / "bin/python"
        else:
            own |= {"spark.files": file, "spark.jars.packages": delta_package()}
        command = [SPARK_HOME / "bin/spark-submit", "--load-spark-defaults"]
        command += ["--properties-file", ROOT / f"conf/spark/yarn-{mode}.conf"]
        command += [f"--conf={key}={value}" for key, value in own.items()]
        return finished(*command, *arguments, status=status, env=env, cwd=folder)

    def mart(mode, *options, status=0):
        return submit(mode, ROOT / "jobs/mart.py", file.name, *options, status=status)

    with hdfs(folder) as store, yarn(folder, store.url, env) as logs:
        finished(*hadoop(folder, "fs.FsShell", "-put", archive, "/env.tar.gz"))
        yield SimpleNamespace(folder=folder, store=store, logs=logs, mart=mart)


def driver_output(logs):
    return max(logs.glob("*/*_000001/stdout")).read_text()


@pytest.mark.parametrize("mode", ["cluster", "client"])
def test_the_mart_is_loaded_into_hdfs(site, read_table, mode):
    site.mart(mode, f"--set=workspace={site.store.url}/{mode}")
    site.store.fetch(f"/{mode}", site.folder / mode)
    rows = read_table("mart/sales", site.folder / mode)
    assert {(row["receipt"], row["item"], float(row["amount"])) for row in rows} == SALES


def test_a_workspace_in_the_container_is_refused_with_a_status_that_airflow_can_read(site):
    assert "User application exited with status 2" in site.mart("cluster", status=1)
    assert "is in YARN's container" in driver_output(site.logs)
