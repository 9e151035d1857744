"""Runs stages in order: skips those that are up to date, and publishes each when it is whole."""

import re
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from basketlift.campaigns.results import CampaignResult
from basketlift.errors import RETRAIN, Alarm, NoList, ProjectError, suggest
from basketlift.project.model import Project
from basketlift.reports.campaigns import page_name
from basketlift.reports.index import render_latest
from basketlift.reports.terminal import Terminal
from basketlift.stages import STAGES
from basketlift.stages.context import Context, Outcome
from basketlift.stages.freshness import fingerprint_of, is_up_to_date
from basketlift.stages.recovery import mend_takeover, mend_tracking, note_model
from basketlift.workspace.manifest import Entry

_NEED_A_MODEL = ("score", "monitor")


def run_stages(project: Project, stages: Sequence[str] | None, if_due: bool) -> dict[str, Entry]:
    """Returns what each stage has published."""
    chosen = _chosen(project, stages)
    terminal, force = Terminal(), stages is not None and not if_due
    with Context(project, terminal.step) as context:
        context.lock()
        mend_takeover(context)
        context.stages = chosen
        refusal: NoList | None = None
        entries: dict[str, Entry] = {}
        for name in chosen:
            if refusal and name in _NEED_A_MODEL:
                continue
            try:
                with terminal.stage(name):
                    outcome = _run_stage(context, name, terminal.warn, force)
            except NoList as error:
                refusal = error
            else:
                entries[name] = entry = context.workspace.manifest.latest[name]
                terminal.done(name, f"done in {entry.seconds:.0f} s" if outcome else "up to date")
                refusal = refusal or (outcome.refusal if outcome else None)
            report = _write_report(context, refusal)
        note_model(context)
    rows = [(name, entry.summary, entry.warnings) for name, entry in entries.items()]
    terminal.summary([*rows, ("report", [report], [])])
    if refusal:
        raise refusal
    if alarms := [alarm for entry in entries.values() for alarm in entry.alarms]:
        raise Alarm(f"Alarm: {'; '.join(alarms)}.", RETRAIN)
    return entries


def run_campaign(project: Project, name: str, file: Path | None) -> dict[str, Entry]:
    """Loads the mart if it is due, for the latest opt-outs, then draws, then writes the file."""
    from basketlift.stages.campaign import write_file
    from basketlift.workspace import export_files

    if project.target is None:
        raise ProjectError("A campaign needs scores.", "Add `target` to the project file.")
    if not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name):
        raise ProjectError(
            f"'{name}' is no name for a campaign.",
            "Use up to 60 letters, digits, spaces, dots, dashes or underscores.",
        )
    if file:
        export_files.require_no_source(project, file)
        export_files.writer_of(file)
    terminal = Terminal()
    with Context(project, terminal.step) as context:
        context.lock()
        mend_takeover(context)
        context.stages, context.campaign = ["mart", "campaign"], name
        manifest = context.workspace.manifest
        context.entry("score")
        is_new = (manifest.result(CampaignResult) or CampaignResult()).named(name) is None
        for stage in context.stages:
            with terminal.stage(stage):
                _run_stage(context, stage, terminal.warn, force=False)
        entry, report = manifest.latest["campaign"], _write_report(context, None)
        terminal.summary([("campaign", entry.summary, entry.warnings)])
        written = [("file", *write_file(context, file, is_new))] if file else []
    sheet = report.removesuffix("index.html") + page_name(name)
    terminal.summary([*written, ("report", [sheet], [])])
    return {"campaign": entry}


def _has_any(project: Project, sections: Sequence[str]) -> bool:
    return any(getattr(project, section) for section in sections)


def _configured(project: Project) -> list[str]:
    return [name for name, listing in STAGES.items() if _has_any(project, listing.needs)]


def _chosen(project: Project, stages: Sequence[str] | None) -> list[str]:
    if stages is None:
        return [n for n in _configured(project) if _has_any(project, STAGES[n].routine_with)]
    for name in stages or [""]:
        if name not in STAGES:
            raise ProjectError(f"There is no stage '{name}'.", suggest(name, STAGES))
        if name not in _configured(project):
            section = "` or `".join(STAGES[name].needs)
            raise ProjectError(
                f"{name} has nothing to do.", f"Add `{section}` to the project file."
            )
    return [name for name in STAGES if name in stages]


def _run_stage(
    context: Context, name: str, warn: Callable[[str], None], force: bool
) -> Outcome | None:
    """None if it is up to date."""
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
        return None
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
    return outcome


def _write_report(context: Context, refusal: NoList | None) -> str:
    """Returns the report's location."""
    project, workspace = context.project, context.workspace
    entries = {
        name: entry
        for name in (*_configured(project), "campaign")
        if (entry := workspace.manifest.latest.get(name))
    }
    page = render_latest(project.name, entries, workspace.manifest, refusal)
    return workspace.write_report("index.html", page)
