"""Stores that another MLflow wrote, and Databricks as far as MLflow goes without a network."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from mlflow import MlflowClient
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base
from sqlalchemy import create_engine

from basketlift.errors import ProjectError, ServiceFailure
from basketlift.project.loading import load_project
from basketlift.workspace.databricks import experiment_path, registry_uri
from basketlift.workspace.tracking import champion_version, tracking

OLD_REVISION = "cbc13b556ace"
CHAMPION = """
INSERT INTO registered_models (name) VALUES ('shop');
INSERT INTO model_versions (name, version, current_stage) VALUES ('shop', 7, 'None');
INSERT INTO registered_model_aliases (name, alias, version) VALUES ('shop', 'champion', 7);
"""


def run_sql(database, statements):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(statements)


def contents(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


@pytest.fixture(scope="module")
def old_store(tmp_path_factory):
    database = tmp_path_factory.mktemp("old") / "mlflow.db"
    Base.metadata.create_all(create_engine(f"sqlite:///{database}"))
    command.upgrade(_get_alembic_config(f"sqlite:///{database}"), OLD_REVISION)
    run_sql(database, CHAMPION)
    return database


@pytest.fixture
def project(write_project):
    return load_project(write_project("name: shop\ntables: {sales: {source: sales.csv}}"))


@pytest.fixture
def database(old_store, tmp_path):
    (tmp_path / "workspace").mkdir()
    return shutil.copy(old_store, tmp_path / "workspace/mlflow.db")


def test_an_old_store_is_backed_up_and_migrated_once(project, database, old_store, capsys):
    for _ in range(2):
        with tracking(project) as (client, _):
            assert champion_version(client, "shop") == 7
    (backup,) = database.parent.glob("*.backup")
    assert contents(backup) == contents(old_store)
    assert capsys.readouterr().err.count(str(backup)) == 1


def test_a_migration_that_fails_changes_nothing(project, database):
    run_sql(database, "DROP TABLE trace_info")
    before = contents(database)
    with pytest.raises(ServiceFailure, match="is as it was"), tracking(project):
        pass
    assert contents(database) == before
    assert not list(database.parent.glob(".*.draft"))


def test_the_store_of_a_newer_mlflow_is_left_alone(project, database):
    run_sql(database, "UPDATE alembic_version SET version_num = 'to_come'")
    before = contents(database)
    with pytest.raises(ProjectError, match="newer MLflow"), tracking(project):
        pass
    assert contents(database) == before


@pytest.mark.parametrize("uri", ["databricks", "databricks://staging"])
def test_models_go_to_the_catalog_that_mlflow_would_choose(uri):
    assert registry_uri(uri, "retail.models.churn") == MlflowClient(uri)._registry_uri


def test_databricks_needs_a_name_of_three_parts(project):
    on_databricks = project.model_copy(update={"tracking": "databricks"})
    with pytest.raises(ProjectError, match=r"CATALOG\.SCHEMA\.MODEL"), tracking(on_databricks):
        pass


def test_the_experiment_may_be_named(monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Teams/retail/churn")
    assert experiment_path("databricks", "retail.models.churn") == "/Teams/retail/churn"
