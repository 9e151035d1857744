"""Scores today's entities with a registered model, from the model's own feature definitions."""

from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pyspark.sql import DataFrame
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
from basketlift.project.training import Profit
from basketlift.reports.pages import figure, money
from basketlift.scoring import eligibility, values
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
    by_profit = _ranks_by_profit(project.profit, saved, version)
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
            threshold=project.score.cutoff if by_profit else threshold,
            entity=plan.target.entity,
            profit=project.profit,
            by_profit=by_profit,
        )
        # Whoever made a doubted model the champion has overruled the doubt.
        is_trusted = not saved.card.doubt or version == champion
        rows, remarks = _valued_rows(context, saved, plan, scoring)
        scoring = _write_scores(context, rows, saved, plan, scoring, is_trusted)
    warnings += remarks + _about_the_model(saved, scoring, is_trusted)
    return Outcome(scoring, [_summary(scoring, is_trusted)], warnings)


def _threshold(given: float | None, saved: SavedModel, plan: FeaturePlan) -> float | None:
    if given is None:
        return saved.card.test.threshold
    if plan.task.strata and not plan.arms and not 0 <= given <= 1:
        raise ProjectError("score.cutoff: this model's scores are probabilities.", "Give 0 to 1.")
    return given


def _ranks_by_profit(profit: Profit | None, saved: SavedModel, version: int) -> bool:
    """Where values vary, or the task has no threshold, each row's own profit decides."""
    if values.lacks_estimate(saved.card, profit):
        raise ProjectError(
            f"profit.response_value: model version {version} has not learned this estimate.",
            "`basketlift run` trains one that has; it must become the champion.",
        )
    if profit is None or profit.costs or saved.classes:
        return False
    return profit.varies or saved.card.test.threshold is None


def _valued_rows(
    context: Context, saved: SavedModel, plan: FeaturePlan, scoring: ScoreResult
) -> tuple[DataFrame, list[str]]:
    """The open examples, with a `_value` if they are ranked by profit; and warnings."""
    project, rows, known = context.project, context.workspace.read(SCORED_ROWS), saved.card.value
    if not (scoring.by_profit and (profit := project.profit)):
        return rows, []
    if not profit.varies:
        return rows.withColumn("_value", F.lit(profit.value)), []
    warnings: list[str] = []
    if isinstance(source := profit.response_value, str):
        rows = values.with_column_values(rows, project, plan, context.mart, source)
        rows, warnings = values.without_gaps(rows)
    else:
        assert known is not None
        model = None
        if known.r2 and scoring.version:
            with tracking(project) as (client, _):
                model = registry.load_value(client, project.name, scoring.version).model
        rows = values.with_estimates(rows, plan, known, model)
    return rows.withColumn("_value", F.col("_value") * (profit.margin or 1.0)), warnings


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
    context: Context,
    rows: DataFrame,
    saved: SavedModel,
    plan: FeaturePlan,
    scoring: ScoreResult,
    is_trusted: bool,
) -> ScoreResult:
    """Returns the result with its contacts counted."""
    workspace, project = context.workspace, context.project
    keep = list(dict.fromkeys([*plan.key, *plan.identifying, *filter(None, [scoring.entity])]))
    columns = {"as_of": F.lit(scoring.as_of), "model_version": F.lit(scoring.version)}
    contact = F.lit(False)
    if scoring.threshold is not None:
        contact = columns["contact"] = F.lit(is_trusted) & (F.col("score") >= scoring.threshold)
    elif scoring.by_profit:
        contact = columns["contact"] = F.lit(is_trusted) & (F.col("expected_profit") > 0)
    if names := list(plan.task.outputs):
        each = plan.task.judged_column
        columns[each] = F.map_from_arrays(F.lit(names), each)
    first = [*keep, "as_of", "score", "rank", "decile", *columns.keys() & {"contact"}]
    valued = ["_value"] * scoring.by_profit
    rows = with_scores(rows, saved.model, plan, [*keep, *valued], project.score.reasons)
    if project.profit and scoring.by_profit:
        expected = F.col("score") * F.col("_value") - project.profit.cost
        rows = rows.withColumn("expected_profit", expected)
        rows = rows.withColumnRenamed("_value", "response_value")
    with cached(rows) as scored:
        counted = with_contacts(
            scoring, scored, contact, project.profit, plan.task.counts_responses
        )
        merit = "expected_profit" if scoring.by_profit else "score"
        ranked = with_ranks(scored, scoring.scored, merit).withColumns(columns)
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
