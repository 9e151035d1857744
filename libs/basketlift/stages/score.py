"""Scores today's entities with a registered model, from the model's own feature definitions."""

from __future__ import annotations

from datetime import date, datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from basketlift.stages.contract import Context, Outcome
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
            return _nothing("there is no champion yet")
        version, saved = registry.load(client, project.name, version)
    plan = FeaturePlan.model_validate(saved.card["plan"])
    with project_settings(context.spark, plan.timezone):
        as_of, rows = _rows_to_score(context, plan)
        if not (count := rows.count()):
            return _nothing("no example is open")
        context.step(f"scoring {count:,} examples")
        facts = {"as_of": as_of, "version": version, "scored": count}
        facts |= _write_scores(context, rows, saved, plan, facts)
    contacts = (
        ""
        if facts["cutoff"] is None
        else f"; {facts['contacts']:,} reach the cutoff of {facts['cutoff']:.3f}"
    )
    summary = f"{count:,} scored as of {as_of} by version {version}{contacts}"
    shared = f"{SCORES} held another project's scores, which are now only in its Delta history"
    return Outcome([summary], [shared] if context.follows_another_project("score") else [], facts)


def _nothing(reason: str) -> Outcome:
    return Outcome([f"nothing scored: {reason}"], facts={"scored": 0})


def _rows_to_score(context: Context, plan: FeaturePlan) -> tuple[date, DataFrame]:
    from basketlift.features.examples import examples_of, resolve_as_of
    from basketlift.project.target import EventTarget

    project = context.project
    event_tables = [group.table for group in plan.groups.values() if group.history_start]
    known = resolve_as_of(project, plan, event_tables, context.stored)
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
        "contact": F.col("score") >= F.lit(cutoff).cast("double"),
    }
    try:
        ranked = with_ranks(scored, facts["scored"]).withColumns(columns)
        first = [*keep, "as_of", "score", "rank", "decile", "contact"]
        workspace.replace(
            SCORES,
            ranked.select(*first, *(c for c in ranked.columns if c not in first)),
            f"as_of = '{facts['as_of']}'",
        )
        return {"cutoff": cutoff, "contacts": scored.where(columns["contact"]).count()}
    finally:
        scored.unpersist()
