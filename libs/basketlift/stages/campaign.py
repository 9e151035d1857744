"""Draws a campaign from the current scores and records it. One that exists is left as it is."""

from pathlib import Path
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.campaigns import carrying, history, promises, questions, selection
from basketlift.campaigns.results import Audience, CampaignResult, Drawn
from basketlift.campaigns.selection import CONTACT, entity_columns
from basketlift.campaigns.sizes import Sizes, contacts_wanted, sizes_of
from basketlift.campaigns.tables import file_columns, member_rows, with_shared_types
from basketlift.engine.caching import cached
from basketlift.engine.columns import condition, only
from basketlift.errors import DataRefused, NoList, ProjectError
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.features.totals import amounts
from basketlift.metrics.increments import detectable_rate
from basketlift.project.campaigns import Campaign
from basketlift.reports import campaigns as wording
from basketlift.reports.training import population_words, target_words
from basketlift.stages.campaign_lists import suppressed
from basketlift.stages.campaign_scores import Scores, current_scores
from basketlift.stages.context import Context, Outcome
from basketlift.words import counted
from basketlift.workspace import exporting
from basketlift.workspace.names import CAMPAIGNS, PREDICTIONS


class _Candidates(NamedTuple):
    rows: DataFrame
    """One per scored entity, with why it is `_out` if it is."""
    tables: list[str]
    carried: list[str]
    warnings: list[str]


def run(context: Context) -> Outcome:
    workspace, name = context.workspace, context.campaign
    earlier = workspace.manifest.result(CampaignResult) or CampaignResult()
    if earlier.campaigns and not workspace.has(CAMPAIGNS):
        raise DataRefused(
            f"{CAMPAIGNS} is gone, and with it who was contacted and who was held back.",
            "Restore the workspace from a backup.",
        )
    workspace.keep(CAMPAIGNS)
    if drawn := earlier.named(name):
        note = f"{name} was drawn before and stands, whatever the settings now say"
        return Outcome(earlier, [note, *wording.drawing(drawn)])
    for other in (each.name for each in earlier.campaigns if each.name.lower() == name.lower()):
        raise ProjectError(f"There is a campaign {other}.", "Spell it so, or choose another name.")
    drawn, warnings = _draw(context, name, earlier.campaigns)
    warnings += history.overlaps(workspace.read(CAMPAIGNS), drawn, earlier.campaigns)
    workspace.write_report(*wording.page(context.project.name, drawn, None))
    result = CampaignResult(campaigns=[*earlier.campaigns, drawn])
    return Outcome(result, wording.drawing(drawn), warnings)


def _draw(context: Context, name: str, earlier: list[Drawn]) -> tuple[Drawn, list[str]]:
    project, scores = context.project, current_scores(context)
    plan, profit, settings = scores.plan, project.profit, _settings(context, scores)
    cost = profit.cost if profit else 0.0
    found = _candidates(context, scores, settings, earlier)
    with cached(found.rows) as candidates:
        audience = selection.audience_of(candidates)
        sizes = _sizes(settings, audience, cost)
        eligible = candidates.where("_out IS NULL" + ("" if settings.has_size else " AND contact"))
        with cached(selection.members(eligible, sizes, name, project.seed)) as members:
            contacts = members.where(F.col("_arm") == CONTACT)
            gaps = carrying.gaps(contacts, found.tables, found.carried)
            promise = promises.promise_of(contacts, profit, scores.by_profit)
            rows = member_rows(members, name, plan, found.carried)
            _record(context, name, rows)
    drawn = Drawn(
        name=name,
        as_of=scores.as_of,
        ends=questions.end_of(plan, scores.as_of),
        model_version=scores.version,
        plan=plan.model_copy(update={"groups": {}, "left_out": {}, "barred": {}}).to_json(),
        predicted=target_words(plan.target, plan.positive),
        population=population_words(plan.target),
        is_rate=questions.is_rate(plan),
        is_uplift=questions.is_uplift(plan),
        by_profit=scores.by_profit,
        settings=settings,
        profit=profit,
        columns=file_columns(rows, plan, found.carried),
        audience=audience,
        contacted=sizes.contacts,
        controls=sizes.controls,
        promised=promise.mean_score * questions.sign_of_scores(plan),
        promised_profit=promise.profit,
        detectable=_detectable(context, plan, promise, sizes),
    )
    wanted = contacts_wanted(settings, audience.eligible, cost)
    own = wording.drawing_warnings(drawn, wanted, promise.unmarked, plan.is_keyless)
    return drawn, scores.warnings + found.warnings + own + gaps


