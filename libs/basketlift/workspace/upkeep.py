"""Keeping a workspace small, and copying it whole."""

import shutil
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path
from urllib.parse import unquote

from basketlift.engine.storage import is_local
from basketlift.errors import ProjectError
from basketlift.workspace.commits import actions_of, versions_of
from basketlift.workspace.lock import file_lock
from basketlift.workspace.manifest import Entry, Manifest
from basketlift.workspace.tables import Workspace


def entries_needed(manifest: Manifest, since: date | None) -> list[Entry]:
    """Each stage's latest, every model's with its examples, and recent ones."""
    models = manifest.history("train")
    learned_from = {at.stamp for entry in models for at in entry.read.values()}
    return [
        entry
        for stage, latest in manifest.latest.items()
        for entry in manifest.history(stage)
        if entry == latest
        or stage == "train"
        or (stage == "features" and any(at.stamp in learned_from for at in entry.tables.values()))
        or since is None
        or entry.finished.date() > since
    ]


def files_by_version(
    workspace: Workspace, name: str, versions: Iterable[int]
) -> dict[int, set[str]]:
    """The data files of these versions and the newest, from the log, which is kept whole."""
    logged = versions_of(workspace.storage, workspace.path(name))
    live: set[str] = set()
    wanted, found = {*versions, logged[-1]}, {}
    for version in logged:
        actions = actions_of(workspace.storage, workspace.path(name), version)
        live -= {unquote(action["remove"]["path"]) for action in actions if "remove" in action}
        live |= {unquote(action["add"]["path"]) for action in actions if "add" in action}
        if version in wanted:
            found[version] = set(live)
    return found


def vacuum(workspace: Workspace, name: str, versions: Iterable[int]) -> int:
    """Deletes the data of all other versions and returns its size. Delta's VACUUM goes by age."""
    needed = set().union(*files_by_version(workspace, name, versions).values())
    files = workspace.storage.find(workspace.path(name), "*.parquet")
    unused = [file for file in files if file.location.rpartition("/")[2] not in needed]
    for file in unused:
        workspace.storage.delete(file.location)
    return sum(file.size for file in unused)


def copy_workspace(
    source: str, target: str, finish: Callable[[str], None] = lambda copy: None
) -> None:
    """A backup or its restoration. It appears whole or not at all, and overwrites nothing."""
    if not (is_local(source) and is_local(target)):
        raise ProjectError(
            "Only a local workspace can be copied here.",
            "Use the store's own copy command while no run is under way.",
        )
    origin, copy = Path(source).resolve(), Path(target).resolve()
    if not (origin / "manifest").is_dir():
        raise ProjectError(f"{source} is no workspace.", "Check the path.")
    if copy.is_relative_to(origin) or (copy.exists() and any(copy.iterdir())):
        raise ProjectError(
            f"{target} is not empty, or lies inside {source}.",
            "Move it away first, or name a new folder.",
        )
    unfinished = copy.with_name(f"{copy.name}.unfinished-copy")
    shutil.rmtree(unfinished, ignore_errors=True)
    with file_lock(str(origin)):
        shutil.copytree(origin, unfinished)
    finish(str(unfinished))
    unfinished.replace(copy)
