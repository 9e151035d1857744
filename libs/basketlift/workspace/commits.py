"""Delta commits that cannot land on top of another run's.

Delta passes over a write whose transaction number is no higher than the last one. Each write is
numbered as the version that it means to be, so a run that wakes late changes nothing.
"""

from __future__ import annotations

import json
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from basketlift.engine.storage import Storage
from basketlift.errors import ServiceFailure

if TYPE_CHECKING:
    from pyspark.sql import DataFrameWriter


def commit_file(table: str, version: int) -> str:
    return f"{table}/_delta_log/{version:020}.json"


def versions_of(storage: Storage, table: str) -> list[int]:
    """Oldest first."""
    commits = storage.find(f"{table}/_delta_log", "[0-9]" * 20 + ".json")
    return [int(PurePosixPath(commit.location).stem) for commit in commits]


def actions_of(storage: Storage, table: str, version: int) -> list[dict[str, Any]]:
    return [json.loads(line) for line in storage.read(commit_file(table, version)).splitlines()]


def commit_info(actions: list[dict[str, Any]]) -> dict[str, Any]:
    return next((action["commitInfo"] for action in actions if "commitInfo" in action), {})


def save_as(
    storage: Storage, table: str, version: int, writer: DataFrameWriter, stamp: str
) -> None:
    """Fails unless the write has become exactly this version."""
    writer.options(txnAppId="basketlift", txnVersion=version, userMetadata=stamp).save(table)
    require_commit(storage, table, version, "userMetadata", stamp)


def require_commit(storage: Storage, table: str, version: int, key: str, value: str) -> None:
    is_there = storage.exists(commit_file(table, version))
    if not is_there or commit_info(actions_of(storage, table, version)).get(key) != value:
        raise ServiceFailure(
            f"Another writer changed {table} during this run.",
            "Run again. What was published is whole.",
        )
