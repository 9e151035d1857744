"""Runs stages in order: skips those that are up to date, and publishes each when it is whole."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from basketlift.errors import Alarm, ProjectError, suggest
from basketlift.project.model import Project
from basketlift.reports.index import Section, render_index
from basketlift.reports.terminal import Terminal
from basketlift.stages import STAGES
from basketlift.stages.context import Context
from basketlift.stages.freshness import fingerprint_of, is_up_to_date
from basketlift.stages.recovery import mend_tracking, note_model
from basketlift.workspace.lock import sole_writer
from basketlift.workspace.manifest import Entry


def run_stages(project: Project, stages: Sequence[str] | None, if_due: bool) -> dict[str, Entry]:
    """Returns what each stage has published."""
    chosen = _chosen(project, stages)
    terminal = Terminal()
    with Context(project, terminal.step) as context:
        context.enter_context(sole_writer(project.workspace, context.storage, project.wait_minutes))
        context.stages = chosen
        for name in chosen:
            with terminal.stage(name):
                ran = _run_stage(
                    context, name, terminal.warn, force=stages is not None and not if_due
                )
            seconds = context.workspace.manifest.latest[name].seconds
            terminal.done(name, f"done in {seconds:.0f} s" if ran else "up to date")
            report = _write_report(context)
        note_model(context)
        entries = {name: context.workspace.manifest.latest[name] for name in chosen}
    rows = [(name, entry.summary, entry.warnings) for name, entry in entries.items()]
    terminal.summary([*rows, ("report", [report], [])])
    if alarms := [alarm for entry in entries.values() for alarm in entry.alarms]:
        raise Alarm(
            f"Alarm: {'; '.join(alarms)}.",
            "Check the extracts. If they are right, retrain with `basketlift run`.",
        )
    return entries


def _configured(project: Project) -> list[str]:
    return [name for name, listing in STAGES.items() if getattr(project, listing.needs)]


def _chosen(project: Project, stages: Sequence[str] | None) -> list[str]:
    if stages is None:
        return [
            name
            for name in _configured(project)
            if getattr(project, STAGES[name].routine_with or "", None)
        ]
    for name in stages or [""]:
        if name not in STAGES:
            raise ProjectError(f"There is no stage '{name}'.", suggest(name, STAGES))
        if name not in _configured(project):
            section = STAGES[name].needs
            raise ProjectError(
                f"{name} has nothing to do.", f"Add `{section}` to the project file."
            )
    return [name for name in STAGES if name in stages]


def _run_stage(context: Context, name: str, warn: Callable[[str], None], force: bool) -> bool:
    """Returns whether there was work to do."""
    started = time.monotonic()
    project, workspace = context.project, context.workspace
    workspace.begin()
    closed, lost = mend_tracking(context, name)
    for note in closed:
        warn(note)
    for note in lost:
        context.step(note)
    current = fingerprint_of(context, name)
    if not (force or lost) and is_up_to_date(context, name, current):
        return False
    from basketlift.stages.execution import execute

    outcome = execute(context, name)
    workspace.manifest.publish(
        Entry(
            project=project.name,
            stage=name,
            finished=datetime.now(UTC),
            seconds=time.monotonic() - started,
            fingerprint=current,
            as_of=project.as_of,
            read=workspace.versions_read,
            tables=workspace.versions_written,
            summary=outcome.summary,
            warnings=lost + outcome.warnings,
            alarms=outcome.alarms,
            facts=outcome.result.model_dump(mode="json"),
        )
    )
    return True


def _write_report(context: Context) -> str:
    """Returns the report's location."""
    project, workspace = context.project, context.workspace
    sections = {
        name: Section.of(entry)
        for name in _configured(project)
        if (entry := workspace.manifest.latest.get(name))
    }
    return workspace.write_report("index.html", render_index(project.name, sections))
