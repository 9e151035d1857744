"""The arm of an experiment that each example was in: from a column, or from our own campaigns.

Examples get `_arm`, and `_block`, a number for the group within which their arms were drawn.
"""

from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_label, require_columns
from basketlift.errors import DataRefused, ProjectError, suggest
from basketlift.features.aims import is_unwanted
from basketlift.features.event_targets import event_examples
from basketlift.features.kinds.contract import Tables
from basketlift.features.plan import FeaturePlan
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.tasks.contract import Task
from basketlift.tasks.uplift import UPLIFT_OF
from basketlift.workspace.names import CAMPAIGNS

_MOST_ARMS = 12


def add_arms(plan: FeaturePlan, tables: Tables, aim: str | None) -> None:
    """Turns the plan of predicting an outcome into that of predicting its uplift, if it asks so."""
    target = plan.target
    if target.uplift is None:
        return
    plan.task_name = _uplift_of(plan.task)
    plan.lowers = aim == "fewer" if aim else is_unwanted(plan)
    if isinstance(target, EventTarget):
        plan.arms = "control", "contact"
    else:
        plan.arms = _column_arms(tables(plan.table), target)


def _uplift_of(task: Task) -> str:
    if task.name not in UPLIFT_OF:
        raise ProjectError(
            f"target.uplift: there is no uplift of {task.words}.",
            "Name the `positive` values, or choose a numeric outcome.",
        )
    return UPLIFT_OF[task.name].name


def _column_arms(rows: DataFrame, target: ColumnTarget) -> tuple[str, ...]:
    """The control first."""
    assert target.uplift
    column, control = target.uplift.column, target.uplift.control
    require_columns(rows, [column], "target.uplift.column")
    require_columns(rows, target.uplift.within, "target.uplift.within")
    closed = rows.where(as_label(rows, target.column).isNotNull())
    found = closed.select(as_label(rows, column)).dropna().distinct().limit(_MOST_ARMS + 1)
    values = sorted(row[0] for row in found.collect())
    if len(values) > _MOST_ARMS:
        raise DataRefused(
            f"target.uplift.column: {column} has more than {_MOST_ARMS} values.",
            "Name the column that says what each row was sent, or group its values with `map`.",
        )
    named = [value for value in values if value == control] or _respelt(control, values)
    if len(named) != 1:
        raise DataRefused(
            f"target.uplift.control: {column} is never '{control}' where the outcome is known.",
            suggest(control, values),
        )
    if len(values) < 2:
        raise DataRefused(
            f"target.uplift: {column} is always '{control}' where the outcome is known.",
            "Load the rows of those who were contacted too.",
        )
    return (*named, *(value for value in values if value not in named))


def _respelt(control: str, values: list[str]) -> list[str]:
    """A column of No and Yes may have been loaded as booleans, and the other way round."""
    spellings = [{"false", "no", "n", "f", "0"}, {"true", "yes", "y", "t", "1"}]
    alike = next((each for each in spellings if control.lower() in each), set())
    return [value for value in values if value.lower() in alike]


def with_column_arms(examples: DataFrame, target: ColumnTarget) -> DataFrame:
    """A row without an arm was no part of the experiment, so it is open."""
    if target.uplift is None:
        return examples
    arm, *within = (
        as_label(examples, column) if column in examples.columns else F.lit(None).cast("string")
        for column in (target.uplift.column, *target.uplift.within)
    )
    return examples.withColumns(
        {
            "_arm": arm,
            "_block": F.xxhash64(F.to_json(F.array(F.lit(""), *within))),
            "_label": F.when(arm.isNotNull(), F.col("_label")),
        }
    )


def campaign_examples(plan: FeaturePlan, tables: Tables, as_of: date | None) -> DataFrame:
    """One row per eligible entity and date at which one of the target's campaigns chose it."""
    target = plan.target
    assert isinstance(target, EventTarget)
    assert target.uplift
    eligible = event_examples(tables(target.events), plan, _campaign_days(target, tables, as_of))
    named = tables(CAMPAIGNS).where(F.col("campaign").isin(*target.uplift.campaigns))
    return _with_campaign_arms(eligible, target.entity, named).withColumn(
        "_cutoff", F.col("cutoff")
    )


def _campaign_days(target: EventTarget, tables: Tables, as_of: date | None) -> list[date]:
    assert target.uplift
    controls = F.count_if(F.col("arm") == "control")
    drawn = tables(CAMPAIGNS).groupBy("campaign").agg(F.min("as_of"), controls).collect()
    found = {name: (day, held_back) for name, day, held_back in drawn}
    for name in target.uplift.campaigns:
        place = f"target.uplift.campaigns: '{name}'"
        if name not in found:
            raise ProjectError(f"{place} has not been drawn.", suggest(name, found))
        if not found[name][1]:
            raise DataRefused(f"{place} held nobody back, so it shows no effect.", "Remove it.")
    days = sorted({found[name][0] for name in target.uplift.campaigns})
    known = target.horizon.after(days[0])
    if as_of is None or as_of < known:
        raise DataRefused(
            f"target.uplift.campaigns: no outcome is known before {known}, and as_of is {as_of}.",
            "Load later events, or move `as_of` forward.",
        )
    return [day for day in days if day <= as_of]


def with_known_arms(examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
    """Of examples that were made for scoring, those that have since been in one of the arms."""
    if isinstance(plan.target, EventTarget):
        examples = _with_campaign_arms(examples, plan.target.entity, tables(CAMPAIGNS))
    return examples.where(F.col("_arm").isin(*plan.arms))


def _with_campaign_arms(examples: DataFrame, entity: str, campaigns: DataFrame) -> DataFrame:
    """The examples whose entity one of these campaigns chose at their cutoff.

    One that two campaigns chose on the same day is an example of the first by name.
    """
    require_columns(campaigns, [entity], CAMPAIGNS)
    chosen = campaigns.groupBy(entity, F.col("as_of").alias("cutoff")).agg(
        F.min_by("arm", "campaign").alias("_arm"), F.xxhash64(F.min("campaign")).alias("_block")
    )
    return examples.join(chosen, [entity, "cutoff"])
