"""Compares the latest scoring with the model's test, and closed scorings with their outcomes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any

from basketlift.reports.pages import number
from basketlift.stages.contract import Context, Outcome, plain
from basketlift.stages.score import SCORED_ROWS, SCORES
from basketlift.workspace.tracking import tracking

if TYPE_CHECKING:
    from basketlift.learners.saved import Saved

DRIFT, PERFORMANCE = "results/drift", "results/performance"
Rows = list[dict[str, Any]]


def inputs(context: Context) -> object:
    return context.project.monitor, context.project.profit, context.facts("score")


def run(context: Context) -> Outcome:
    from basketlift.engine.settings import project_settings
    from basketlift.features.plan import FeaturePlan

    project, scoring = context.project, context.facts("score")
    context.keep_own("monitor", DRIFT, PERFORMANCE)
    if not context.workspace.has(SCORES):
        nothing: dict[str, Any] = {"drift": [], "realised": [], "charts": {}}
        return Outcome(["nothing has been scored yet"], facts=nothing)
    scorings = context.workspace.read(SCORES).select("as_of", "model_version").distinct()
    versions = dict(sorted(map(tuple, scorings.collect())))
    with tracking(project) as (client, experiment):
        from basketlift.scoring.verdicts import FIGURES
        from basketlift.training import runs
        from basketlift.workspace import registry

        version = scoring.get("version") or versions[max(versions)]
        model = cache(lambda number: registry.load(client, project.name, number)[1])
        with project_settings(context.spark, FeaturePlan.of(model(version)).timezone):
            drift = _drift(context, model(version), scoring) if scoring["scored"] else []
            realised, charts = _realised(context, model, version, versions)
        facts = {"version": version, "scored_on": scoring.get("as_of"), "drift": drift}
        outcome = _verdict(
            context, facts | {"realised": realised, "charts": charts}, list(versions)
        )
        with runs.run(client, experiment, f"monitor {scoring.get('as_of', '')}") as run_id:
            metrics = {f"psi_{row['name']}": row["psi"] for row in drift}
            metrics |= {f"realised_{name}": row[name] for row in realised[-1:] for name in FIGURES}
            metrics["alarms"] = len(outcome.alarms)
            runs.log(client, run_id, {"model_version": version}, metrics)
            runs.log_charts(client, run_id, charts)
    return outcome


def _verdict(context: Context, facts: dict[str, Any], scored: list[date]) -> Outcome:
    """An alarm sets off retraining, so what a backfill finds is only a warning."""
    from basketlift.project.operations import Monitor
    from basketlift.scoring.verdicts import drifted, fell_short, remarks

    settings = context.project.monitor or Monitor()
    own = [row for row in facts["realised"] if row["model_version"] == facts["version"]]
    findings = [
        (facts["scored_on"], drifted(facts["drift"], settings)),
        (context.project.as_of, fell_short(own, settings)),
    ]
    outcome = Outcome(_summary(facts), remarks(facts["drift"], own, settings))
    # Scores for the future, as from a mistyped date, silence nothing.
    newest = max((day for day in scored if day <= date.today()), default=date.min)
    for day, texts in findings:
        if day and str(day) < str(newest):
            outcome.warnings.extend(f"for the backfilled {day}, {text}" for text in texts)
        else:
            outcome.alarms.extend(texts)
    last = context.workspace.manifest.latest.get("monitor")
    is_past = (context.project.as_of or newest) < newest
    if is_past and last and last.project == context.project.name:
        facts |= {name: last.facts[name] for name in ("realised", "charts")}  # It knew more.
    return replace(outcome, facts=facts | {"max_psi": settings.max_psi})


def _drift(context: Context, saved: Saved, scoring: dict[str, Any]) -> Rows:
    from basketlift.scoring.watching import drift

    rows = drift(context.workspace.read(SCORED_ROWS), saved)
    scored = {"as_of": date.fromisoformat(scoring["as_of"]), "model_version": scoring["version"]}
    _store(context, DRIFT, [scored | row for row in rows], {"name": "string", "psi": "double"})
    return rows


def _realised(
    context: Context, model: Callable[[int], Saved], current: int, versions: dict[date, int]
) -> tuple[Rows, dict[str, str]]:
    """The latest scorings whose outcomes are in, oldest first, with charts of the last."""
    from basketlift.features.examples import resolve_as_of
    from basketlift.features.plan import FeaturePlan
    from basketlift.reports.charts import evidence_charts
    from basketlift.scoring.verdicts import FIGURES, judged
    from basketlift.scoring.watching import closed_days, outcomes_by_day

    project, plan = context.project, FeaturePlan.of(model(current))
    as_of = resolve_as_of(project, plan, plan.event_tables, context.stored)
    closed = {day: versions[day] for day in closed_days(list(versions), plan, as_of)}
    same = {v for v in set(closed.values()) if FeaturePlan.of(model(v)).question == plan.question}
    alike = {
        day: model(v)
        for day, v in closed.items()
        if v in same and not model(v).knows_later_than(day)
    }
    scores, rows = context.workspace.read(SCORES), []
    for day, outcomes in outcomes_by_day(scores, plan, context.mart, as_of, alike):
        row, evidence = judged(outcomes, alike[day], project.profit, project.seed)
        rows.append({"as_of": day, "model_version": versions[day]} | plain(row))
    if not rows:
        return [], {}
    _store(context, PERFORMANCE, rows, dict.fromkeys(("examples", *FIGURES), "double"))
    return rows, dict(evidence_charts(plan.task, evidence))


def _store(context: Context, table: str, rows: Rows, columns: dict[str, str]) -> None:
    """Replaces the rows of the same dates."""
    columns = {"as_of": "date", "model_version": "int"} | columns
    new = context.spark.createDataFrame(
        [[row[name] for name in columns] for row in rows], ", ".join(map(" ".join, columns.items()))
    )
    days = ", ".join(sorted({f"'{row['as_of']}'" for row in rows}))
    context.workspace.replace(table, new.coalesce(1), f"as_of IN ({days})")


def _summary(facts: dict[str, Any]) -> list[str]:
    lines = [
        f"largest drift on {facts['scored_on']}: {row['title']}, PSI {row['psi']:.2f}"
        for row in facts["drift"][:1]
    ]
    lines += [
        f"scores of {row['as_of']}: {row['metric']} {number(row[row['metric']], 3)}, "
        f"promised {number(row['promised'], 3)}"
        for row in facts["realised"][-1:]
    ]
    return lines or ["no scored example has an outcome yet"]
