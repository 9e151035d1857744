"""Whether a stage's published result still stands. Nothing here imports a stage, or Spark."""

from collections.abc import Callable
from datetime import UTC, datetime

from basketlift.errors import redact
from basketlift.mart.extracts import Extract, delta_commits, find_extracts
from basketlift.project.labels import label_definition
from basketlift.project.references import identity_of
from basketlift.stages.code import code_digest
from basketlift.stages.context import Context
from basketlift.workspace.manifest import digest
from basketlift.workspace.tracking import champion_version, tracking, tracking_uri

_MODELLING = ("features", "train")


def fingerprint_of(context: Context, name: str) -> str | None:
    """Of the stage's code, settings and files; None if it is never up to date.

    The workspace's own tables are no part of it: the manifest notes which ones were read.
    """
    project, inputs = context.project, _INPUTS[name](context)
    if inputs is None:
        return None
    return digest((code_digest(name), project.name, project.timezone, inputs))


def is_up_to_date(context: Context, name: str, current: str | None) -> bool:
    workspace = context.workspace
    entry = workspace.manifest.latest.get(name)
    if entry is None or current is None or entry.fingerprint != current:
        return False
    if not all(workspace.holds(table, at) for table, at in entry.tables.items()):
        return False
    if name in _MODELLING and _model_is_young(context):
        return True
    published = workspace.manifest.published()
    return entry.as_of == context.project.as_of and all(
        at.has_rows_of(published.get(table))
        for table, at in entry.read.items()
        if table not in entry.tables
    )


def _model_is_young(context: Context) -> bool:
    """Under `retrain`, new data alone does not outdate a model. New settings and alarms do."""
    project, latest = context.project, context.workspace.manifest.latest
    if project.retrain is None or not all(name in latest for name in _MODELLING):
        return False
    trained, monitored = latest["train"], context.workspace.manifest.history("monitor")
    if any(entry.alarms and entry.finished > trained.finished for entry in monitored):
        return False
    if latest["features"].finished > trained.finished or any(
        latest[name].fingerprint != fingerprint_of(context, name) for name in _MODELLING
    ):
        return False
    then, now = trained.as_of, project.as_of
    if then is None or now is None:
        then, now = trained.finished.date(), datetime.now(UTC).date()
    return project.retrain.endless or now < project.retrain.after(then)


def extracts_of(context: Context, name: str) -> list[Extract] | None:
    table = context.project.tables[name]
    if not table.source or table.is_jdbc or delta_commits(table, context.storage):
        return None
    return find_extracts(name, table, context.storage)


def table_inputs(context: Context, name: str, contents: object = None) -> object:
    """None for a database, which does not say whether it has changed.

    Files count by their `contents` if given, else by their sizes and times, which cost no read.
    """
    project = context.project
    table = project.tables[name]
    if table.is_jdbc or table.catalog:
        return None
    state = contents or delta_commits(table, context.storage)[-1:]
    if not state and (extracts := extracts_of(context, name)) is not None:
        state = [extract.state for extract in extracts]
    cutoff = getattr(project.target, "cutoff", None) if table.lookup else None
    return table.model_dump(exclude={"source"}), state, identity_of(project, name), cutoff


def _mart(context: Context) -> object:
    tables = {name: table_inputs(context, name) for name in context.project.tables}
    return None if None in tables.values() else tables


def _explore(context: Context) -> object:
    project = context.project
    ranking = project.target, project.features, project.validation, project.seed
    return project.explore, ranking, project.baskets, project.sequences, list(project.tables)


def _mine(context: Context) -> object:
    project = context.project
    sections = project.baskets, project.sequences
    return [each and (each, project.tables[each.table].time) for each in sections]


def _features(context: Context) -> object:
    project = context.project
    validation = project.validation.model_dump(exclude={"metric", "repeats", "ladder"})
    shape = {name: (table.key, table.time) for name, table in project.tables.items()}
    sections = project.target, project.features, project.baskets, project.seed, project.max_lag
    aim = (
        project.campaign.aim
        if project.campaign and project.target and project.target.uplift
        else None
    )
    labels = project.target and label_definition(project)
    return sections, project.sequences, validation, shape, labels, aim


def _train(context: Context) -> object:
    project = context.project
    sections = {"models", "validation", "preparation", "search", "profit", "seed", "promote"}
    store = redact(tracking_uri(project)).replace(project.workspace, "")
    return project.model_dump(include=sections, exclude={"profit": {"currency"}}), store


def _score(context: Context) -> object:
    project = context.project
    with tracking(project) as (client, _):
        champion = champion_version(client, project.name)
    # A new exclusion, finding or question can bar the model that scored before.
    latest = [context.workspace.manifest.latest.get(stage) for stage in _MODELLING]
    runs = [entry and entry.finished for entry in latest]
    return project.score, project.profit, project.target, project.max_lag, champion, runs


def _monitor(context: Context) -> object:
    project, drawn = context.project, context.workspace.manifest.latest.get("campaign")
    campaigns = project.campaign, drawn and drawn.facts
    return project.monitor, project.profit, context.entry("score").facts, campaigns


def _segment(context: Context) -> object:
    project, features = context.project, context.workspace.manifest.latest.get("features")
    return project.segments, project.target, project.seed, features and features.finished


_INPUTS: dict[str, Callable[[Context], object]] = {
    "mart": _mart,
    "explore": _explore,
    "mine": _mine,
    "features": _features,
    "train": _train,
    "score": _score,
    "monitor": _monitor,
    "segment": _segment,
    "forecast": lambda context: (context.project.forecast, context.project.max_lag),
    "campaign": lambda context: None,
    "maintain": lambda context: None,
}
