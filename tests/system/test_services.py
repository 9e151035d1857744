"""PostgreSQL as a source, and MLflow as a server of runs and of a model."""

import json
import os
import signal
import sys
import urllib.request
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import psutil
import pytest
from servers import (
    BASKETLIFT,
    environment,
    finished,
    free_port,
    listens,
    mlflow_server,
    running,
    wait_until,
)

pytestmark = pytest.mark.servers
ORDERS = """
CREATE TABLE orders AS
SELECT n AS "OrderID", (n % 97 / 4.0)::numeric(8, 2) AS amount, n % 97 + n % 31 > 70 AS returned,
       timestamp '2024-07-01 12:00' AS placed
FROM generate_series(1, 1000) n
"""


def test_jdbc_is_read_in_partitions_and_its_password_reaches_nothing(
    tmp_path, postgres, write_project, read_table
):
    postgres.sql(ORDERS)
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
            command_lines.update(
                str(each.info["cmdline"]) for each in psutil.process_iter(["cmdline"])
            )
            return process.poll() is not None

        wait_until(has_ended, 400)
    assert process.returncode == 0, (tmp_path / "run.log").read_text()
    rows = {row["order_id"]: row for row in read_table("mart/orders")}
    assert sorted(rows) == list(range(1, 1001))
    assert (rows[5]["amount"], rows[5]["placed"]) == (
        Decimal("1.25"),
        datetime(2024, 7, 1, 10, tzinfo=UTC),
    )
    assert postgres.log.read_text().count("WHERE (basketlift_split") >= 4
    refusal = finished(
        *BASKETLIFT,
        "mart",
        file,
        status=3,
        env=environment(WAREHOUSE_LOGIN=postgres.password + "x"),
    )
    assert "password authentication failed" in refusal
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(
        postgres.password.encode() in content
        for content in [*written, refusal.encode(), str(command_lines).encode()]
    )


def test_a_tracking_server_that_stops_and_a_served_model(tmp_path, write_project, read_table):
    x = np.random.default_rng(0).normal(size=(600, 2))
    pd.DataFrame(
        {"id": range(600), "x": x[:, 0], "kind": ["a", "b"] * 300, "y": x.sum(1) > 0}
    ).to_csv(tmp_path / "rows.csv", index=False)
    port, serving = free_port(), free_port()
    file = write_project(f"""
        name: served
        tracking: http://127.0.0.1:{port}
        tables: {{rows: {{source: rows.csv, key: id}}}}
        target: {{table: rows, column: y}}
        models: [logistic, forest]
    """)
    with (
        mlflow_server(tmp_path, port) as server,
        running([*BASKETLIFT, "run", file], tmp_path / "run.log") as process,
    ):
        wait_until(lambda: "cross-validating" in (tmp_path / "run.log").read_text(), 300)
        os.killpg(server.pid, signal.SIGKILL)
        assert process.wait() != 0
    message = (tmp_path / "run.log").read_text()
    assert "MLflow" in message
    assert "Traceback" not in message
    assert not (tmp_path / "workspace/manifest/train").exists()
    wait_until(lambda: not listens(port))
    with mlflow_server(tmp_path, port):
        finished(*BASKETLIFT, "run", file)
        serve = [
            sys.executable,
            "-m",
            "mlflow",
            "models",
            "serve",
            "-m",
            "models:/served@champion",
            "--env-manager",
            "local",
            "-h",
            "127.0.0.1",
            "-p",
            serving,
        ]
        with running(
            serve,
            tmp_path / "serve.log",
            serving,
            env=environment(MLFLOW_TRACKING_URI=f"http://127.0.0.1:{port}"),
        ):
            expected = read_table("results/predictions")[0]
            (row,) = [row for row in read_table("results/examples") if row["id"] == expected["id"]]
            body = json.dumps(
                {"dataframe_records": [{"kind": row["kind"], "x": row["x"]}]}
            ).encode()
            request = urllib.request.Request(
                f"http://127.0.0.1:{serving}/invocations",
                body,
                {"Content-Type": "application/json"},
            )
            answer = json.load(
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
            )
    assert answer["predictions"][0]["score"] == pytest.approx(expected["score"])
