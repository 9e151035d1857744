"""Whether a stage's published result still stands."""

from datetime import UTC, datetime
from importlib import import_module
from typing import cast

from basketlift.stages.contract import Context, Stage
from basketlift.workspace.manifest import fingerprint

_MODELLING = ("features", "train")


def stage_named(name: str) -> Stage:
    return cast(Stage, import_module(f"basketlift.stages.{name}"))


def fingerprint_of(context: Context, name: str) -> str | None:
    inputs = stage_named(name).inputs(context)
    return (
        None
        if inputs is None
        else fingerprint((context.project.name, context.project.timezone, inputs))
    )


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
