"""Compacts the workspace's tables, and deletes the versions that nothing refers to."""

from datetime import UTC, datetime

from basketlift.stages.context import Context, Outcome
from basketlift.words import counted
from basketlift.workspace import upkeep
from basketlift.workspace.manifest import StageResult

_SMALL_BYTES, _MANY_FILES = 16 << 20, 4


def run(context: Context) -> Outcome:
    workspace, keep = context.workspace, context.project.maintain.keep
    manifest, published = workspace.manifest, workspace.manifest.published()
    since = None if keep.endless else keep.after(datetime.now(UTC).date(), -1)
    needed = upkeep.entries_needed(manifest, since)
    forgotten = manifest.forget_all_but(needed)
    compacted = freed = 0
    for name in filter(workspace.has, published):
        workspace.keep(name)
        if _has_many_small_files(context, name):
            context.step(f"compacting {name}")
            workspace.compact(name)
            compacted += 1
        named = [entry.read | entry.tables for entry in needed if entry.stage != "maintain"]
        versions = {tables[name].version for tables in [published, *named] if name in tables}
        freed += upkeep.vacuum(workspace, name, versions)
    return Outcome(
        StageResult(),
        [
            f"compacted {counted(compacted, 'table')}, forgot {counted(forgotten, 'old run')} of "
            f"stages, and freed {freed / 1e6:,.1f} MB"
        ],
    )


def _has_many_small_files(context: Context, name: str) -> bool:
    workspace = context.workspace
    (live,) = upkeep.files_by_version(workspace, name, ()).values()
    files = workspace.storage.find(workspace.path(name), "*.parquet")
    small = [f for f in files if f.size < _SMALL_BYTES and f.location.rpartition("/")[2] in live]
    return len(small) >= _MANY_FILES
