"""Compares the latest scoring with the model's test, and closed scorings with their outcomes."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import cache

from mlflow import MlflowClient

from basketlift.engine.settings import project_settings
from basketlift.features.examples import resolve_as_of
from basketlift.features.plan import FeaturePlan
from basketlift.models.saved import SavedModel
from basketlift.project.operations import Monitor
from basketlift.reports.charts import evidence_charts
from basketlift.reports.pages import number
from basketlift.scoring import alarms, monitoring
from basketlift.scoring.results import Drift, MonitorResult, Realised, ScoreResult
from basketlift.stages.context import Context, Outcome
from basketlift.training import runs
from basketlift.workspace import registry
from basketlift.workspace.names import SCORED_ROWS, SCORES
from basketlift.workspace.tracking import model_run, tracking

DRIFT, PERFORMANCE = "results/drift", "results/performance"
_NEEDS_A_KEY = (
    "scores are not compared with their outcomes, since a row's place in a file may have changed. "
    "To have that, give table {} a `key`"
)
_FIGURES = ("auc", "lift_top10", "log_loss", "rmse", "r2", "profit", "promised")


def run(context: Context) -> Outcome:
    project, scoring = context.project, context.result(ScoreResult)
    settings = project.monitor or Monitor()
    context.workspace.keep(DRIFT, PERFORMANCE)
    if not context.workspace.has(SCORES):
        return Outcome(MonitorResult(), ["nothing has been scored yet"])
    scorings = context.workspace.read(SCORES).select("as_of", "model_version").distinct()
    versions = dict(sorted(map(tuple, scorings.collect())))
    version = scoring.version or versions[max(versions)]
    with tracking(project) as (client, experiment):
        model = cache(lambda number: registry.load(client, project.name, number)[1])
        plan = FeaturePlan.of(model(version))
        with project_settings(context.spark, plan.timezone):
            drift = _drift(context, model(version), scoring) if scoring.scored else []
            kept = {v for v in set(versions.values()) if model_run(client, project.name, v)}
            judged = {day: v for day, v in versions.items() if v in kept}
            realised, charts = _realised(context, model, version, judged)
        result = MonitorResult(
            version=version,
            scored_on=scoring.as_of,
            max_psi=settings.max_psi,
            drift=drift,
            realised=realised,
            charts=charts,
        )
        # Scores for the future, as from a mistyped date, silence nothing.
        newest = max((day for day in versions if day <= date.today()), default=date.min)
        warnings, raised = alarms.judge(result, settings, project.as_of, newest)
        warnings += [_NEEDS_A_KEY.format(plan.table)] if plan.is_keyless else []
        _log(client, experiment, result, len(raised))
    return Outcome(
        _with_later_findings(context, result, newest), _summary(result), warnings, raised
    )


def _drift(context: Context, saved: SavedModel, scoring: ScoreResult) -> list[Drift]:
    found = monitoring.drift(context.workspace.read(SCORED_ROWS), saved)
    rows = [(scoring.as_of, scoring.version, each.name, each.psi) for each in found]
    _replace_dates(context, DRIFT, rows, "name string, psi double")
    return found


def _realised(
    context: Context, model: Callable[[int], SavedModel], current: int, versions: dict[date, int]
) -> tuple[list[Realised], dict[str, str]]:
    """The latest scorings whose outcomes are in, oldest first, with charts of the last."""
    project, plan = context.project, FeaturePlan.of(model(current))
    if plan.is_keyless:
        return [], {}
    as_of = resolve_as_of(project, plan, plan.event_tables, context.stored)
    closed = {day: versions[day] for day in monitoring.closed_days(list(versions), plan, as_of)}
    same = {v for v in set(closed.values()) if FeaturePlan.of(model(v)).question == plan.question}
    alike = {
        day: model(v)
        for day, v in closed.items()
        if v in same and not model(v).knows_later_than(day)
    }
    scores, found = context.workspace.read(SCORES), []
    for day, outcomes in monitoring.outcomes_by_day(scores, plan, context.mart, as_of, alike):
        promise = alike[day].card.test
        evidence = plan.task.evidence(outcomes, promise.threshold, project.profit, project.seed)
        evidence = plan.task.with_earnings(evidence, outcomes, project.profit, project.seed)
        found.append(monitoring.realised(day, versions[day], evidence, alike[day], plan.task))
    if not found:
        return [], {}
    rows = [(r.as_of, r.model_version, r.examples, *map(r.figure, _FIGURES)) for r in found]
    columns = ", ".join(f"{name} double" for name in ("examples", *_FIGURES))
    _replace_dates(context, PERFORMANCE, rows, columns)
    return found, evidence_charts(plan.task, evidence)


def _replace_dates(
    context: Context, table: str, rows: Sequence[tuple[object, ...]], columns: str
) -> None:
    """Each row starts with its date and model version."""
    new = context.spark.createDataFrame(rows, f"as_of date, model_version int, {columns}")
    days = ", ".join(sorted({f"'{row[0]}'" for row in rows}))
    context.workspace.replace(table, new.coalesce(1), f"as_of IN ({days})")


def _with_later_findings(context: Context, result: MonitorResult, newest: date) -> MonitorResult:
    """A backfill knows fewer outcomes than the check before it, whose figures therefore stay."""
    last = context.workspace.manifest.latest.get("monitor")
    is_past = (context.project.as_of or newest) < newest
    if not (is_past and last):
        return result
    before = last.result(MonitorResult)
    return result.model_copy(update={"realised": before.realised, "charts": before.charts})


def _log(client: MlflowClient, experiment: str, result: MonitorResult, alarms: int) -> None:
    metrics: dict[str, float | None] = {f"psi_{each.name}": each.psi for each in result.drift}
    for latest in result.realised[-1:]:
        metrics |= {f"realised_{name}": latest.figure(name) for name in _FIGURES}
    with runs.run(client, experiment, f"monitor {result.scored_on or ''}") as run_id:
        runs.log(client, run_id, {"model_version": result.version}, metrics | {"alarms": alarms})
        runs.log_charts(client, run_id, result.charts)


def _summary(result: MonitorResult) -> list[str]:
    lines = [
        f"largest drift on {result.scored_on}: {row.title}, PSI {row.psi:.2f}"
        for row in result.drift[:1]
    ]
    lines += [
        f"scores of {row.as_of}: {row.metric} {number(row.figure(row.metric), 3)}, "
        f"promised {number(row.promised, 3)}"
        for row in result.realised[-1:]
    ]
    return lines or ["no scored example has an outcome yet"]
