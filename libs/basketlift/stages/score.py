"""Scores today's entities with a registered model, from the model's own feature definitions."""

from __future__ import annotations

from datetime import date, datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from basketlift.errors import ProjectError
from basketlift.stages.contract import Context, Outcome
from basketlift.workspace.manifest import digest
from basketlift.workspace.tracking import tracking

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.learners.saved import Saved

SCORES, SCORED_ROWS = "results/scores", "results/scoring_rows"


def inputs(context: Context) -> object:
    project = context.project
    with tracking(project) as (client, _):
        from basketlift.workspace.registry import champion_version

        return project.score, project.score.model_version or champion_version(client, project.name)


def run(context: Context) -> Outcome:
    from basketlift.features.plan import FeaturePlan
    from basketlift.workspace import registry
    from basketlift.workspace.session import project_settings

    project = context.project
    context.keep_own("score", SCORES, SCORED_ROWS)
    with tracking(project) as (client, _):
        version = project.score.model_version or registry.champion_version(client, project.name)
        if version is None and "train" in context.stages:
            return Outcome(["nothing scored: there is no champion yet"], facts={"scored": 0})
        version, saved = registry.load(client, project.name, version)
    plan = FeaturePlan.model_validate(saved.card["plan"])
    if plan.task != "number" and not 0 <= (project.score.cutoff or 0) <= 1:
        raise ProjectError("score.cutoff: this model's scores are probabilities.", "Give 0 to 1.")
    question, warnings = digest(plan.question), []
    last = context.workspace.manifest.latest.get("score")
    if (
        last
        and last.tables
        and (last.project, last.facts.get("question")) != (project.name, question)
    ):
        context.workspace.begin()
        warnings = [f"{SCORES} held scores for another question; they are now only in its history"]
    with project_settings(context.spark, plan.timezone):
        as_of, rows = _rows_to_score(context, plan)
        if not (count := rows.count()):
            return Outcome(
                ["nothing scored: no example is open"],
                warnings,
                {"scored": 0, "question": question},
            )
        context.step(f"scoring {count:,} examples")
        facts = {"as_of": as_of, "version": version, "scored": count, "question": question}
        facts |= _write_scores(context, rows, saved, plan, facts)
    contacts = (
        ""
        if facts["cutoff"] is None
        else f"; {facts['contacts']:,} reach the cutoff of {facts['cutoff']:.3f}"
    )
    summary = f"{count:,} scored as of {as_of} by version {version}{contacts}"
    return Outcome([summary], warnings, facts)


def _rows_to_score(context: Context, plan: FeaturePlan) -> tuple[date, DataFrame]:
    from basketlift.features.examples import examples_of, resolve_as_of
    from basketlift.project.target import EventTarget

    project = context.project
    known = resolve_as_of(project, plan, plan.event_tables, context.stored)
    as_of = known or datetime.now(ZoneInfo(plan.timezone)).date()
    cutoffs = [as_of] if isinstance(plan.target, EventTarget) else None
    return as_of, examples_of(plan, context.mart, known, project.seed, cutoffs).where(
        "_label IS NULL"
    )


def _write_scores(
    context: Context, rows: DataFrame, saved: Saved, plan: FeaturePlan, facts: dict[str, Any]
) -> dict[str, Any]:
    from pyspark.sql import functions as F

    from basketlift.features.building import as_inputs, with_features
    from basketlift.scoring.ranking import with_ranks
    from basketlift.training.evaluation import with_scores

    workspace, settings = context.workspace, context.project.score
    built = with_features(rows, plan, context.mart)
    workspace.write(SCORED_ROWS, built.select(*plan.identifying, *as_inputs(built, plan)))
    keep = list(dict.fromkeys([*plan.key, *plan.identifying]))
    scored = with_scores(
        workspace.read(SCORED_ROWS), saved.model, plan, keep, settings.reasons
    ).persist()
    cutoff = saved.card["test"]["cutoff"] if settings.cutoff is None else settings.cutoff
    columns = {
        "as_of": F.lit(facts["as_of"]),
        "model_version": F.lit(facts["version"]),
    }
    if cutoff is not None:
        columns["contact"] = F.col("score") >= cutoff
    if plan.classes:
        columns["probabilities"] = F.map_from_arrays(F.lit(list(plan.classes)), "probabilities")
    try:
        ranked = with_ranks(scored, facts["scored"]).withColumns(columns)
        first = [*keep, "as_of", "score", "rank", "decile", *columns.keys() & {"contact"}]
        workspace.replace(
            SCORES,
            ranked.select(*first, *(c for c in ranked.columns if c not in first)),
            f"as_of = '{facts['as_of']}'",
        )
        return {
            "cutoff": cutoff,
            "contacts": scored.where(columns.get("contact", F.lit(False))).count(),
        }
    finally:
        scored.unpersist()
