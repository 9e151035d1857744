"""Compares models, tests the winner, logs the evidence and registers the model."""

from __future__ import annotations

import json
from datetime import date
from typing import TYPE_CHECKING, Any

from basketlift.errors import redact
from basketlift.reports.pages import figure, render_index
from basketlift.stages.contract import Context, Outcome, plain
from basketlift.workspace.manifest import TableVersion
from basketlift.workspace.tracking import tracking, tracking_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from basketlift.learners.saved import Saved
    from basketlift.training.promotion import Contest

EXAMPLES, PREDICTIONS = "results/examples", "results/predictions"


def inputs(context: Context) -> object:
    project = context.project
    sections = {"models", "validation", "preparation", "search", "profit", "seed", "promote"}
    return project.model_dump(include=sections), redact(tracking_uri(project)).replace(
        project.workspace, ""
    )


def run(context: Context) -> Outcome:
    project, features = context.project, context.facts("features")
    with tracking(project) as (client, experiment):
        from basketlift.training import runs
        from basketlift.workspace import registry

        name = f"{project.name} {features['as_of'] or ''}".strip()
        with runs.run(client, experiment, name) as run_id:
            saved, facts, contest = _train(context)
            facts["run_id"] = run_id
            context.step("logging to MLflow")
            runs.log_candidates(client, experiment, run_id, facts["candidates"])
            runs.log_evidence(client, run_id, facts)
            runs.log_lineage(client, run_id, redact(project.workspace), _lineage(context))
            facts["promoted"], facts["promotion"] = _deserves_promotion(context, client, contest)
            facts["version"] = registry.register(client, project.name, run_id, saved)
            outcome = Outcome(_summary(facts), _warnings(facts), facts)
            client.log_text(run_id, _report(context, outcome), "report.html")
            if facts["promoted"]:
                registry.set_champion(client, project.name, facts["version"])
    return outcome


def _train(context: Context) -> tuple[Saved, dict[str, Any], Contest]:
    """The winner with its card, the evidence for it, and its case against a champion."""
    from basketlift.features.plan import FeaturePlan
    from basketlift.learners.saved import Saved
    from basketlift.training.promotion import Contest
    from basketlift.training.trainer import Trainer

    project, workspace, features = context.project, context.workspace, context.facts("features")
    plan = FeaturePlan.model_validate_json(features["plan"])
    trainer = Trainer(project, plan, workspace.read(EXAMPLES), context.step)
    model, validation = trainer.choose(features["timeline"]["fold_starts"])
    context.step("testing the winner")
    workspace.write(PREDICTIONS, trainer.scored_test(model))
    predictions = workspace.read(PREDICTIONS)
    trainer.judge(model, validation, predictions, features["splits"]["test"]["examples"])
    facts = _presentable(trainer.facts | {"target": _target_words(context)})
    card = {
        "plan": json.loads(features["plan"]),
        "as_of": features["as_of"],
        "examples": workspace.versions_read[EXAMPLES].model_dump(),
        "last_training": features["timeline"]["last_training"],
        "metric": trainer.metric,
        "histograms": trainer.histograms,
        "test": {name: facts["test"].get(name) for name in ("metrics", "intervals", "cutoff")},
    }
    as_of = features["as_of"] and date.fromisoformat(features["as_of"])
    contest = Contest(predictions, plan, context.mart, as_of, project.seed, trainer.metric)
    return Saved(model, card), facts, contest


def _lineage(context: Context) -> dict[str, TableVersion]:
    workspace = context.workspace
    return workspace.manifest.latest["features"].read | {
        EXAMPLES: workspace.versions_read[EXAMPLES]
    }


def _report(context: Context, outcome: Outcome) -> str:
    features = dict(context.workspace.manifest.latest["features"])
    return render_index(context.project.name, {"train": vars(outcome), "features": features})


def _presentable(facts: dict[str, Any]) -> dict[str, Any]:
    from basketlift.reports.charts import add_pruning_chart, evidence_charts

    charts = evidence_charts(facts["task"], facts["test"])
    if steps := facts["readable"].get("tree", {}).get("pruning"):
        add_pruning_chart(charts, steps)
    facts["test"].pop("curves", None)
    return plain(facts | {"charts": charts})


