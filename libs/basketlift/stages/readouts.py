"""The part of `monitor` that reads out each campaign whose outcomes are in."""

from datetime import date
from typing import NamedTuple

from pyspark.sql import functions as F

from basketlift.campaigns import history, tables
from basketlift.campaigns.readouts import Waiting, read_out, with_outcomes
from basketlift.campaigns.results import CampaignResult, Drawn
from basketlift.engine.frames import arrow_rows
from basketlift.engine.settings import project_settings
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.examples import resolve_as_of
from basketlift.features.plan import FeaturePlan
from basketlift.metrics.readouts import Readout
from basketlift.project.labels import label_definition
from basketlift.project.target import EventTarget
from basketlift.reports import campaigns as wording
from basketlift.scoring.results import MonitorResult
from basketlift.stages.context import Context
from basketlift.workspace.names import CAMPAIGNS

READOUTS, BANDS = "results/readouts", "results/readout_bands"
_READ_AGAIN, _TOLD = 12, 3


class Readouts(NamedTuple):
    found: list[Readout]
    summary: list[str]
    warnings: list[str]


def campaigns_of(context: Context) -> list[Drawn]:
    """The oldest first."""
    workspace = context.workspace
    result = workspace.manifest.result(CampaignResult) if workspace.has(CAMPAIGNS) else None
    return sorted(result.campaigns if result else [], key=lambda each: each.as_of)


def read_campaigns(context: Context) -> Readouts:
    """The latest are read again, for late rows. One that can be read no more keeps its readout."""
    workspace, campaigns = context.workspace, campaigns_of(context)
    workspace.keep(READOUTS, BANDS)
    last = workspace.manifest.result(MonitorResult) or MonitorResult()
    found = {each.campaign: each for each in last.readouts}
    waiting, warnings = [], []
    for drawn in campaigns:
        if drawn.name in found and drawn not in campaigns[-_READ_AGAIN:]:
            continue
        context.step(f"reading out {drawn.name}")
        try:
            readout = _read(context, drawn, campaigns, drawn.name in found)
        except (DataRefused, ProjectError) as error:
            stands = "keeps its earlier readout" if drawn.name in found else "cannot be read out"
            warnings.append(f"campaign {drawn.name} {stands}: {str(error).rstrip('.')}")
            continue
        if not isinstance(readout, Waiting):
            found[drawn.name] = readout
        elif drawn.name not in found:
            waiting.append(f"campaign {drawn.name} is not read out yet: {readout.reason}")
    read = [(drawn, found[drawn.name]) for drawn in campaigns if drawn.name in found]
    _write(context, read)
    known = {each.campaign for each in last.readouts}
    told = [pair for pair in read if pair in read[-_TOLD:] or pair[0].name not in known]
    summary = [line for pair in told for line in wording.reading(*pair)]
    warnings += [f"campaign {each.campaign}: {text}" for _, each in told for text in each.cautions]
    return Readouts(list(found.values()), summary + waiting, warnings)


def _read(
    context: Context, drawn: Drawn, campaigns: list[Drawn], was_read: bool
) -> Readout | Waiting:
    project, plan = context.project, FeaturePlan.read(drawn.plan)
    if plan.is_keyless:
        return Waiting(f"the rows of {plan.table} had no `key` by which to find their outcomes")
    context.stored(plan.table)
    with project_settings(context.spark, plan.timezone):
        as_of = resolve_as_of(project, plan, [], context.stored)
        if isinstance(plan.target, EventTarget):
            if as_of is None or as_of < drawn.ends:
                return Waiting(f"its outcomes are known as of {drawn.ends}")
            _require_events_from(context, plan, drawn.as_of)
        _require_current_mart(context, plan)
        cautions = _changed_definition(context, plan, was_read)
        members = context.workspace.read(CAMPAIGNS)
        own, drawn = (
            members.where(F.col("campaign") == drawn.name),
            _completed(context, drawn, plan),
        )
        outcomes = with_outcomes(own, drawn, context.mart, as_of)
        readout = read_out(outcomes, drawn, as_of or date.today())
    if isinstance(readout, Waiting):
        return readout
    cautions += readout.cautions + history.overlaps(members, drawn, campaigns)
    return readout.model_copy(update={"cautions": cautions})


def _require_events_from(context: Context, plan: FeaturePlan, day: date) -> None:
    """An extract that rolls forward would make every member look silent."""
    if context.stored(plan.table).where(F.col(str(plan.time)).cast("date") <= day).isEmpty():
        raise DataRefused(f"{plan.table} no longer reaches back to {day}.", "Load its history.")


def _require_current_mart(context: Context, plan: FeaturePlan) -> None:
    project, loaded = context.project, context.entry("mart").as_of
    is_behind = loaded is not None and (project.as_of is None or loaded < project.as_of)
    if project.tables[plan.table].sql and is_behind:
        raise DataRefused(
            f"{plan.table} was derived as of {loaded}.", "Use `basketlift mart` first."
        )


def _changed_definition(context: Context, plan: FeaturePlan, was_read: bool) -> list[str]:
    as_asked = context.project.model_copy(update={"target": plan.target})
    if plan.label is None or plan.label == label_definition(as_asked):
        return []
    change = "the tables now work out its outcome otherwise than when it was drawn"
    if was_read:
        raise DataRefused(f"{change}.")
    return [change]


def _completed(context: Context, drawn: Drawn, plan: FeaturePlan) -> Drawn:
    """With what has been added to the project file since, if that still asks the same."""
    project = context.project
    if plan.model_copy(update={"target": project.target}).question != plan.question:
        return drawn
    said = (
        project.campaign.model_dump(include={"spend", "aim"}, exclude_none=True)
        if project.campaign
        else {}
    )
    settings = drawn.settings.model_copy(update=said)
    constant = project.profit if project.profit and not project.profit.varies else None
    return drawn.model_copy(update={"settings": settings, "profit": drawn.profit or constant})


def _write(context: Context, read: list[tuple[Drawn, Readout]]) -> None:
    if not read:
        return
    workspace, spark = context.workspace, context.spark
    rows = {READOUTS: tables.readout_rows(read), BANDS: tables.band_rows([r for _, r in read])}
    workspace.write_all({n: arrow_rows(spark, own).coalesce(1) for n, own in rows.items()})
    for drawn, readout in read:
        workspace.write_report(*wording.page(context.project.name, drawn, readout))
