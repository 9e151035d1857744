"""The migration of a format-1 workspace, into which several projects may have published."""

import json
from typing import Any

from basketlift.engine.storage import Storage
from basketlift.workspace.manifest import read_stored

_CURRENT, _SET_ASIDE = "manifest", "manifest-of-other-projects"


def projects_in(
    workspace: str, storage: Storage, *, set_aside: bool = False
) -> dict[str, dict[str, str]]:
    """The names in the manifest, each with the origins of the tables that it last loaded."""
    projects: dict[str, dict[str, str]] = {}
    for entry in _entries(workspace, storage, _SET_ASIDE if set_aside else _CURRENT).values():
        projects.setdefault(entry["project"], {})
        if entry["stage"] == "mart":
            tables = entry["facts"]["tables"]
            projects[entry["project"]] = {name: table["origin"] for name, table in tables.items()}
    return projects


def keep_only(workspace: str, storage: Storage, project: str) -> None:
    """Leaves one project's entries in the manifest, and sets the others' aside for them to take."""
    current, aside = (_entries(workspace, storage, folder) for folder in (_CURRENT, _SET_ASIDE))
    own = {name: e for name, e in (*aside.items(), *current.items()) if e["project"] == project}
    others = {name: entry for name, entry in current.items() if entry["project"] != project}
    for name, entry in others.items():
        if entry["format"] == 1:
            storage.write(f"{workspace}/{_SET_ASIDE}/{name}", json.dumps(entry).encode())
    loaded = {t for e in own.values() if e["stage"] == "mart" for t in e["facts"]["tables"]}
    for name, entry in own.items():
        if entry["stage"] == "mart":
            _disown_retired(entry, loaded)
        storage.write(f"{workspace}/{_CURRENT}/{name}", json.dumps(entry).encode())
    for page in storage.find(f"{workspace}/reports", "*.html"):
        storage.delete(page.location)
    for name in others.keys() - own.keys():
        storage.delete(f"{workspace}/{_CURRENT}/{name}")
    forget(workspace, storage, project)


def forget(workspace: str, storage: Storage, project: str) -> None:
    """Deletes the entries that were set aside for a project, which now has them."""
    for name, entry in _entries(workspace, storage, _SET_ASIDE).items():
        if entry["project"] == project:
            storage.delete(f"{workspace}/{_SET_ASIDE}/{name}")


def _disown_retired(entry: dict[str, Any], loaded: set[str]) -> None:
    """A mart went on publishing the other projects' tables, as if it had retired them."""
    for table in entry["facts"]["retired"].keys() - loaded:
        del entry["facts"]["retired"][table]
        for name in (f"mart/{table}", f"rejects/{table}"):
            entry["tables"].pop(name, None)


def _entries(workspace: str, storage: Storage, folder: str) -> dict[str, dict[str, Any]]:
    """By `STAGE/NUMBER.json`, oldest first."""
    files = [found.location for found in storage.find(f"{workspace}/{folder}", "*/*.json")]
    return {"/".join(file.split("/")[-2:]): read_stored(storage, file) for file in files}
