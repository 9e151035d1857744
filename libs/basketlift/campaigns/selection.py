"""From scored rows to a campaign's members: each entity once, the best first, in two arms."""

from datetime import date

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from basketlift.campaigns.results import Audience
from basketlift.campaigns.sizes import Sizes
from basketlift.engine.columns import as_id, named
from basketlift.features.plan import FeaturePlan
from basketlift.project.target import ColumnTarget
from basketlift.scoring.ranking import with_ranks

CONTACT, CONTROL = "contact", "control"


def entity_columns(plan: FeaturePlan) -> tuple[str, ...]:
    return (plan.target.entity,) if plan.target.entity else plan.key


def id_of(rows: DataFrame, columns: tuple[str, ...]) -> Column:
    """Text that is the same whatever the columns' types, as an example's `_entity` is."""
    return F.concat_ws("\x1f", *(as_id(rows, column) for column in columns))


def current_rows(rows: DataFrame, plan: FeaturePlan, as_of: date) -> DataFrame:
    """Of a table with a row for each entity and date, each entity's row at `as_of`.

    Earlier ones are out of date, and later ones know the future. A day's grace lets events that end
    with one month go with the next one's rows. Other tables keep all their rows.
    """
    cutoff = plan.target.cutoff if isinstance(plan.target, ColumnTarget) else None
    if cutoff is None or set(plan.key) != {plan.target.entity, cutoff}:
        return rows
    ahead = F.datediff(named(cutoff), F.lit(as_of)) - 1
    nearest = Window.partitionBy(named(str(plan.target.entity))).orderBy(
        ahead > 0, F.abs(ahead), named(cutoff).desc()
    )
    return rows.withColumn("_nearest", F.row_number().over(nearest)).where("_nearest = 1")


def candidates(
    rows: DataFrame, barred: dict[str, DataFrame], failing: dict[str, Column]
) -> DataFrame:
    """One row per entity: its best that meets the conditions, or else with why it is `_out`.

    The rows have `_entity`, `_key` and `_merit`. `barred` are entities, and `failing` conditions on
    a row, each under the name of its count in the audience.
    """
    for reason, entities in barred.items():
        marked = entities.select("_entity").distinct().withColumn(f"_{reason}", F.lit(reason))
        rows = rows.join(marked, "_entity", "left")
    reasons = [F.col(f"_{reason}") for reason in barred]
    reasons += [F.when(fails, F.lit(reason)) for reason, fails in failing.items()]
    rows = rows.withColumn("_out", F.coalesce(*reasons, F.lit(None).cast("string")))
    order = F.asc_nulls_first("_out"), F.desc("contact"), F.desc("_merit"), "_key"
    best_first = Window.partitionBy("_entity").orderBy(*order)
    return rows.withColumn("_best", F.row_number().over(best_first) == 1).where("_best")


def audience_of(candidates: DataFrame) -> Audience:
    counted = candidates.groupBy("_out").agg(F.count("*"), F.count_if("contact")).collect()
    found = dict.fromkeys(Audience.model_fields, 0)
    for reason, entities, paying in counted:
        found["scored"] += entities
        found |= {reason: entities} if reason else {"eligible": entities, "paying": paying}
    return Audience(**found)


def members(eligible: DataFrame, sizes: Sizes, name: str, seed: int) -> DataFrame:
    """One row per chosen entity, with its `_arm` and its `_place` from 0.

    The ranking is cut into as many blocks as the smaller arm has members, and each block gives one
    at random. Chance is a hash of the entity, the campaign's name and the seed.
    """

    def chance(purpose: str) -> Column:
        return F.xxhash64(F.lit(f"{purpose} {seed} {name}"), "_entity")

    chosen, fewer = sum(sizes), min(sizes)
    ranked = with_ranks(eligible.withColumnRenamed("rank", "_rank"), chosen, "_merit")
    among_equals = Window.partitionBy("rank").orderBy(chance("tie"), "_entity")
    place = F.col("rank") + F.row_number().over(among_equals) - 2
    placed = ranked.where(F.col("rank") <= chosen).withColumn("_place", place.cast("long"))
    rows = placed.where(F.col("_place") < chosen).drop("rank").withColumnRenamed("_rank", "rank")
    arm = F.lit(CONTACT)
    if sizes.controls:
        block = Window.partitionBy(F.expr(f"_place * {fewer} DIV {chosen}"))
        is_drawn = F.row_number().over(block.orderBy(chance("arm"), "_entity")) == 1
        is_control = is_drawn if fewer == sizes.controls else ~is_drawn
        arm = F.when(is_control, CONTROL).otherwise(CONTACT)
    return rows.withColumn("_arm", arm)
