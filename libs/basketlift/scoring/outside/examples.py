"""Given rows as examples, and what the mart knows of those whom they name."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_id, named
from basketlift.features.event_targets import event_examples
from basketlift.features.examples import seen_before
from basketlift.features.kinds.contract import Tables
from basketlift.features.plan import FeaturePlan
from basketlift.mart.keys import Keys
from basketlift.project.target import EventTarget
from basketlift.scoring.outside.replay import noting


def as_examples(rows: DataFrame, plan: FeaturePlan, mart: Tables, as_of: date | None) -> DataFrame:
    """The same rows, with what features are built from: `_entity`, `_cutoff` and `_at`."""
    target = plan.target
    cutoff = "cutoff" if isinstance(target, EventTarget) else target.cutoff
    if isinstance(target, EventTarget):
        rows = rows.withColumn("cutoff", F.lit(as_of))
    entity = target.entity if target.entity in rows.columns else None
    for column in filter(None, [entity, cutoff]):
        rows = noting(rows, "_fault", named(column).isNull(), f"{column} is missing")
    if entity:
        rows = rows.withColumn("_entity", as_id(rows, entity))
    if cutoff:
        rows = rows.withColumn("_cutoff", named(cutoff)).withColumn("_at", seen_before(as_of))
    if isinstance(target, EventTarget):
        assert as_of is not None
        return _with_standing(rows, plan, target, mart, as_of)
    return _with_strangers(rows, plan, mart)


def _with_standing(
    rows: DataFrame, plan: FeaturePlan, target: EventTarget, mart: Tables, as_of: date
) -> DataFrame:
    """The model has seen no entity without events, and an id without any may just be mistyped."""
    on, events = (target.entity,), mart(target.events)
    past = events.where(named(str(plan.time)) < F.lit(as_of))
    rows = _marked(rows, on, [Keys(target.events, on, past)])
    unknown = f"{target.events} has no event of this {target.entity} before {as_of}"
    rows = noting(rows, "_fault", F.col("_is_absent"), unknown)
    if target.active.endless and not (target.had or target.had_not):
        return rows.drop("_is_absent")
    rows = _marked(rows, on, [Keys(target.events, on, event_examples(events, plan, [as_of]))])
    left_out = "is not eligible under the target's `active`, `had` or `had_not`"
    return noting(rows, "_outside", F.col("_is_absent"), left_out).drop("_is_absent")


def _with_strangers(rows: DataFrame, plan: FeaturePlan, mart: Tables) -> DataFrame:
    """A prospect may well be new. But so does an id look that has lost its leading zeros."""
    joins = dict.fromkeys(group.join(plan) for group in plan.groups.values() if group.inputs)
    holders: dict[tuple[str, ...], list[Keys]] = defaultdict(list)
    for join in filter(None, joins):
        holders[join.on].append(Keys(join.table, join.key, mart(join.table)))
    for on, sides in holders.items():
        rows = _marked(rows, on, [*sides, Keys(plan.table, on, mart(plan.table))])
        unknown = f"the mart knows nothing of this {' and '.join(on)}"
        rows = noting(rows, "_remark", F.col("_is_absent"), unknown).drop("_is_absent")
    return rows


def _marked(rows: DataFrame, on: tuple[str, ...], sides: Sequence[Keys]) -> DataFrame:
    """The rows with `_is_absent`, where they have a whole key that none of the sides has."""
    known = reduce(DataFrame.union, [side.distinct() for side in sides]).distinct().toDF("_known")
    joined = rows.join(known, Keys("", on, rows).as_text() == F.col("_known"), "left")
    is_absent = F.least(F.isnull("_known"), *(named(column).isNotNull() for column in on))
    return joined.withColumn("_is_absent", is_absent).drop("_known")
