"""Runs that are killed, or that meet another run."""

import os
import signal
import time

import pytest
import shop
from servers import BASKETLIFT, finished, running, wait_until

import basketlift
from basketlift.engine.storage import LocalStorage
from basketlift.errors import ProjectError
from basketlift.workspace import lock

PROJECT = shop.PROJECT + shop.QUESTION


def test_one_writer_at_a_time(tmp_path, write_project):
    with (
        lock.file_lock(str(tmp_path / "workspace")),
        pytest.raises(ProjectError, match="Another run"),
    ):
        basketlift.run(write_project(PROJECT))


def test_a_lease_bars_others_while_its_holder_lives_and_no_longer(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.05)
    storage, place = LocalStorage(), str(tmp_path)
    storage.write(f"{place}/leases/killed/first", b"")
    with (
        lock.lease(place, storage, 0),
        pytest.raises(ProjectError, match="Another run"),
        lock.lease(place, storage, 0),
    ):
        time.sleep(0)
    assert storage.find(place, "leases/*/*") == []


@pytest.mark.servers
def test_a_driver_killed_in_each_stage_leaves_whole_results(
    tmp_path, write_project, run_project, read_table
):
    """Each kill comes just after the stage's first write to Delta, before it could publish."""
    shop.sales(seed=1).to_csv(tmp_path / "sales.csv", index=False)
    before = run_project(PROJECT)
    shop.sales().to_csv(tmp_path / "sales.csv", index=False)
    workspace, file = tmp_path / "workspace", write_project(PROJECT)
    tables = {
        "mart": "mart/sales",
        "mine": "results/rules",
        "features": "results/examples",
        "train": "results/predictions",
        "score": "results/scoring_rows",
    }
    for stage, table in tables.items():
        with running([*BASKETLIFT, "run", file], tmp_path / "run.log") as process:
            commit = workspace / table / f"_delta_log/{1:020}.json"
            deadline = time.monotonic() + 300
            while not commit.exists():
                assert process.poll() is None and time.monotonic() < deadline  # noqa: PT018
                time.sleep(0.002)
            os.killpg(process.pid, signal.SIGKILL)
        if stage != "mart":
            assert len(list((workspace / "manifest" / stage).glob("*.json"))) == 1
        assert len(read_table(table)) > 0
    assert before["train"].facts["version"] == 1
    with running([*BASKETLIFT, "run", file], tmp_path / "run.log") as process:
        wait_until(lambda: "starting Spark" in (tmp_path / "run.log").read_text())
        assert "Another run is writing" in finished(*BASKETLIFT, "run", file, status=2)
        assert process.wait() == 0
    run_project(PROJECT, overrides={"workspace": str(tmp_path / "undisturbed")})
    for table, key in (
        ("results/rules", str),
        ("results/predictions", lambda row: (row["customer"], row["cutoff"])),
        ("results/scoring_rows", str),
    ):
        assert sorted(read_table(table), key=key) == sorted(
            read_table(table, tmp_path / "undisturbed"), key=key
        )
