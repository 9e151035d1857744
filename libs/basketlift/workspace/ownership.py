"""A workspace belongs to one project, which its `owner.json` names."""

import os
import re
from pathlib import Path, PurePath

from pydantic import BaseModel

from basketlift.engine.storage import LocalStorage, Storage, is_local
from basketlift.errors import ProjectError
from basketlift.project.model import Project
from basketlift.project.references import origin_of
from basketlift.workspace import sharing
from basketlift.workspace.lock import file_lock
from basketlift.workspace.manifest import FORMAT, read_stored
from basketlift.workspace.upkeep import copy_workspace

_OWNER = "owner.json"
_LOCAL = LocalStorage()


class Owner(BaseModel, frozen=True):
    """A project's file, name and tables. Users change each of them, but seldom all at once."""

    format: int = FORMAT
    file: str = ""
    """The way to it from the workspace, which survives a move. Format 1 did not keep it."""
    name: str
    tables: dict[str, str]
    """Each table's origin."""

    @classmethod
    def of(cls, project: Project, workspace: str) -> "Owner":
        file = str(project.file or "")
        return cls(
            file=os.path.relpath(file, workspace) if file and is_local(workspace) else file,
            name=project.name,
            tables={name: origin_of(table) for name, table in project.tables.items()},
        )


def opened(project: Project, *, claim: bool = False) -> Project:
    """The project with its own workspace. One that is still free is taken only with `claim`."""
    project = _located(project)
    if not is_local(project.workspace):
        return project  # It is checked once Spark is there to reach it.
    if project.file and project.has_default_workspace:
        return _settled(project, str(project.file.with_name("workspace")), claim)
    require_own(project, _LOCAL, claim=False)
    return project


def _settled(project: Project, first: str, claim: bool) -> Project:
    """A workspace that looked free may be another's by now, so it is sought again under a lock."""
    is_own = _match(project, project.workspace, _owners(project.workspace, _LOCAL)) is not None
    is_claimed = Path(project.workspace, _OWNER).exists()
    if is_own and is_claimed:
        return project
    if claim or is_claimed or sharing.projects_in(first, _LOCAL, set_aside=True):
        with file_lock(first, minutes=30, name=".claim"):
            project = _located(project)
            if project.workspace != first and _was_set_aside(project, first):
                restore(project, first)
                sharing.forget(first, _LOCAL, project.name)
            require_own(project, _LOCAL, claim=claim)
    elif is_own:
        require_own(project, _LOCAL, claim=False)
    return project


def require_own(project: Project, storage: Storage, *, claim: bool) -> None:
    """Refuses another project's workspace. Of one that was shared, this project keeps its part."""
    workspace = project.workspace
    owners, own = _owners(workspace, storage), Owner.of(project, workspace)
    match = _match(project, workspace, owners)
    if owners and match is None:
        owner = owners[0]
        file = f" ({PurePath(owner.file).name})" if owner.file else ""
        raise ProjectError(
            f"The workspace {workspace} belongs to the project {owner.name}{file}.",
            "Give this project a `workspace` of its own.",
        )
    if match and len(owners) > 1:
        sharing.keep_only(workspace, storage, match.name)
    if (claim or len(owners) > 1) and owners != [own]:
        storage.write(f"{workspace}/{_OWNER}", own.model_dump_json(indent=1).encode())
        if project.has_default_workspace:
            storage.write(f"{workspace}/.gitignore", b"*\n")


def restore(project: Project, backup: str) -> None:
    """Fills the project's empty workspace from its backup, or with its part of a shared one."""
    owners = _owners(backup, _LOCAL)
    was_set_aside = project.name in sharing.projects_in(backup, _LOCAL, set_aside=True)
    if owners and not was_set_aside and _match(project, project.workspace, owners) is None:
        raise ProjectError(
            f"{backup} belongs to the project {owners[0].name}.", "Restore it with that one's file."
        )

    def take_own_part(copy: str) -> None:
        if was_set_aside:
            sharing.keep_only(copy, _LOCAL, project.name)
            Path(copy, _OWNER).unlink(missing_ok=True)

    copy_workspace(backup, project.workspace, take_own_part)


def _located(project: Project) -> Project:
    """By default a folder's first project has `workspace`, and the others `workspaces/FILE`."""
    if not (project.file and project.has_default_workspace):
        return project
    first, others = project.file.with_name("workspace"), project.file.with_name("workspaces")
    folders = map(str, [first, *sorted(others.glob("*"))])
    owners = {folder: _owners(folder, _LOCAL) for folder in folders}
    own = {f: owner for f in owners if (owner := _match(project, f, owners[f]))}
    by_file = [f for f, owner in own.items() if owner.file == Owner.of(project, f).file]
    stem = others / project.file.stem
    choices = [str(first), str(stem), *(f"{stem}-{n + 2}" for n in range(len(owners)))]
    free = next(folder for folder in choices if not owners.get(folder))
    return project.model_copy(update={"workspace": [*by_file, *own, free][0]})


def _was_set_aside(project: Project, shared: str) -> bool:
    is_empty = not Path(project.workspace, "manifest").exists()
    return is_empty and project.name in sharing.projects_in(shared, _LOCAL, set_aside=True)


def _owners(workspace: str, storage: Storage) -> list[Owner]:
    """None if it is free. Format 1 has only its entries to go by, which may name several."""
    if storage.exists(file := f"{workspace}/{_OWNER}"):
        return [Owner.model_validate(read_stored(storage, file))]
    projects = sharing.projects_in(workspace, storage)
    return [Owner(name=name, tables=tables) for name, tables in projects.items()]


def _match(project: Project, workspace: str, owners: list[Owner]) -> Owner | None:
    if len(owners) > 1:
        owners = [owner for owner in owners if owner.name == project.name]
    return next((owner for owner in owners if _is_same(project, workspace, owner)), None)


def _is_same(project: Project, workspace: str, owner: Owner) -> bool:
    own = Owner.of(project, workspace)
    same_name, same_tables = own.name == owner.name, own.tables == owner.tables
    shares_a_table = not own.tables.keys().isdisjoint(owner.tables)
    if project.file is None:
        return same_name
    if own.file == owner.file:
        return same_name or same_tables or not _has_neighbour(project.file, owner.name)
    if not owner.file:
        is_alone = not _has_neighbour(project.file, owner.name)
        was_renamed = same_tables and is_alone and project.has_default_workspace
        return (same_name and (same_tables or is_alone)) or was_renamed
    own_file, owners_file = PurePath(own.file), PurePath(owner.file)
    if own_file.name != owners_file.name and project.file.with_name(owners_file.name).exists():
        return False
    if own_file.parent == owners_file.parent:  # The file was renamed.
        return same_name or (same_tables and not _has_neighbour(project.file, owner.name))
    return same_name and shares_a_table  # It was moved or deployed, or its backup was.


def _has_neighbour(file: Path, name: str) -> bool:
    """Whether another project file in the folder has this name."""
    line = re.compile(rf"""^\W?name:\s*["']?{re.escape(name)}["']?\s*(#.*)?$""", re.MULTILINE)
    others = [other for other in file.parent.glob("*.y*ml") if other != file and other.is_file()]
    return any(line.search(other.read_text("utf-8", "replace")) for other in others)
