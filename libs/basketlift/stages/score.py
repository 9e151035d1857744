"""Scores today's entities with a registered model, from the model's own feature definitions."""

from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.settings import project_settings
from basketlift.features.building import as_inputs, with_features
from basketlift.features.examples import examples_of, resolve_as_of
from basketlift.features.matching import require_matching_keys
from basketlift.features.plan import FeaturePlan
from basketlift.features.questions import Question
from basketlift.project.target import EventTarget
from basketlift.reports.pages import figure, money
from basketlift.scoring.event_checks import event_warnings
from basketlift.scoring.input_checks import input_warnings
from basketlift.scoring.lists import ListMaker
from basketlift.scoring.outlook import with_contacts
from basketlift.scoring.results import ScoreResult
from basketlift.stages.context import Context, Outcome
from basketlift.words import counted
from basketlift.workspace import registry
from basketlift.workspace.names import SCORED_ROWS, SCORES


class _Open(NamedTuple):
    as_of: date
    examples: int
    warnings: list[str]


def run(context: Context) -> Outcome:
    project, workspace = context.project, context.workspace
    workspace.keep(SCORES, SCORED_ROWS)
    maker = ListMaker.of(project, workspace.manifest)
    if maker is None and "train" in context.stages:
        return Outcome(ScoreResult(), ["nothing scored: there is no champion yet"])
    if maker is None:
        raise registry.no_champion(project.name)
    plan, question = maker.plan, str(maker.plan.question)
    warnings = _set_aside_other_scores(context, question)
    with project_settings(context.spark, plan.timezone):
        found = _write_open_examples(context, plan)
        if not found.examples:
            nothing = ScoreResult(question=question)
            return Outcome(nothing, ["nothing scored: no example is open"], warnings)
        warnings += found.warnings
        warnings += input_warnings(workspace.read(SCORED_ROWS), plan.inputs, maker.saved.card)
        context.step(f"scoring {counted(found.examples, 'example')}")
        scoring = ScoreResult(
            question=question,
            scored=found.examples,
            as_of=found.as_of,
            version=maker.version,
            threshold=maker.threshold,
            entity=plan.target.entity,
            profit=project.profit,
            by_profit=maker.by_profit,
        )
        rows, remarks = maker.valued(workspace.read(SCORED_ROWS), context.mart)
        scoring = _write_scores(context, rows, maker, scoring, found.as_of)
    warnings += remarks + maker.warnings(found.as_of)
    return Outcome(scoring, [_summary(scoring, maker.is_trusted)], warnings)


def scoring_date(context: Context, plan: FeaturePlan) -> tuple[date | None, date]:
    """The `as_of` if the project or its events give one; and that date, or else today."""
    known = resolve_as_of(context.project, plan, plan.event_tables, context.stored)
    return known, known or datetime.now(ZoneInfo(plan.timezone)).date()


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
    known, as_of = scoring_date(context, plan)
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
    context: Context, rows: DataFrame, maker: ListMaker, scoring: ScoreResult, as_of: date
) -> ScoreResult:
    """Returns the result with its contacts counted."""
    plan, profit = maker.plan, context.project.profit
    keep = list(dict.fromkeys([*plan.key, *plan.identifying, *filter(None, [scoring.entity])]))
    contact = F.lit(False) if maker.contact is None else maker.contact
    with cached(maker.scored(rows, keep)) as scored:
        counted = with_contacts(scoring, scored, contact, profit, plan.task.counts_responses)
        ranked = maker.ranked(scored, scoring.scored, keep, as_of)
        context.workspace.replace(SCORES, ranked, f"as_of = '{as_of}'")
    return counted


def _summary(scoring: ScoreResult, is_trusted: bool) -> str:
    line = f"{scoring.scored:,} scored as of {scoring.as_of} by version {scoring.version}"
    if not is_trusted or (scoring.threshold is None and not scoring.by_profit):
        return line
    reach = f"score {figure(scoring.threshold)} or more"
    line += f"; {scoring.contacts:,} {'should pay off' if scoring.threshold is None else reach}"
    if scoring.contacted_entities not in (None, scoring.contacts):
        line += f" ({scoring.contacted_entities:,} different {scoring.entity})"
    outlook = scoring.outlook
    if outlook and outlook.cost is not None and outlook.profit is not None:
        currency = scoring.profit.currency if scoring.profit else None
        cost, profit = (money(round(each), currency) for each in (outlook.cost, outlook.profit))
        line += f"; contacting them costs {cost} and should earn {profit}"
    return line
