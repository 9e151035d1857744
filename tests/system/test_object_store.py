"""A whole project whose extracts and workspace are on an S3 server."""

import json
import re
from types import SimpleNamespace

import pytest
import shop
from servers import ROOT, SPARK_HOME, environment, free_port, mlflow_server, running
from system import jobs
from system.tables import all_tables, in_order, rounded

from basketlift.engine.jars import jars_of, spark_jars

pytestmark = pytest.mark.deployments
FILES = ("Jänner.csv", "süd ost/März 1.csv", "süd ost/q 2/rest.csv")
STAGES = ("mart", "mine", "features", "train", "score", "score", "maintain")


def hadoop_aws():
    """Of the very release of Hadoop that Spark has."""
    (client,) = [jar.stem for jar in spark_jars() if jar.name.startswith("hadoop-client-api")]
    return jars_of(f"org.apache.hadoop:hadoop-aws:{client.rpartition('-')[2]}")


def job_list(file, workspace, *settings):
    common = [str(file), *(f"--set={each}" for each in (f"workspace={workspace}", *settings))]
    stream = [f"{ROOT}/jobs/stream.py", *common, f"{workspace}/results/scoring_rows", "--once"]
    return [*([f"{ROOT}/jobs/{stage}.py", *common] for stage in STAGES), stream]


@pytest.fixture(scope="module")
def runs(tmp_path_factory, s3, mlflow_database):
    """One driver runs the jobs on S3, and then on its disk."""
    folder, port = tmp_path_factory.mktemp("bucket"), free_port()
    extracts, workspace = (f"s3a://{s3.bucket}/{name}" for name in ("Verkäufe 24", "Büro Süd"))
    sales = shop.sales(customers=250)
    for at, name in enumerate(FILES):
        file = folder / "extracts" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        sales[at :: len(FILES)].to_csv(file, index=False)
        s3.storage.write(f"{extracts}/{name}", file.read_bytes())
    settings = s3.spark_settings | {"spark.hadoop.fs.s3a.secret.key": "${BUCKET_SECRET}"}
    project, log = folder / "project.yaml", folder / "driver.log"
    project.write_text(f"{shop.PROJECT}{shop.QUESTION}spark: {json.dumps(settings)}\n")
    for database in ("server.db", "local/mlflow.db"):
        mlflow_database(folder / database)
    remote = f"tables.sales.source={extracts}/**/*.csv", f"tracking=http://127.0.0.1:{port}"
    listed = job_list(project, workspace, *remote)
    listed += job_list(project, folder / "local", "tables.sales.source=extracts/**/*.csv")
    jars = ",".join(map(str, hadoop_aws()))
    submit = [SPARK_HOME / "bin/spark-submit", "--master", "local[2]", "--jars", jars]
    command = [*submit, "--driver-memory", "2g", jobs.__file__, json.dumps(listed)]
    env = environment(BUCKET_SECRET=s3.secret, TMPDIR=folder)
    with mlflow_server(folder, port), running(command, log, env=env, cwd=folder) as driver:
        driver.wait()
    s3.fetch(workspace, folder / "fetched")
    return SimpleNamespace(folder=folder, output=log.read_text(), sales=sales)


def test_every_job_succeeds(runs):
    statuses = re.findall(r"The job ended with status (\d+)", runs.output)
    assert statuses == ["0"] * 2 * (len(STAGES) + 1), runs.output[-6000:]


def test_every_table_is_as_on_a_disk(runs):
    expected, found = all_tables(runs.folder / "local"), all_tables(runs.folder / "fetched")
    assert set(found) == set(expected) >= {"results/scores", "results/stream_scores"}
    assert len(found["mart/sales"]) == len(runs.sales)
    assert {row["_file"] for row in found["mart/sales"]} == set(FILES)
    for name, rows in expected.items():
        assert in_order(rounded(found[name])) == in_order(rounded(rows)), name


def test_the_secret_is_in_no_log_report_or_store(runs, s3):
    files = [file for file in runs.folder.rglob("*") if file.is_file()]
    assert {"spark.log", "index.html", "server.db"} <= {file.name for file in files}
    assert [file for file in files if s3.secret.encode() in file.read_bytes()] == []
