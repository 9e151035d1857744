"""The MLflow database that a workspace keeps for itself."""

import sqlite3
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock

from basketlift.errors import ProjectError, ServiceFailure

_ARTIFACT_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def make_ready(database: Path) -> None:
    """Creates it, or brings it up to the MLflow that is installed."""
    if not (database.exists() and database.stat().st_size):
        _create(database)
    elif _is_behind(database):
        with FileLock(database.with_name(".mlflow-upgrade.lock")):
            if _is_behind(database):
                _upgrade(database)


def _create(database: Path) -> None:
    """It appears whole: MLflow can neither finish a half-made database, nor make one twice."""
    from mlflow import MlflowClient

    with _draft_of(database) as draft:
        MlflowClient(f"sqlite:///{draft}").search_experiments()
        database.with_name(f"{database.name}-journal").unlink(missing_ok=True)
        draft.replace(database)


def _is_behind(database: Path) -> bool:
    revision = _revision_of(database)
    if revision is None:
        return False
    if revision not in _revisions():
        raise ProjectError(
            f"{database} was written by a newer MLflow than this one.",
            f"Upgrade MLflow, or go back to a {database.name}.*.backup, which lacks later runs.",
        )
    return revision != _revisions()[0]


def _revision_of(database: Path) -> str | None:
    """None for a damaged file, of which MLflow will say more."""
    try:
        with closing(sqlite3.connect(database)) as connection:
            found = connection.execute("SELECT version_num FROM alembic_version").fetchone()
    except sqlite3.DatabaseError:
        return None
    return found[0] if found else None


@cache
def _revisions() -> list[str]:
    """Of the installed MLflow's schema, newest first."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    return [each.revision for each in ScriptDirectory(db_migrations.__path__[0]).walk_revisions()]


def _upgrade(database: Path) -> None:
    """MLflow's migrations can fail halfway, so they work on a copy."""
    from mlflow import db

    backup = database.with_name(f"{database.name}.{_revision_of(database)}.backup")
    with _draft_of(database) as draft:
        _copy(database, draft)
        draft.replace(backup)
        _copy(backup, draft)
        try:
            db.upgrade.callback(f"sqlite:///{draft}")
        except Exception as error:
            first_line = str(error).partition("\n")[0]
            raise ServiceFailure(
                f"{database} could not be migrated, and is as it was: {first_line[:300]}",
                "Go back to the MLflow that wrote it.",
            ) from error
        _copy(draft, database)
    print(f"MLflow's database was migrated. The old one is kept as {backup}.", file=sys.stderr)


def _copy(source: Path, target: Path) -> None:
    """In one transaction, and so whole, even while another process has either file open."""
    target.touch(source.stat().st_mode)
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


@contextmanager
def _draft_of(database: Path) -> Iterator[Path]:
    draft = database.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def follow_move(database: str, old: str, new: str) -> None:
    """MLflow stores absolute locations and has no call to change them, yet workspaces get moved."""
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, columns in _ARTIFACT_COLUMNS.items():
            for column in columns:
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new)
                )
