"""The lock of a remote workspace, and writers that wake after they have lost it."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import shop
from mlflow.exceptions import MlflowException

import basketlift
from basketlift.engine import connect
from basketlift.engine.arrow_storage import ArrowStorage
from basketlift.errors import LeaseLost, ProjectError, ServiceFailure
from basketlift.project.loading import load_project
from basketlift.stages.context import Context
from basketlift.stages.recovery import mend_takeover
from basketlift.training import runs
from basketlift.workspace import lock, registry
from basketlift.workspace.tables import Workspace
from basketlift.workspace.tracking import champion_version, tracking


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.05)


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.servers)])
def store(request, tmp_path, monkeypatch):
    if request.param == "disk":
        return f"file://{tmp_path}", ArrowStorage()
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.2)
    server = request.getfixturevalue("s3")
    return f"s3a://{server.bucket}/{uuid.uuid4().hex}", server.storage


def paused(place, storage):
    """A lease that is no longer renewed."""
    held = lock.Lease(place, storage)
    held.acquire(0)
    return held


@contextmanager
def waking_after(held, takeover):
    """The holder's next look at its lease succeeds, and the takeover comes straight after it."""

    def require():
        del held.require
        held.require()
        takeover()

    held.require = require
    yield
    assert "require" not in vars(held)


def test_a_lease_bars_others_while_its_holder_lives_and_no_longer(store):
    place, storage = store
    paused(place, storage)
    with lock.lease(place, storage, 0) as second:
        assert second.follows_a_takeover()
        with pytest.raises(ProjectError, match="Another run"):
            paused(place, storage)
    assert storage.find(place, "leases/*/*") == []


def test_a_renewal_that_fails_is_tried_again(tmp_path):
    class Flaky(ArrowStorage):
        failures = 0

        def write(self, location, content):
            if self.failures:
                self.failures -= 1
                raise OSError("away")
            super().write(location, content)

    place, storage = f"file://{tmp_path}", Flaky()
    with lock.lease(place, storage, 0) as held:
        storage.failures = 2
        with pytest.raises(ProjectError, match="Another run"):
            paused(place, ArrowStorage())
        assert held.is_held()
        assert not storage.failures


def test_runs_that_wait_behind_a_dead_one_all_get_a_turn_alone(store):
    place, storage = store
    paused(place, storage)
    inside = []

    def take_a_turn(number):
        with lock.lease(place, storage, 1):
            inside.append(number)
            time.sleep(0.1)
            company = list(inside)
            inside.remove(number)
        return company

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(take_a_turn, range(3))) == [[0], [1], [2]]


def test_a_writer_that_pauses_just_before_publishing_replaces_no_file(store):
    place, storage = store
    first, page = paused(place, storage), f"{place}/reports/index.html"

    def take_over():
        with lock.lease(place, storage, 0) as second:
            second.write(page, b"second")

    with waking_after(first, take_over), pytest.raises(OSError):  # noqa: PT011
        first.write(page, b"first")
    with pytest.raises(LeaseLost):
        first.write(page, b"first")
    with pytest.raises(LeaseLost):
        first.delete(page)
    assert storage.read(page) == b"second"


@pytest.mark.parametrize("act", ["write", "roll_back"])
def test_a_writer_that_pauses_just_before_a_commit_changes_no_table(
    spark, tmp_path, read_table, act
):
    place, storage = f"file://{tmp_path}", ArrowStorage()
    held = paused(place, storage)
    first = Workspace(place, held, lambda: spark)
    if act == "roll_back":
        first.write("mart/t", spark.range(1, 2))

    def take_over():
        with lock.lease(place, storage, 0) as second:
            Workspace(place, second, lambda: spark).write("mart/t", spark.range(2, 3))

    with waking_after(held, take_over), pytest.raises(ServiceFailure):
        first.roll_back() if act == "roll_back" else first.write("mart/t", spark.range(1))
    assert read_table("mart/t", tmp_path) == [{"id": 2}]


def test_a_writer_that_pauses_just_before_promoting_leaves_the_champion(
    tmp_path, write_project, mlflow_database
):
    mlflow_database(tmp_path / "mlflow.db")
    place, storage = f"file://{tmp_path}/workspace", ArrowStorage()
    settings = f"workspace: {place}\ntracking: sqlite:///{tmp_path}/mlflow.db\n"
    project = load_project(write_project(shop.PROJECT + shop.QUESTION + settings))
    paused(place, storage)
    with tracking(project) as (client, experiment), runs.run(client, experiment, "first") as run:
        client.create_registered_model("shop")
        client.create_model_version("shop", "runs:/earlier")
        registry.set_champion(client, "shop", 1)
        client.create_model_version("shop", f"runs:/{run}", run)
        with Context(project) as second, lock.lease(place, storage, 0) as second.lease:
            mend_takeover(second)
            assert not second.lease.follows_a_takeover()
        with pytest.raises(MlflowException, match="not found"):
            registry.set_champion(client, "shop", 2)
        assert champion_version(client, "shop") == 1


def test_a_run_asks_for_no_session_until_it_has_the_lease(
    spark, tmp_path, write_project, monkeypatch
):
    if connect.is_connect(spark):
        pytest.skip("a Connect session has no executors of its own")
    monkeypatch.setattr(Context, "spark", property(lambda _: pytest.fail("Spark was started")))
    place = f"file://{tmp_path}/workspace"
    with lock.lease(place, ArrowStorage(), 0), pytest.raises(ProjectError, match="Another run"):
        basketlift.run(write_project(f"{shop.PROJECT}workspace: {place}"))
