import os
import shutil
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
# No client of S3 may look for a real account, or for a machine's metadata. Nothing is on port 1.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["AWS_ENDPOINT_URL"] = "http://127.0.0.1:1"
os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull
# Every core has a worker of pytest's already.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
# With AVX-512, NumPy's 32-bit logarithms end in another digit than the stored scores rest on.
# Its older releases have other names for it.
os.environ["NPY_DISABLE_CPU_FEATURES"] = (
    "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR"
)
# For every JVM that a test starts. On many tiny queries, the optimising compiler, a parallel
# collector and the verifying of Spark's classes never pay.
os.environ["JAVA_TOOL_OPTIONS"] = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m -XX:+NeverActAsServerClassMachine "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """Tests start Java in several ways, all of which obey the JAVA_HOME that this may set."""
    from basketlift.engine.java import require_java

    require_java()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """For parallel runs: long tests start first, and a module's fixture is built by one worker."""
    if not hasattr(config, "workerinput"):
        return
    for item in items:
        definitions = item._fixtureinfo.name2fixturedefs.values()
        if any(each[-1].scope == "module" for each in definitions):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
    items.sort(
        key=lambda item: (not item.get_closest_marker("early"), "spark" not in item.fixturenames)
    )


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two shuffle partitions, since one would hide faults of ordering. Obeys SPARK_REMOTE."""
    from basketlift.engine.deployment import session_for

    folder = tmp_path_factory.mktemp("spark")
    options = {
        "spark.master": "local[2]",
        "spark.driver.memory": "4g",
        "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -Xms1g",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "UTC",
        # For the tests' own pandas frames. It is the default from Spark 4.2.
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.sql.warehouse.dir": folder / "warehouse",
    }
    return session_for("tests", folder / "spark.log", options)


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


@pytest.fixture(scope="session")
def mlflow_database(tmp_path_factory):
    """Puts an empty MLflow database at a path. MLflow itself takes seconds to make each."""
    template = tmp_path_factory.mktemp("mlflow") / "mlflow.db"

    def copy_to(path):
        from mlflow import MlflowClient

        if not template.exists():
            MlflowClient(f"sqlite:///{template}").search_experiments()
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(template, path)

    return copy_to


@pytest.fixture
def run_project(spark, tmp_path, write_project, mlflow_database):
    """Runs a project written as YAML in `tmp_path`, and returns the stages' manifest entries."""
    import basketlift

    workspace, is_first = tmp_path / "workspace", True

    def run(text, *stages, **options):
        nonlocal is_first
        if is_first and "target:" in text and not workspace.exists():
            mlflow_database(workspace / "mlflow.db")
        is_first = False
        return basketlift.run(write_project(text), stages or None, **options)

    return run


@pytest.fixture
def read_table(tmp_path):
    """A workspace table as a list of dicts, read by delta-rs: an independent reader, and quick."""
    from deltalake import DeltaTable

    def read(name, workspace=tmp_path / "workspace"):
        return DeltaTable(str(workspace / name)).to_pyarrow_dataset().to_table().to_pylist()

    return read


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """An empty database, for tests marked `servers`. They fill it with `postgres.sql(...)`."""
    from servers import postgres_server

    with postgres_server(tmp_path_factory.mktemp("postgres") / "postgres.log") as server:
        yield server


@pytest.fixture(
    scope="module", params=["duckdb", pytest.param("postgres", marks=pytest.mark.servers), "spark"]
)
def sql_engine(request):
    """Each database that scoring queries are run in."""
    from sql_engines import opened

    with opened(request.param, request.getfixturevalue) as engine:
        yield engine


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """An S3 server with one bucket, for tests marked `servers`."""
    from object_store import s3_server

    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS's `weed` is not on the PATH")
    with s3_server(weed, tmp_path_factory.mktemp("s3")) as server:
        yield server
