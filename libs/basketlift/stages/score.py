"""Scores today's entities with a registered model, from the model's own feature definitions."""

from __future__ import annotations

from datetime import date, datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from basketlift.errors import ProjectError
from basketlift.reports.pages import figure
from basketlift.stages.contract import Context, Outcome
from basketlift.workspace.manifest import digest
from basketlift.workspace.tracking import tracking

if TYPE_CHECKING:
    from basketlift.features.plan import FeaturePlan
    from basketlift.learners.saved import Saved

SCORES, SCORED_ROWS = "results/scores", "results/scoring_rows"


def inputs(context: Context) -> object:
    project = context.project
    with tracking(project) as (client, _):
        from basketlift.workspace.registry import champion_version

        return project.score, project.score.model_version or champion_version(client, project.name)


def run(context: Context) -> Outcome:
    from basketlift.engine.settings import project_settings
    from basketlift.features.plan import FeaturePlan
    from basketlift.workspace import registry

    project = context.project
    context.keep_own("score", SCORES, SCORED_ROWS)
    with tracking(project) as (client, _):
        version = project.score.model_version or registry.champion_version(client, project.name)
        if version is None and "train" in context.stages:
            return Outcome(["nothing scored: there is no champion yet"], facts={"scored": 0})
        version, saved = registry.load(client, project.name, version)
    plan = FeaturePlan.of(saved)
    if plan.task != "number" and not 0 <= (project.score.cutoff or 0) <= 1:
        raise ProjectError("score.cutoff: this model's scores are probabilities.", "Give 0 to 1.")
    facts: dict[str, Any] = {"question": digest(plan.question)}
    warnings = _set_aside_other_scores(context, facts["question"])
    with project_settings(context.spark, plan.timezone):
        as_of, facts["scored"] = _write_open_examples(context, plan)
        if not facts["scored"]:
            return Outcome(["nothing scored: no example is open"], warnings, facts)
        context.step(f"scoring {facts['scored']:,} examples")
        facts |= {"as_of": as_of, "version": version}
        facts |= _write_scores(context, saved, plan, facts)
    if saved.knows_later_than(as_of):
        warnings.append(
            f"version {version} was trained as of {saved.card['as_of']}, so these scores draw on "
            "later outcomes and are no test of it"
        )
    summary = f"{facts['scored']:,} scored as of {as_of} by version {version}"
    if facts["cutoff"] is not None:
        summary += f"; {facts['contacts']:,} score {figure(facts['cutoff'])} or more"
    return Outcome([summary], warnings, facts)


def _set_aside_other_scores(context: Context, question: str) -> list[str]:
    """Scores that answer different questions never share the table."""
    last = context.workspace.manifest.latest.get("score")
    same = last and (last.project, last.facts.get("question")) == (context.project.name, question)
    if not last or not last.tables or same:
        return []
    context.workspace.begin()
    return [f"{SCORES} held scores for another question; they are now only in its history"]


def _write_open_examples(context: Context, plan: FeaturePlan) -> tuple[date, int]:
    """Returns the date of the scoring, and the number of examples."""
    from basketlift.engine.caching import cached
    from basketlift.features.building import as_inputs, with_features
    from basketlift.features.examples import examples_of, resolve_as_of
    from basketlift.project.target import EventTarget

    project = context.project
    known = resolve_as_of(project, plan, plan.event_tables, context.stored)
    as_of = known or datetime.now(ZoneInfo(plan.timezone)).date()
    cutoffs = [as_of] if isinstance(plan.target, EventTarget) else None
    examples = examples_of(plan, context.mart, known, project.seed, cutoffs)
    with cached(examples.where("_label IS NULL")) as rows:
        if count := rows.count():
            built = with_features(rows, plan, context.mart)
            inputs = as_inputs(built, plan)
            context.workspace.write(SCORED_ROWS, built.select(*plan.identifying, *inputs))
    return as_of, count


def _write_scores(
    context: Context, saved: Saved, plan: FeaturePlan, facts: dict[str, Any]
) -> dict[str, Any]:
    from pyspark.sql import functions as F

    from basketlift.engine.caching import cached
    from basketlift.scoring.ranking import with_ranks
    from basketlift.training.evaluation import with_scores

    workspace, settings = context.workspace, context.project.score
    keep = list(dict.fromkeys([*plan.key, *plan.identifying]))
    cutoff = saved.card["test"]["cutoff"] if settings.cutoff is None else settings.cutoff
    columns = {"as_of": F.lit(facts["as_of"]), "model_version": F.lit(facts["version"])}
    if cutoff is not None:
        columns["contact"] = F.col("score") >= cutoff
    if plan.classes:
        columns["probabilities"] = F.map_from_arrays(F.lit(list(plan.classes)), "probabilities")
    first = [*keep, "as_of", "score", "rank", "decile", *columns.keys() & {"contact"}]
    rows = workspace.read(SCORED_ROWS)
    with cached(with_scores(rows, saved.model, plan, keep, settings.reasons)) as scored:
        contacts = scored.agg(F.count_if(columns.get("contact", F.lit(False)))).collect()[0][0]
        ranked = with_ranks(scored, facts["scored"]).withColumns(columns)
        ordered = ranked.select(*first, *(c for c in ranked.columns if c not in first))
        workspace.replace(SCORES, ordered, f"as_of = '{facts['as_of']}'")
    return {"cutoff": cutoff, "contacts": contacts}
