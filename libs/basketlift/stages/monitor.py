"""Compares the latest scoring with the model's test, and closed scorings with their outcomes."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cache

from mlflow import MlflowClient
from pyspark.sql import DataFrame

from basketlift.campaigns import history
from basketlift.campaigns.selection import entity_columns, id_of
from basketlift.engine.settings import project_settings
from basketlift.features.examples import resolve_as_of
from basketlift.features.plan import FeaturePlan
from basketlift.models.saved import SavedModel
from basketlift.project.operations import Monitor
from basketlift.project.target import Campaigns
from basketlift.reports.charts import evidence_charts
from basketlift.reports.pages import number
from basketlift.scoring import alarms, monitoring, values
from basketlift.scoring.results import Drift, MonitorResult, Realised, ScoreResult
from basketlift.stages.context import Context, Outcome
from basketlift.stages.readouts import campaigns_of, read_campaigns
from basketlift.training import runs
from basketlift.workspace import registry
from basketlift.workspace.names import CAMPAIGNS, SCORED_ROWS, SCORES
from basketlift.workspace.tracking import model_run, tracking

DRIFT, PERFORMANCE = "results/drift", "results/performance"
_NEEDS_A_KEY = (
    "scores are not compared with their outcomes, since a row's place in a file may have changed. "
    "To have that, give table {} a `key`"
)
_AFTERMATH = timedelta(days=180)
_FIGURES = (
    "auc",
    "lift_top10",
    "log_loss",
    "rmse",
    "r2",
    "qini",
    "uplift_top30",
    "profit",
    "promised",
)


def run(context: Context) -> Outcome:
    project, scoring = context.project, context.result(ScoreResult)
    settings = project.monitor or Monitor()
    context.workspace.keep(DRIFT, PERFORMANCE)
    read = read_campaigns(context)
    if not context.workspace.has(SCORES):
        summary = read.summary or ["nothing has been scored yet"]
        return Outcome(MonitorResult(readouts=read.found), summary, read.warnings)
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
            readouts=read.found,
        )
        # Scores for the future, as from a mistyped date, silence nothing.
        newest = max((day for day in versions if day <= date.today()), default=date.min)
        from_campaigns = isinstance(plan.target.uplift, Campaigns)
        warnings, raised = alarms.judge(
            result, settings, project.as_of, newest, from_campaigns=from_campaigns
        )
        warnings += [_NEEDS_A_KEY.format(plan.table)] if plan.is_keyless else []
        _log(client, experiment, result, len(raised))
    summary = _summary(result) + read.summary or ["no scored example has an outcome yet"]
    result = _with_later_findings(context, result, newest)
    return Outcome(result, summary, warnings + read.warnings, raised)


def _drift(context: Context, saved: SavedModel, scoring: ScoreResult) -> list[Drift]:
    examples = context.workspace.read(SCORED_ROWS)
    found = monitoring.drift(examples, saved)
    if found[0].psi > (context.project.monitor or Monitor()).max_psi and scoring.as_of:
        without = _drift_without_campaigns(context, examples, saved, scoring.as_of)
        found = monitoring.least_drift(found + without)
    rows = [(scoring.as_of, scoring.version, each.name, each.psi) for each in found]
    _replace_dates(context, DRIFT, rows, "name string, psi double")
    return found


def _drift_without_campaigns(
    context: Context, examples: DataFrame, saved: SavedModel, day: date
) -> list[Drift]:
    """What only the contacted show is a campaign's effect, and no drift."""
    recent = [each for each in campaigns_of(context) if each.as_of < day < each.ends + _AFTERMATH]
    if not recent:
        return []
    weights = history.weights_without_contact(context.workspace.read(CAMPAIGNS), {day: recent})
    entity = id_of(examples, entity_columns(FeaturePlan.of(saved)))
    weighted = monitoring.with_weights(examples.withColumn("_entity", entity), weights, ["_entity"])
    return monitoring.weighted_drift(weighted, saved)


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
    acting = {day: history.acting_on(campaigns_of(context), plan, day) for day in alike}
    controlled = {day: [each for each in acting[day] if each.controls] for day in acting}
    weights = None
    if any(controlled.values()) and not plan.arms:  # Uplift is judged by both arms.
        weights = history.weights_without_contact(context.workspace.read(CAMPAIGNS), controlled)
    scores, found = context.workspace.read(SCORES), []
    by_day = monitoring.outcomes_by_day(scores, plan, context.mart, as_of, alike, weights)
    for day, outcomes in by_day:
        card = alike[day].card
        profit = values.constant_profit(card, project.profit)
        evidence = plan.task.evidence(outcomes, card.test.threshold, profit, project.seed)
        evidence = plan.task.with_earnings(evidence, outcomes, profit, project.seed)
        row = monitoring.realised(day, versions[day], evidence, alike[day], plan.task)
        names, is_confounded = [each.name for each in acting[day]], acting[day] != controlled[day]
        found.append(row.model_copy(update={"campaigns": names, "is_confounded": is_confounded}))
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
    return lines
