"""Scores today's entities with a registered model, from the model's own feature definitions."""

from datetime import date, datetime
from typing import NamedTuple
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
from basketlift.scoring import eligibility
from basketlift.scoring.event_checks import event_warnings
from basketlift.scoring.input_checks import input_warnings
from basketlift.scoring.outlook import with_contacts
from basketlift.scoring.ranking import with_ranks
from basketlift.scoring.results import ScoreResult
from basketlift.stages.context import Context, Outcome
from basketlift.training.evaluation import with_scores
from basketlift.training.results import TrainResult
from basketlift.workspace import registry
from basketlift.workspace.names import SCORED_ROWS, SCORES
from basketlift.workspace.tracking import champion_version, tracking


class _Open(NamedTuple):
    as_of: date
    examples: int
    warnings: list[str]


def run(context: Context) -> Outcome:
    project, trained = context.project, context.workspace.manifest.result(TrainResult)
    context.workspace.keep(SCORES, SCORED_ROWS)
    with tracking(project) as (client, _):
        champion = champion_version(client, project.name)
        version = project.score.model_version or champion
        if version is None and trained and trained.doubt:
            raise eligibility.no_champion(trained.version, trained.doubt)
        if version is None and "train" in context.stages:
            return Outcome(ScoreResult(), ["nothing scored: there is no champion yet"])
        version, saved = registry.load(client, project.name, version)
    plan = FeaturePlan.of(saved)
    eligibility.require(version, plan, project, context.workspace.manifest)
    threshold, question = _threshold(project.score.cutoff, saved, plan), str(plan.question)
    warnings = _set_aside_other_scores(context, question)
    with project_settings(context.spark, plan.timezone):
        found = _write_open_examples(context, plan)
        if not found.examples:
            nothing = ScoreResult(question=question)
            return Outcome(nothing, ["nothing scored: no example is open"], warnings)
        warnings += found.warnings
        warnings += input_warnings(context.workspace.read(SCORED_ROWS), plan.inputs, saved.card)
        context.step(f"scoring {found.examples:,} examples")
        scoring = ScoreResult(
            question=question,
            scored=found.examples,
            as_of=found.as_of,
            version=version,
            threshold=threshold,
            entity=plan.target.entity,
        )
        # Whoever made a doubted model the champion has overruled the doubt.
        is_trusted = not saved.card.doubt or version == champion
        scoring = _write_scores(context, saved, plan, scoring, is_trusted)
    warnings += _about_the_model(saved, scoring, is_trusted)
    return Outcome(scoring, [_summary(scoring, is_trusted)], warnings)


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


def _write_open_examples(context: Context, plan: FeaturePlan) -> _Open:
    project = context.project
    known = resolve_as_of(project, plan, plan.event_tables, context.stored)
    as_of = known or datetime.now(ZoneInfo(plan.timezone)).date()
    cutoffs = [as_of] if isinstance(plan.target, EventTarget) else None
    examples = examples_of(plan, context.mart, known, project.seed, cutoffs)
    with cached(examples.where("_label IS NULL")) as rows:
        reach = F.max("_at").cast("date") if plan.dated else F.lit(None)
        count, through = rows.agg(F.count("*"), reach).collect()[0]
        warnings = event_warnings(project, plan, context.stored, through) if through else []
        if count:
            require_matching_keys(plan, context.mart)
            built = with_features(rows, plan, context.mart)
            inputs = as_inputs(built, plan)
            context.workspace.write(SCORED_ROWS, built.select(*plan.identifying, *inputs))
    return _Open(as_of, count, warnings)


def _write_scores(
    context: Context, saved: SavedModel, plan: FeaturePlan, scoring: ScoreResult, is_trusted: bool
) -> ScoreResult:
    """Returns the result with its contacts counted."""
    workspace, project = context.workspace, context.project
    keep = list(dict.fromkeys([*plan.key, *plan.identifying, *filter(None, [scoring.entity])]))
    columns = {"as_of": F.lit(scoring.as_of), "model_version": F.lit(scoring.version)}
    contact = F.lit(False)
    if scoring.threshold is not None:
        contact = columns["contact"] = F.lit(is_trusted) & (F.col("score") >= scoring.threshold)
    if plan.classes:
        columns["probabilities"] = F.map_from_arrays(F.lit(list(plan.classes)), "probabilities")
    first = [*keep, "as_of", "score", "rank", "decile", *columns.keys() & {"contact"}]
    rows = workspace.read(SCORED_ROWS)
    with cached(with_scores(rows, saved.model, plan, keep, project.score.reasons)) as scored:
        counted = with_contacts(
            scoring, scored, contact, project.profit, plan.task.counts_responses
        )
        ranked = with_ranks(scored, scoring.scored).withColumns(columns)
        ordered = ranked.select(*first, *(c for c in ranked.columns if c not in first))
        workspace.replace(SCORES, ordered, f"as_of = '{scoring.as_of}'")
    return counted


def _about_the_model(saved: SavedModel, scoring: ScoreResult, is_trusted: bool) -> list[str]:
    found = []
    if saved.card.doubt:
        action = "Do not rely on this list" if is_trusted else "Nobody is marked for contact"
        found.append(f"version {scoring.version} made the list: {saved.card.doubt}. {action}")
    if scoring.as_of and saved.knows_later_than(scoring.as_of):
        found.append(
            f"version {scoring.version} was trained as of {saved.card.as_of}, so these scores draw "
            "on later outcomes. Do not take them for a test of it"
        )
    return found


def _summary(scoring: ScoreResult, is_trusted: bool) -> str:
    line = f"{scoring.scored:,} scored as of {scoring.as_of} by version {scoring.version}"
    if scoring.threshold is None or not is_trusted:
        return line
    line += f"; {scoring.contacts:,} score {figure(scoring.threshold)} or more"
    if scoring.contacted_entities not in (None, scoring.contacts):
        line += f" ({scoring.contacted_entities:,} different {scoring.entity})"
    outlook = scoring.outlook
    if outlook and outlook.cost is not None and outlook.profit is not None:
        line += f"; contacting them costs {outlook.cost:,.0f} and should earn {outlook.profit:,.0f}"
    return line
