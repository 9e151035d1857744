"""Compares the latest scoring with the model's test, and closed scorings with their outcomes."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING, Any

from basketlift.stages.contract import Context, Outcome, plain
from basketlift.stages.score import SCORED_ROWS, SCORES
from basketlift.workspace.tracking import tracking

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from basketlift.features.plan import FeaturePlan
    from basketlift.learners.saved import Saved

DRIFT, PERFORMANCE = "results/drift", "results/performance"
_DAYS_JUDGED = 12
_METRICS = ("auc", "lift_top10", "log_loss", "rmse", "r2", "profit", "promised")


def inputs(context: Context) -> object:
    return context.project.monitor, context.project.profit, context.facts("score")


def run(context: Context) -> Outcome:
    from basketlift.features.plan import FeaturePlan
    from basketlift.project.operations import Monitor
    from basketlift.training import runs
    from basketlift.workspace import registry
    from basketlift.workspace.session import project_settings

    project, scoring = context.project, context.facts("score")
    settings = project.monitor or Monitor()
    context.keep_own("monitor", DRIFT, PERFORMANCE)
    if not context.workspace.has(SCORES):
        return Outcome(
            ["nothing has been scored yet"], facts={"drift": [], "realised": [], "charts": {}}
        )
    with tracking(project) as (client, experiment):
        version, saved = registry.load(client, project.name, scoring.get("version"))
        plan = FeaturePlan.model_validate(saved.card["plan"])
        with project_settings(context.spark, plan.timezone):
            drift = _drift(context, saved, plan, scoring) if scoring["scored"] else []
            realised, charts = _realised(context, client, plan)
        drifted = [
            row
            for row in drift
            if row["psi"] > settings.max_psi and row["name"] not in settings.ignore
        ]
        alarms = [f"{row['title']} has drifted (PSI {row['psi']:.2f})" for row in drifted[:5]]
        for row in [row for row in realised if row["model_version"] == version][-1:]:
            if (
                None not in (row["high"], row["promised"])
                and row["high"] < row["promised"] - settings.max_drop
            ):
                alarms.append(
                    f"{row['metric']} was {row[row['metric']]:.3f} on {row['as_of']}, against "
                    f"{row['promised']:.3f} in the model's test"
                )
        with runs.run(client, experiment, f"monitor {scoring.get('as_of', '')}") as run_id:
            metrics = {f"psi_{row['name']}": row["psi"] for row in drift} | {"alarms": len(alarms)}
            metrics |= {f"realised_{name}": row[name] for row in realised[-1:] for name in _METRICS}
            runs.log(client, run_id, {"model_version": version}, metrics)
            runs.log_charts(client, run_id, charts)
    summary = [f"largest drift: {row['title']}, PSI {row['psi']:.2f}" for row in drift[:1]]
    summary += [
        f"scores of {r['as_of']}: {r['metric']} {r[r['metric']] or 0:.3f}, promised "
        f"{r['promised'] or 0:.3f}"
        for r in realised[-1:]
    ]
    facts = {
        "version": version,
        "drift": drift,
        "realised": realised,
        "charts": charts,
        "max_psi": settings.max_psi,
    }
    return Outcome(summary or ["no scored example has an outcome yet"], facts=facts, alarms=alarms)


def _drift(
    context: Context, saved: Saved, plan: FeaturePlan, scoring: dict[str, Any]
) -> list[dict[str, Any]]:
    from basketlift.scoring.watching import drift

    titles = {each.column: each.title for each in plan.inputs} | {"score": "the score"}
    found = sorted(
        drift(context.workspace.read(SCORED_ROWS), saved, plan).items(), key=lambda pair: -pair[1]
    )
    rows = [
        (date.fromisoformat(scoring["as_of"]), scoring["version"], name, psi) for name, psi in found
    ]
    table = context.spark.createDataFrame(
        rows, "as_of date, model_version int, name string, psi double"
    )
    context.workspace.replace(DRIFT, table.coalesce(1), f"as_of = '{scoring['as_of']}'")
    return [{"name": name, "title": titles[name], "psi": psi} for name, psi in found]


def _realised(
    context: Context, client: MlflowClient, plan: FeaturePlan
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The latest scorings whose outcomes are in, oldest first, with charts of the last."""
    import numpy as np

    from basketlift.features.examples import resolve_as_of
    from basketlift.features.plan import FeaturePlan
    from basketlift.project.target import EventTarget
    from basketlift.scoring.watching import with_outcomes
    from basketlift.training.evaluation import collect_outcomes
    from basketlift.workspace import registry

    project, scores = context.project, context.workspace.read(SCORES)
    as_of = resolve_as_of(project, plan, plan.event_tables, context.stored)
    versions = dict(
        sorted(map(tuple, scores.select("as_of", "model_version").distinct().collect()))
    )
    if isinstance(plan.target, EventTarget):
        versions = {
            day: v
            for day, v in versions.items()
            if as_of and plan.target.horizon.after(day) <= as_of
        }
        versions = dict(list(versions.items())[-_DAYS_JUDGED:])
    cards = {v: registry.load(client, project.name, v)[1].card for v in set(versions.values())}
    cards = {
        v: card
        for v, card in cards.items()
        if FeaturePlan.model_validate(card["plan"]).question == plan.question
    }
    if not cards:
        return [], {}
    closed = with_outcomes(scores, plan, context.mart, as_of, list(versions), cards)
    outcomes, beside = collect_outcomes(closed, plan, closed.count(), ["as_of"])
    charts: dict[str, str] = {}
    days, rows = np.array(beside["as_of"].to_pylist()), []
    for day in sorted(set(days))[-_DAYS_JUDGED:]:
        row, charts = _judged(context, outcomes.take(days == day), plan, cards[versions[day]])
        rows.append({"as_of": day, "model_version": versions[day]} | row)
    if rows:
        schema = "as_of date, model_version int, examples double, " + ", ".join(
            f"{name} double" for name in _METRICS
        )
        stored = [
            [row[name] for name in ("as_of", "model_version", "examples", *_METRICS)]
            for row in rows
        ]
        listed = ", ".join(f"'{row['as_of']}'" for row in rows)
        context.workspace.replace(
            PERFORMANCE,
            context.spark.createDataFrame(stored, schema).coalesce(1),
            f"as_of IN ({listed})",
        )
    return rows, charts


def _judged(
    context: Context, outcomes: Any, plan: FeaturePlan, card: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    from basketlift.metrics.evidence import evidence
    from basketlift.metrics.outcomes import merit_metric
    from basketlift.reports.charts import evidence_charts

    project, metric = context.project, merit_metric(plan.task)
    found = evidence(outcomes, card["test"]["cutoff"], plan.classes, project.profit, project.seed)
    row = (
        dict.fromkeys(_METRICS)
        | found["metrics"]
        | {
            "examples": found["examples"],
            "profit": found.get("profit", {}).get("profit"),
            "metric": metric,
            "promised": card["test"]["metrics"][metric],
            "promised_lift": card["test"]["metrics"]["lift_top10"],
            "high": found["intervals"][metric][1],
        }
    )
    return plain(row), dict(evidence_charts(plan.task, found))
