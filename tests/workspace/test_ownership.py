"""Which project gets which workspace. Entries are published by hand, so no Spark is needed."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from basketlift.engine.storage import LocalStorage
from basketlift.errors import ProjectError
from basketlift.project.loading import load_project
from basketlift.stages.context import Context
from basketlift.workspace import ownership
from basketlift.workspace.manifest import Entry, Manifest, TableVersion
from basketlift.workspace.ownership import opened, restore
from basketlift.workspace.upkeep import copy_workspace


def write(file, name, table="sales", more=""):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"name: {name}\ntables: {{{table}: {{source: {table}.csv}}}}\n{more}")
    return file


def publish(workspace, name, table, retired=(), number=1):
    """A mart entry, by default as format 1 wrote it."""
    tables = {f"mart/{each}": TableVersion(version=0, stamp=name) for each in (table, *retired)}
    facts = {"tables": {table: {"origin": f"{table}.csv"}}, "retired": {t: {} for t in retired}}
    empty = {"read": {}, "summary": [], "warnings": [], "alarms": []}
    about = {"finished": datetime.now(UTC), "seconds": 0, "fingerprint": None, "as_of": None}
    Manifest(str(workspace), LocalStorage()).publish(
        Entry(
            format=number, project=name, stage="mart", tables=tables, facts=facts, **empty, **about
        )
    )


def run(file):
    """Takes a workspace as a run does, and returns its place below the file's folder."""
    project = opened(load_project(file), claim=True)
    with Context(project) as context:
        context.stages = ["mart"]
        location = context.workspace.location
    if not Path(location, "manifest").exists():
        publish(location, project.name, next(iter(project.tables)), number=2)
    return location.removeprefix(f"{file.parent}/")


def seen(file):
    """The tables that a command of this project can read, with the project that wrote each."""
    with Context(opened(load_project(file))) as context:
        return {name: at.stamp for name, at in context.workspace.manifest.published().items()}


@pytest.mark.parametrize("name", ["b", "a"])
def test_two_files_in_one_folder_never_meet(tmp_path, name):
    a, b = write(tmp_path / "a.yaml", "a"), write(tmp_path / "b.yaml", name)
    assert run(a) == "workspace"
    assert seen(b) == {}
    assert [run(b), run(a), run(b)] == ["workspaces/b", "workspace", "workspaces/b"]
    shutil.rmtree(tmp_path / "workspace")
    assert run(b) == "workspaces/b"


def test_projects_that_start_together_get_a_workspace_each(tmp_path):
    files = [write(tmp_path / f"p{number}.yaml", f"p{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(run, files))) == 4


@pytest.mark.parametrize(("command", "expected"), [(run, "workspaces/b"), (seen, {})])
def test_a_rival_may_take_the_workspace_that_just_looked_free(
    tmp_path, monkeypatch, command, expected
):
    a, b = write(tmp_path / "a.yaml", "a"), write(tmp_path / "b.yaml", "b")
    look = ownership._located

    def overtaken(project):
        monkeypatch.undo()
        found = look(project)
        assert run(a) == "workspace"
        return found

    monkeypatch.setattr(ownership, "_located", overtaken)
    assert command(b) == expected


def test_a_workspace_follows_renames_and_moves(tmp_path):
    home = tmp_path / "home"
    assert [run(write(home / f"{name}.yaml", name)) for name in "ab"] == [
        "workspace",
        "workspaces/b",
    ]
    assert run(write(home / "a.yaml", "renamed", "orders")) == "workspace"
    assert run((home / "b.yaml").rename(home / "c.yaml")) == "workspaces/b"
    (home / "c.yaml").unlink()
    assert run(write(home / "d.yaml", "d")) == "workspaces/b"
    moved = home.rename(tmp_path / "moved")
    assert [run(moved / "d.yaml"), run(moved / "a.yaml")] == ["workspaces/b", "workspace"]


def test_a_new_project_does_not_inherit_from_a_deleted_one(tmp_path):
    run(write(tmp_path / "a.yaml", "a"))
    (tmp_path / "a.yaml").unlink()
    assert run(write(tmp_path / "b.yaml", "b", "orders")) == "workspaces/b"


@pytest.mark.parametrize(
    ("file", "name"), [("one/b.yaml", "b"), ("one/b.yaml", "a"), ("two/a.yaml", "b")]
)
def test_a_named_workspace_of_another_project_is_refused(tmp_path, file, name):
    shared = "workspace: ../shared"
    run(write(tmp_path / "one/a.yaml", "a", more=shared))
    with pytest.raises(ProjectError, match=r"belongs to the project a \(a.yaml\)"):
        seen(write(tmp_path / file, name, more=shared))
    assert seen(write(tmp_path / "deployed/a.yaml", "a", more=shared)) == {"mart/sales": "a"}


def test_backups_return_to_their_own_projects_in_any_order(tmp_path):
    a, b = write(tmp_path / "a.yaml", "a"), write(tmp_path / "b.yaml", "b")
    for file in (a, b):
        copy_workspace(str(tmp_path / run(file)), str(tmp_path / f"workspace-{file.stem}"))
    for folder in ("workspace", "workspaces"):
        shutil.rmtree(tmp_path / folder)
    with pytest.raises(ProjectError, match="belongs to the project a"):
        restore(opened(load_project(b)), str(tmp_path / "workspace-a"))
    for file in (b, a):
        restore(opened(load_project(file)), str(tmp_path / f"workspace-{file.stem}"))
    assert [seen(a), seen(b)] == [{"mart/sales": "a"}, {"mart/sales": "b"}]


def test_a_format_1_workspace_stays_with_its_project_though_another_runs_first(tmp_path):
    a, b = write(tmp_path / "a.yaml", "a"), write(tmp_path / "b.yaml", "b")
    publish(tmp_path / "workspace", "a", "sales")
    assert [run(b), run(a)] == ["workspaces/b", "workspace"]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_shared_format_1_workspace_is_divided(tmp_path, order):
    files = {"a": write(tmp_path / "a.yaml", "a"), "b": write(tmp_path / "b.yaml", "b", "orders")}
    publish(tmp_path / "workspace", "a", "sales")
    publish(tmp_path / "workspace", "b", "orders", retired=["sales"])
    found = {name: seen(files[name]) for name in order}
    assert found == {"a": {"mart/sales": "a"}, "b": {"mart/orders": "b"}}
    assert [run(files[name]) for name in order] == ["workspace", f"workspaces/{order[1]}"]
    shutil.rmtree(tmp_path / "workspaces")
    assert seen(files[order[1]]) == {}


def test_a_project_restores_its_part_of_a_named_shared_workspace(tmp_path):
    publish(tmp_path / "shared", "b", "sales")
    publish(tmp_path / "shared", "a", "sales")
    run(write(tmp_path / "a.yaml", "a", more="workspace: shared"))
    b = write(tmp_path / "b.yaml", "b", more="workspace: own")
    restore(opened(load_project(b)), str(tmp_path / "shared"))
    assert seen(b) == {"mart/sales": "b"}
