import os
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from servers import postgres_server

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two shuffle partitions, since one would hide faults of ordering."""
    from basketlift.engine.session import start_spark

    folder = tmp_path_factory.mktemp("spark")
    options = {
        "spark.master": "local[2]",
        "spark.driver.memory": "4g",
        # Tests run many tiny queries, for which the optimising compiler never pays.
        "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 "
        "-XX:ReservedCodeCacheSize=256m",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": folder / "warehouse",
    }
    return start_spark("tests", folder / "spark.log", options)


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("BASKETLIFT_REFERENCE_DATA")
    if not folder:
        pytest.skip("BASKETLIFT_REFERENCE_DATA does not name the folder of public data sets")
    return Path(folder).absolute()


@pytest.fixture
def write_project(tmp_path):
    def write(text):
        file = tmp_path / "project.yaml"
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    return write


@pytest.fixture
def run_project(spark, write_project):
    """Runs a project written as YAML in `tmp_path`, and returns the stages' manifest entries."""
    import basketlift

    return lambda text, *stages, **options: basketlift.run(
        write_project(text), stages or None, **options
    )


@pytest.fixture
def read_table(tmp_path):
    """A workspace table as a list of dicts, read by delta-rs: an independent reader, and quick."""
    from deltalake import DeltaTable

    def read(name, workspace=tmp_path / "workspace"):
        return DeltaTable(str(workspace / name)).to_pyarrow_dataset().to_table().to_pylist()

    return read


@pytest.fixture(scope="session")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """An empty database, for tests marked `servers`. They fill it with `postgres.sql(...)`."""
    with postgres_server(tmp_path_factory.mktemp("postgres") / "postgres.log") as server:
        yield server
