"""The scores from which a campaign may be drawn: today's, for today's question, and trusted."""

from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.campaigns.selection import current_rows, entity_columns, id_of
from basketlift.errors import DataRefused, NoList, ProjectError
from basketlift.features.examples import resolve_as_of
from basketlift.features.plan import FeaturePlan
from basketlift.project.labels import label_definition
from basketlift.project.training import Profit
from basketlift.scoring import eligibility
from basketlift.scoring.results import ScoreResult
from basketlift.stages.context import Context
from basketlift.workspace import registry
from basketlift.workspace.manifest import Entry
from basketlift.workspace.names import SCORES
from basketlift.workspace.tracking import champion_version, tracking

_OF_SCORES = ("score", "rank", "decile", "model_version", "action")
_OF_MONEY = ("response_value", "expected_profit")


class Scores(NamedTuple):
    rows: DataFrame
    """With `contact`, `_entity` and `_key` as text, and the `_merit` by which they are ranked."""
    as_of: date
    version: int
    plan: FeaturePlan
    by_profit: bool
    marks_contacts: bool
    warnings: list[str]


def current_scores(context: Context) -> Scores:
    project, workspace = context.project, context.workspace
    latest = context.entry("score")
    if not workspace.has(SCORES):
        raise NoList("Nothing has been scored, so no campaign was drawn.", "Use `basketlift run`.")
    table = workspace.read(SCORES)
    filled = [
        F.count(name) > 0 if name in table.columns else F.lit(False)
        for name in ("expected_profit", "contact")
    ]
    days = {
        row[0]: row[1:] for row in table.groupBy("as_of", "model_version").agg(*filled).collect()
    }
    newest = latest.result(ScoreResult).as_of or max(days)
    with tracking(project) as (client, _):
        version = days.get(project.as_of, days[newest])[0]
        saved = registry.load(client, project.name, version)[1]
        as_of, day = _dates(context, FeaturePlan.of(saved), latest)
        if day is None or day not in days:
            raise _stale(as_of, list(days))
        if days[day][0] != version:
            version, saved = registry.load(client, project.name, days[day][0])
        is_champion = version == champion_version(client, project.name)
    plan, (_, by_profit, marks_contacts) = FeaturePlan.of(saved), days[day]
    if saved.card.doubt and not is_champion:
        raise NoList(
            f"No campaign was drawn. Version {version} made the scores, and {saved.card.doubt}.",
            "Train a better model, or overrule this with `basketlift promote`.",
        )
    eligibility.require(version, plan, project, workspace.manifest)
    _require_todays_question(context, plan)
    _require_todays_settings(context, plan, day, by_profit)
    rows = current_rows(table.where(F.col("as_of") == day), plan, as_of)
    named = [*plan.key, *entity_columns(plan), *_OF_SCORES, *(_OF_MONEY if by_profit else ())]
    rows = rows.select(
        *(name for name in dict.fromkeys(named) if name in rows.columns),
        F.lit(as_of).alias("as_of"),
        (F.col("contact") if marks_contacts else F.lit(True)).alias("contact"),
        id_of(rows, entity_columns(plan)).alias("_entity"),
        id_of(rows, plan.key).alias("_key"),
        F.col("expected_profit" if by_profit else "score").alias("_merit"),
    )
    hindsight = (
        f"version {version} was trained as of {saved.card.as_of}, so it knows what followed "
        f"{as_of}. Do not take the readout for a test of it"
    )
    warnings = [hindsight] * saved.knows_later_than(as_of)
    return Scores(rows, as_of, version, plan, by_profit, marks_contacts, warnings)


def _dates(context: Context, plan: FeaturePlan, latest: Entry) -> tuple[date, date | None]:
    """The campaign's, and that of its scores. Undated scores last as long as their data."""
    if known := resolve_as_of(context.project, plan, plan.event_tables, context.stored):
        return known, known
    if _changed_since(context, latest):
        raise DataRefused(
            "The scores are stale: the mart has changed since.", "Use `basketlift run` first."
        )
    return datetime.now(ZoneInfo(plan.timezone)).date(), latest.result(ScoreResult).as_of


def _changed_since(context: Context, entry: Entry) -> list[str]:
    published = context.workspace.manifest.published()
    read = {name: at for name, at in entry.read.items() if name.startswith("mart/")}
    return [name for name, at in read.items() if not at.has_rows_of(published.get(name))]


def _stale(as_of: date, days: list[date]) -> DataRefused:
    earlier = max((day for day in days if day < as_of), default=None)
    found = f"The scores of {earlier} are stale" if earlier else "There are only later scores"
    return DataRefused(
        f"{found}: the campaign is as of {as_of}.",
        f"Use `basketlift score --as-of {as_of}` first.",
    )


def _require_todays_question(context: Context, plan: FeaturePlan) -> None:
    project = context.project
    if plan.classes:
        raise ProjectError(
            "A campaign needs a ranking, and this model chooses among many classes.",
            "Name the wanted ones in `target.positive`.",
        )
    asked = plan.model_copy(update={"target": project.target, "label": label_definition(project)})
    if asked.question != plan.question and project.score.model_version is None:
        raise DataRefused(
            "The scores are stale: they answer another question than `target` now asks.",
            "Use `basketlift run` first.",
        )


def _require_todays_settings(
    context: Context, plan: FeaturePlan, day: date, by_profit: bool
) -> None:
    """Refuses scores that would now be marked or ranked otherwise, or belong to other rows."""
    project, history = context.project, context.workspace.manifest.history("score")
    entry = next((e for e in reversed(history) if e.result(ScoreResult).as_of == day), None)
    now = _without_currency(project.profit)
    is_same = entry is not None and _without_currency(entry.result(ScoreResult).profit) == now
    has_size = project.campaign is not None and project.campaign.has_size
    if not is_same and (by_profit or (now and now.varies) or not has_size):
        raise DataRefused(
            "The scores are stale: they were not made under today's `profit`.",
            "Use `basketlift run` first.",
        )
    if plan.is_keyless and (not entry or f"mart/{plan.table}" in _changed_since(context, entry)):
        raise DataRefused(
            f"The scores are stale: {plan.table} has changed, and has no `key` to find them by.",
            "Use `basketlift run` first.",
        )


def _without_currency(profit: Profit | None) -> Profit | None:
    return profit and profit.model_copy(update={"currency": None})