def _target_words(context: Context) -> str:
    from basketlift.project.target import ColumnTarget

    target = context.project.target
    assert target is not None
    if isinstance(target, ColumnTarget):
        return target.column + (f" is {' or '.join(target.positive)}" if target.positive else "")
    kinds = {"any of": target.any, "none of": target.none}
    event = next(
        (f"{word} {target.events} where {sql}" for word, sql in kinds.items() if sql), None
    )
    event = event or (
        f"total {target.sum}" if target.sum else f"a basket with {' + '.join(target.rule or ())}"
    )
    return f"{event.removesuffix(' where true')} within {target.horizon}"


def _deserves_promotion(
    context: Context, client: MlflowClient, contest: Contest
) -> tuple[bool, str]:
    from basketlift.workspace import registry

    project = context.project
    if project.promote != "better":
        return project.promote == "always", f"promote is {project.promote}"
    version = registry.champion_version(client, project.name)
    if version is None:
        return True, "it is the first"
    context.step("comparing with the champion")
    _, champion = registry.load(client, project.name, version)
    return contest.decide(
        champion,
        context.workspace.read_snapshot(EXAMPLES, TableVersion(**champion.card["examples"])),
    )


def _summary(facts: dict[str, Any]) -> list[str]:
    test, winner = facts["test"], facts["candidates"][0]
    shown = {
        "binary": ("auc", "lift_top10"),
        "classes": ("accuracy", "log_loss"),
        "number": ("rmse", "r2"),
    }
    names = shown[facts["task"]]

    def figures(metrics: dict[str, float | None]) -> str:
        return ", ".join(
            f"{name} {metrics[name]:.3f}" for name in names if metrics[name] is not None
        )

    lines = [
        f"winner of {len(facts['candidates'])} on {facts['validation']}: {winner['name']}, "
        f"{figures(winner['cv'])}",
        f"test: {figures(test['metrics'])}",
    ]
    if facts["search_rows"] < facts["training_rows"]:
        final = "all" if facts["refitted"] else "the same"
        lines.append(
            f"searched on {facts['search_rows']:,} of {facts['training_rows']:,} rows; the winner "
            f"was fitted on {final}"
        )
    if profit := test.get("profit"):
        lines.append(
            f"contacting {profit['contacts']:,.0f} with a score from {figure(test['cutoff'])} "
            f"earns {profit['profit']:,.0f} in the test"
        )
    lines += [row["verdict"] for row in (facts["ladder"] or {}).get("groups", [])]
    role = "the champion" if facts["promoted"] else "not the champion"
    return [*lines, f"model version {facts['version']} is {role}: {facts['promotion']}"]


def _warnings(facts: dict[str, Any]) -> list[str]:
    merit = "R²" if facts["task"] == "number" else "AUC"
    leaks = [
        f"suspected leak: {single['title']} alone reaches {merit} {single['merit']:.3f}; exclude "
        "it if it is an id, or known only after the outcome"
        for single in facts["singles"]
        if single["suspect"]
    ]
    rare = [
        f"class '{name}' has only {size} training examples; if it is a misspelling, `map` it"
        for name, size in facts["class_sizes"].items()
        if size < 5
    ]
    failed = [
        f"{each['name']} was left out: {each['failure']}"
        for each in facts["candidates"]
        if each["failure"]
    ]
    return leaks + rare + failed + _shifted_rate(facts)


def _shifted_rate(facts: dict[str, Any]) -> list[str]:
    """A ranking can hold while the rate moves, but a cutoff chosen for profit then does not."""
    if facts["task"] != "binary":
        return []
    seen, expected, examples = (facts["test"][name] for name in ("mean", "mean_score", "examples"))
    by_chance = 3 * (expected * (1 - expected) / examples) ** 0.5
    if abs(seen - expected) <= max(by_chance, expected / 4):
        return []
    return [
        f"{seen:.1%} responded in the test where the scores expected {expected:.1%}; the ranking "
        "is unaffected, but treat the probabilities and the cutoff with care"
    ]
