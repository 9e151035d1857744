"""PostgreSQL as a source, and MLflow as a server of runs and of a model."""

import json
import os
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from urllib.request import Request

import numpy as np
import pandas as pd
import psutil
import pytest
from servers import (
    BASKETLIFT,
    basketlift_command,
    environment,
    fetch,
    finished,
    free_port,
    listens,
    mlflow_server,
    running,
    wait_until,
)

import basketlift

pytestmark = pytest.mark.servers
ORDERS = """
CREATE TABLE orders AS
SELECT n AS "OrderID", (n % 97 / 4.0)::numeric(8, 2) AS amount,
       n % 97 + n * 7919 % 101 > 100 AS returned, timestamp '2024-07-01 12:00' AS placed
FROM generate_series(1, 1000) n
"""


def test_jdbc_is_read_in_partitions_and_its_password_reaches_nothing(
    tmp_path, postgres, write_project, read_table, mlflow_database
):
    postgres.sql(ORDERS)
    mlflow_database(tmp_path / "workspace/mlflow.db")
    file = write_project(f"""
        name: orders
        timezone: Europe/Berlin
        tables:
          orders:
            source: {postgres.url}
            jdbc: {{user: reader, password: "${{WAREHOUSE_LOGIN}}"}}
            key: order_id
        target: {{table: orders, column: returned}}
        models: [logistic]
    """)
    command_lines = set()
    with running(
        [*BASKETLIFT, "run", file],
        tmp_path / "run.log",
        env=environment(WAREHOUSE_LOGIN=postgres.password),
    ) as process:

        def has_ended():
            with suppress(psutil.Error):
                run = psutil.Process(process.pid)
                for each in (run, *run.children(recursive=True)):
                    command_lines.add(" ".join(each.cmdline()))
            return process.poll() is not None

        wait_until(has_ended)
    assert process.returncode == 0, (tmp_path / "run.log").read_text()
    rows = {row["order_id"]: row for row in read_table("mart/orders")}
    assert sorted(rows) == list(range(1, 1001))
    assert (rows[5]["amount"], rows[5]["placed"]) == (
        Decimal("1.25"),
        datetime(2024, 7, 1, 10, tzinfo=UTC),
    )
    assert postgres.log.read_text().count("basketlift_split >=") >= 3
    refusal = finished(
        *BASKETLIFT,
        "mart",
        file,
        status=3,
        env=environment(WAREHOUSE_LOGIN=postgres.password + "x"),
    )
    assert "password authentication failed" in refusal
    assert any("SparkSubmit" in line for line in command_lines)
    written = [path.read_bytes() for path in (postgres.log, *tmp_path.rglob("*")) if path.is_file()]
    assert not any(
        postgres.password.encode() in content
        for content in [*written, refusal.encode(), str(command_lines).encode()]
    )


def served_score(folder, tracking, model, row):
    port = free_port()
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "-m", model]
    options = ["--env-manager", "local", "-h", "127.0.0.1", "-p", port]
    body, kind = json.dumps({"dataframe_records": [row]}), {"Content-Type": "application/json"}
    env = environment(MLFLOW_TRACKING_URI=tracking)
    with running([*serve, *options], folder / "serve.log", port, env=env):
        answer = fetch(Request(f"http://127.0.0.1:{port}/invocations", body.encode(), kind))
    return json.loads(answer)["predictions"][0]["score"]


@pytest.mark.usefixtures("spark")
def test_a_tracking_server_that_stops_and_a_served_model(
    tmp_path, write_project, read_table, mlflow_database
):
    random = np.random.default_rng(0)
    x, kind = random.normal(size=900).round(3), ["a", "b"] * 450
    rows = pd.DataFrame({"x": x, "kind": kind, "y": x + random.normal(size=900) > 0})
    rows["y"] = rows["y"].where(rows.index >= 50)
    rows.to_csv(tmp_path / "rows.csv", index_label="id")
    port, log = free_port(), tmp_path / "train.log"
    tracking = f"http://127.0.0.1:{port}"
    file = write_project(f"""
        name: served
        tracking: {tracking}
        tables: {{rows: {{source: rows.csv, key: id}}}}
        target: {{table: rows, column: y}}
        models: [logistic, forest]
    """)
    mlflow_database(tmp_path / "server.db")
    basketlift.run(file, ["mart", "features"])
    with (
        mlflow_server(tmp_path, port) as server,
        running([*BASKETLIFT, "run", file], log) as process,
    ):
        wait_until(lambda: "cross-validating" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        os.killpg(server.pid, signal.SIGKILL)
        assert process.wait() == 1
    assert "MLflow" in log.read_text()
    assert "Traceback" not in log.read_text()
    assert not (tmp_path / "workspace/manifest/train").exists()
    wait_until(lambda: not listens(port))
    with mlflow_server(tmp_path, port):
        basketlift_command("run", file)
        listed = read_table("results/scores")[0]
        row = {"kind": kind[listed["id"]], "x": x[listed["id"]]}
        served = served_score(tmp_path, tracking, "models:/served@champion", row)
    assert served == pytest.approx(listed["score"])
