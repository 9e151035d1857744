"""Scores today's entities with a registered model, from the model's own feature definitions."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.settings import project_settings
from basketlift.errors import ProjectError
from basketlift.features.building import as_inputs, with_features
from basketlift.features.examples import examples_of, resolve_as_of
from basketlift.features.matching import require_matching_keys
from basketlift.features.plan import FeaturePlan
from basketlift.features.questions import Question
from basketlift.models.saved import SavedModel
from basketlift.project.target import EventTarget
from basketlift.reports.pages import figure
from basketlift.scoring.ranking import with_ranks
from basketlift.scoring.results import ScoreResult
from basketlift.stages.context import Context, Outcome
from basketlift.training.evaluation import with_scores
from basketlift.workspace import registry
from basketlift.workspace.names import SCORED_ROWS, SCORES
from basketlift.workspace.tracking import champion_version, tracking


def run(context: Context) -> Outcome:
    project = context.project
    context.workspace.keep(SCORES, SCORED_ROWS)
    with tracking(project) as (client, _):
        version = project.score.model_version or champion_version(client, project.name)
        if version is None and "train" in context.stages:
            return Outcome(ScoreResult(), ["nothing scored: there is no champion yet"])
        version, saved = registry.load(client, project.name, version)
    plan = FeaturePlan.of(saved)
    threshold = _threshold(project.score.cutoff, saved, plan)
    question = str(plan.question)
    warnings = _set_aside_other_scores(context, question)
    with project_settings(context.spark, plan.timezone):
        as_of, scored = _write_open_examples(context, plan)
        if not scored:
            nothing = ScoreResult(question=question)
            return Outcome(nothing, ["nothing scored: no example is open"], warnings)
        context.step(f"scoring {scored:,} examples")
        scoring = ScoreResult(
            question=question, scored=scored, as_of=as_of, version=version, threshold=threshold
        )
        contacts = _write_scores(context, saved, plan, scoring)
    if saved.knows_later_than(as_of):
        warnings.append(
            f"version {version} was trained as of {saved.card.as_of}, so these scores draw on "
            "later outcomes and are no test of it"
        )
    summary = f"{scored:,} scored as of {as_of} by version {version}"
    if threshold is not None:
        summary += f"; {contacts:,} score {figure(threshold)} or more"
    return Outcome(scoring.model_copy(update={"contacts": contacts}), [summary], warnings)


def _threshold(given: float | None, saved: SavedModel, plan: FeaturePlan) -> float | None:
    if given is None:
        return saved.card.test.threshold
    if plan.task.strata and not 0 <= given <= 1:
        raise ProjectError("score.cutoff: this model's scores are probabilities.", "Give 0 to 1.")
    return given


def _set_aside_other_scores(context: Context, question: str) -> list[str]:
    """Scores that answer different questions never share the table."""
    last = context.workspace.manifest.latest.get("score")
    if not last or not last.tables:
        return []
    asked_before = Question.parse(last.result(ScoreResult).question)
    if (last.project, asked_before) == (context.project.name, Question.parse(question)):
        return []
    context.workspace.begin()
    return [f"{SCORES} held scores for another question; they are now only in its history"]


def _write_open_examples(context: Context, plan: FeaturePlan) -> tuple[date, int]:
    """Returns the date of the scoring, and the number of examples."""
    project = context.project
    known = resolve_as_of(project, plan, plan.event_tables, context.stored)
    as_of = known or datetime.now(ZoneInfo(plan.timezone)).date()
    cutoffs = [as_of] if isinstance(plan.target, EventTarget) else None
    examples = examples_of(plan, context.mart, known, project.seed, cutoffs)
    with cached(examples.where("_label IS NULL")) as rows:
        if count := rows.count():
            require_matching_keys(plan, context.mart)
            built = with_features(rows, plan, context.mart)
            inputs = as_inputs(built, plan)
            context.workspace.write(SCORED_ROWS, built.select(*plan.identifying, *inputs))
    return as_of, count


def _write_scores(
    context: Context, saved: SavedModel, plan: FeaturePlan, scoring: ScoreResult
) -> int:
    """Returns the number of contacts."""
    workspace, reasons = context.workspace, context.project.score.reasons
    keep = list(dict.fromkeys([*plan.key, *plan.identifying]))
    columns = {"as_of": F.lit(scoring.as_of), "model_version": F.lit(scoring.version)}
    if scoring.threshold is not None:
        columns["contact"] = F.col("score") >= scoring.threshold
    if plan.classes:
        columns["probabilities"] = F.map_from_arrays(F.lit(list(plan.classes)), "probabilities")
    first = [*keep, "as_of", "score", "rank", "decile", *columns.keys() & {"contact"}]
    rows = workspace.read(SCORED_ROWS)
    with cached(with_scores(rows, saved.model, plan, keep, reasons)) as scored:
        contacts = scored.agg(F.count_if(columns.get("contact", F.lit(False)))).collect()[0][0]
        ranked = with_ranks(scored, scoring.scored).withColumns(columns)
        ordered = ranked.select(*first, *(c for c in ranked.columns if c not in first))
        workspace.replace(SCORES, ordered, f"as_of = '{scoring.as_of}'")
    return int(contacts)
