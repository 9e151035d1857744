"""Real processes for tests, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pyspark
from typer.testing import CliRunner

from basketlift.cli import app

ROOT = Path(__file__).parents[1]
SPARK_HOME = Path(pyspark.__file__).parent
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "DO_NOT_TRACK": "true",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=600, interval=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(interval)
    return found


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def fetch(request):
    """The body of the answer, whatever proxy the environment names."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return answer.read()


def environment(**more):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    own = {
        "PATH": path,
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    return os.environ | QUIET | own | {name: str(value) for name, value in more.items()}


@contextmanager
def running(command, log, port=None, **options):
    """The process with all that it starts, until the block ends."""
    options.setdefault("env", environment())
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, command)), stdout=file, stderr=file, start_new_session=True, **options
        )
    try:
        if port:
            wait_until(lambda: listens(port) or process.poll() is not None)
            assert process.poll() is None, log.read_text()[-3000:]
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def finished(*command, status=0, **options):
    """What the command printed."""
    options.setdefault("env", environment())
    done = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
    assert done.returncode == status, done.stdout[-5000:]
    return done.stdout


BASKETLIFT = (sys.executable, "-m", "basketlift")


def basketlift_command(*arguments, status=0):
    """What the command printed. It runs in this process, and so in the tests' Spark session."""
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    assert "Traceback" not in result.output
    return result.output


@contextmanager
def mlflow_server(folder, port):
    """Its database is `server.db` in the folder."""
    store = ["--backend-store-uri", f"sqlite:///{folder}/server.db"]
    artifacts = ["--artifacts-destination", folder / "artifacts"]
    address = ["--host", "127.0.0.1", "--port", port, "--workers", 1]
    command = [sys.executable, "-m", "mlflow", "server", *address, *store, *artifacts]
    with running(command, folder / "mlflow.log", port) as process:
        yield process


@contextmanager
def connect_server(folder, *packages):
    """The address of a Spark Connect server with Delta, whose working directory is `folder`."""
    from basketlift.engine.jars import DELTA_EXTENSION, delta_jars, jars_of

    port, jars = free_port(), delta_jars() + [jar for each in packages for jar in jars_of(each)]
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.sql.extensions": DELTA_EXTENSION,
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    command = [
        *(SPARK_HOME / "bin/spark-submit", "--master", "local[2]"),
        *(f"--conf={key}={value}" for key, value in settings.items()),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
    ]
    with running(command, folder / "connect.log", port, cwd=folder):
        yield f"sc://127.0.0.1:{port}"


@contextmanager
def hdfs(folder):
    from basketlift.engine.jars import jars_of

    port = free_port()
    jars = [f"{SPARK_HOME}/jars/*", *jars_of("org.apache.hadoop:hadoop-client-minicluster:3.5.0")]
    settings = {
        "fs.defaultFS": f"hdfs://127.0.0.1:{port}",
        "hadoop.tmp.dir": folder / "hdfs",
        "dfs.namenode.http-address": "127.0.0.1:0",
        "dfs.datanode.hostname": "127.0.0.1",
        **{f"dfs.datanode.{name}address": "127.0.0.1:0" for name in ("", "ipc.", "http.")},
    }
    (folder / "core-site.xml").write_text("<configuration/>")  # Hadoop's shell insists on one.

    def hadoop(main, *more):
        java = ["java", "-Xmx300m", "-cp", os.pathsep.join(map(str, [folder, *jars]))]
        options = [f"-D{key}={value}" for key, value in settings.items()]
        return [*java, f"org.apache.hadoop.{main}", *options, *more]

    finished(*hadoop("hdfs.server.namenode.NameNode", "-format"))
    with (
        running(hadoop("hdfs.server.namenode.NameNode"), folder / "name.log", port),
        running(hadoop("hdfs.server.datanode.DataNode"), folder / "data.log"),
    ):
        yield SimpleNamespace(
            url=settings["fs.defaultFS"],
            fetch=lambda source, target: finished(*hadoop("fs.FsShell", "-get", source, target)),
        )


@dataclass
class Postgres:
    """A PostgreSQL server, whose log holds every statement."""

    programs: Path
    port: int
    log: Path
    user = "reader"
    password = "pl4nted-s3cret"

    @property
    def url(self):
        return f"jdbc:postgresql://127.0.0.1:{self.port}/postgres"

    def sql(self, statements):
        """The rows that they return, as CSV without a header."""
        address = f"postgresql://{self.user}@127.0.0.1:{self.port}/postgres"
        options = ["--quiet", "--csv", "--tuples-only", "--set", "ON_ERROR_STOP=1"]
        env = environment(PGPASSWORD=self.password)
        return finished(self.programs / "psql", *options, address, input=statements, env=env)


@contextmanager
def postgres_server(log):
    server = Postgres(max(Path("/usr/lib/postgresql").glob("*/bin")), free_port(), log)
    # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(server.password)
        if owner:
            shutil.chown(folder, "postgres")
        login = ["-U", server.user, "-A", "scram-sha-256", "--pwfile", "password"]
        finished(server.programs / "initdb", "-D", "data", "--no-sync", *login, cwd=folder, **owner)
        address = ["-h", "127.0.0.1", "-p", server.port, "-k", folder]
        settings = ["-c", "log_statement=all", "-c", "fsync=off"]
        command = [server.programs / "postgres", "-D", "data", *address, *settings]
        with running(command, log, server.port, cwd=folder, **owner) as process:
            wait_until(lambda: "ready to accept" in log.read_text())
            try:
                yield server
            finally:
                # Its children have process groups of their own, so it must end them itself.
                process.send_signal(signal.SIGINT)
                process.wait()