def _candidates(
    context: Context, scores: Scores, settings: Campaign, earlier: list[Drawn]
) -> _Candidates:
    plan = scores.plan
    # Where rows have no key, the columns by which a person knows them go along.
    carry = {plan.table: tuple(plan.naming)} if plan.naming else {}
    carry |= {table: (*carry.get(table, ()), *own) for table, own in settings.carry.items()}
    rows, carried = carrying.with_carried(scores.rows, context.project, plan, carry, context.stored)
    named = only(rows, ["_entity", *entity_columns(plan), *carried])
    suppression = suppressed(context, settings.suppress, named, plan, list(carry))
    barred = {"suppressed": suppression.entities}
    if settings.rest and earlier:
        members = context.workspace.read(CAMPAIGNS)
        barred["resting"] = history.resting(members, earlier, scores.as_of, settings.rest)
    failing = {"filtered": ~condition(rows, settings.where or "true", "campaign.where")}
    if questions.is_uplift(plan):
        failing["put_off"] = (F.col("score") <= 0) & ~F.col("contact")
    needed = [*scores.rows.columns, *carried, *(f"_in_{table}" for table in carry), "_out"]
    rows = only(selection.candidates(rows, barred, failing), needed)
    return _Candidates(rows, list(carry), carried, suppression.warnings)


def _settings(context: Context, scores: Scores) -> Campaign:
    settings, plan = context.project.campaign or Campaign(), scores.plan
    if not (settings.has_size or scores.marks_contacts):
        raise ProjectError(
            "campaign: nothing says how many to contact.",
            "Give `contacts` or `share`, or `profit` with a `contact_cost` and a `margin`.",
        )
    if settings.rest and plan.is_keyless and not plan.target.entity:
        raise ProjectError(
            f"campaign.rest: nothing says whom a row of {plan.table} is about.",
            "Give the table a `key`, or the target an `entity`.",
        )
    table = context.stored(plan.table)
    if settings.spend:  # A mistake in it should not wait for the readout.
        amounts(table, plan, settings.spend, [scores.as_of], "campaign.spend")
    return questions.with_defaults(settings, plan, table)


def _sizes(settings: Campaign, audience: Audience, contact_cost: float) -> Sizes:
    sizes = sizes_of(settings, audience, contact_cost)
    if sizes.contacts:
        return sizes
    if not audience.eligible:
        cause, remedy = "nobody is eligible", "Check `where`, `suppress` and `rest`."
    elif settings.has_size:
        cause, remedy = "the budget or share comes to less than one contact", "Raise it."
    else:
        cause = "the scores mark none of the eligible for contact"
        remedy = "To contact the best regardless, give `contacts`, `budget` or `share`."
    raise NoList(f"No campaign was drawn: {cause} ({wording.audience(audience)}).", remedy)


def _record(context: Context, name: str, rows: DataFrame) -> None:
    workspace = context.workspace
    before = workspace.read(CAMPAIGNS) if workspace.has(CAMPAIGNS) else rows
    types = dict(before.dtypes)
    if all(types.get(column, kind) == kind for column, kind in rows.dtypes):
        workspace.replace(CAMPAIGNS, rows, f"campaign = '{name}'")
    else:
        workspace.write(CAMPAIGNS, with_shared_types(before, rows))


def _detectable(
    context: Context, plan: FeaturePlan, promise: promises.Promise, sizes: Sizes
) -> float | None:
    if not sizes.controls:
        return None
    is_rate = questions.is_rate(plan)
    if is_rate and not questions.is_uplift(plan):
        return detectable_rate(promise.mean_score, *sizes)
    tested = FeaturePlan.read(context.result(FeaturesResult).plan)
    if tested.question != plan.question or not context.workspace.has(PREDICTIONS):
        return None
    predictions = context.workspace.read(PREDICTIONS)
    return promises.detectable_in_test(predictions, promise.least_score, sizes, is_rate)


def write_file(context: Context, file: Path, is_new: bool) -> tuple[list[str], list[str]]:
    """Writes those to contact, less any who have opted out since. Returns lines and warnings."""
    project, drawn = context.project, context.result(CampaignResult).named(context.campaign)
    assert drawn is not None
    members = context.workspace.read(CAMPAIGNS).where(F.col("campaign") == drawn.name)
    rows = only(members.where(F.col("arm") == CONTACT), [*drawn.columns, "_entity", "_place"])
    if not is_new:
        plan, today = FeaturePlan.read(drawn.plan), project.campaign or Campaign()
        names = [name for name in drawn.settings.suppress if name in project.tables]
        if project.target and project.target.entity == plan.target.entity:
            names += today.suppress
        since = suppressed(context, names, rows, plan, list(drawn.settings.carry))
        rows = rows.join(since.entities, "_entity", "anti").select(*rows.columns)
    context.workspace.require_lock()
    written = exporting.export(rows, CAMPAIGNS, file, None)
    gone = counted(drawn.contacted - written, "of the contacts has", "of the contacts have")
    warning = (
        f"{gone} been suppressed since the draw, and "
        "left out of the file. The record and the readout keep them"
    )
    return [f"{file}: {written:,} to contact"], [warning] * (written < drawn.contacted)
