"""Examples of either kind of target, with the columns that the later steps work from."""

from datetime import date

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import as_id, require_columns
from basketlift.errors import DataRefused
from basketlift.features import arms
from basketlift.features.auto.routes import Routes
from basketlift.features.clock import complete_before
from basketlift.features.column_targets import column_examples, find_task
from basketlift.features.continuity import late_extract
from basketlift.features.event_targets import event_examples
from basketlift.features.kinds.contract import Tables
from basketlift.features.plan import FeaturePlan
from basketlift.features.schedule import default_cutoffs, once_responses_began
from basketlift.features.splits import with_split
from basketlift.project.labels import label_definition
from basketlift.project.model import Project
from basketlift.project.references import event_tables, plans_features
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.tasks.binary import Binary
from basketlift.tasks.number import Number


def plan_target(project: Project, tables: Tables) -> FeaturePlan:
    """A plan that has no feature groups yet."""
    target, baskets = project.target, project.baskets
    assert target is not None
    plan = FeaturePlan(timezone=project.timezone, target=target, key=())
    plan.label = label_definition(project)
    if baskets:
        plan.basket, plan.item_levels = baskets.basket, (baskets.item, *baskets.hierarchy)
    plan.time = project.tables[plan.table].time
    if isinstance(target, EventTarget):
        plan.key, plan.task_name = (
            (target.entity, "cutoff"),
            (Number if target.sum else Binary).name,
        )
    else:
        plan.key = project.tables[target.table].key or ("_file", "_row")
        task = find_task(tables(target.table), target)
        plan.task_name, plan.classes, plan.positive = task.name, task.classes, task.positive
    arms.add_arms(plan, tables, project.campaign.aim if project.campaign else None)
    return plan


def plan_examples(
    project: Project, tables: Tables, stored: Tables
) -> tuple[FeaturePlan, date | None]:
    """A plan that has its cutoffs but no feature groups yet, and its `as_of`."""
    plan, target = plan_target(project, tables), project.target
    as_of = resolve_as_of(project, plan, event_tables(project), stored)
    if isinstance(target, EventTarget) and not (target.cutoffs or target.uplift) and as_of:
        _schedule(project, plan, target, tables, as_of)
    elif isinstance(target, ColumnTarget) and target.cutoff and plans_features(project):
        as_of = _with_planned_events(project, plan, as_of, tables, stored)
    return plan, as_of


def _schedule(
    project: Project, plan: FeaturePlan, target: EventTarget, tables: Tables, as_of: date
) -> None:
    events = tables(target.events)
    require_columns(events, [target.entity], "target.entity")
    cutoffs = default_cutoffs(events, str(plan.time), target, as_of)
    plan.target = target = target.model_copy(update={"cutoffs": cutoffs})
    with cached(examples_of(plan, tables, as_of, project.seed)) as found:
        rows, _ = with_split(found, plan, project.validation, as_of)
        cutoffs = once_responses_began(rows.where("_split = 'train'"), target, as_of)
    plan.target = target.model_copy(update={"cutoffs": cutoffs})


def _with_planned_events(
    project: Project, plan: FeaturePlan, as_of: date | None, tables: Tables, stored: Tables
) -> date | None:
    """The `as_of` of the events that `auto` may read, unless they end before most examples."""
    if project.as_of:
        return as_of
    reached = Routes(project, lambda table: dict(tables(table).dtypes)).dating_tables()
    end = resolve_as_of(project, plan, [*event_tables(project), *reached], stored)
    if end == as_of:
        return as_of
    labelled = column_examples(tables(plan.table), plan).where("_label IS NOT NULL")
    later = labelled.agg(F.avg((F.col("_cutoff") > F.lit(end)).cast("int"))).collect()[0][0]
    return as_of if (later or 0) > 0.5 else end


def resolve_as_of(
    project: Project, plan: FeaturePlan, event_tables: list[str], stored: Tables
) -> date | None:
    """The date before which the data is complete. `stored` tables still have their later rows."""
    from_events = isinstance(plan.target, EventTarget)
    if not plan.dated or (project.as_of and not from_events):
        return project.as_of
    names = ({plan.table} if from_events else set(event_tables)) & set(project.tables)
    ends = [
        complete_before(stored(n), time) for n in sorted(names) if (time := project.tables[n].time)
    ]
    newest, complete = max((end for end in ends if end), default=(None, None))
    if from_events and complete is None:
        raise DataRefused(
            f"Table {plan.table} has no dated events.", "Check its `time` and `where`."
        )
    if (
        project.as_of
        and newest
        and project.as_of > project.max_lag.after(newest)
        and not project.max_lag.endless
    ):
        raise late_extract(plan.table, newest, f"as_of is {project.as_of}", project.max_lag)
    return project.as_of or complete


def examples_of(
    plan: FeaturePlan,
    tables: Tables,
    as_of: date | None,
    seed: int,
    cutoffs: list[date] | None = None,
) -> DataFrame:
    """One row per example. It has the key, any columns of the target's table, and:

    - `_label`, null while the example is open, and `_entity` as text;
    - `_unit` and `_order`, hashes of the entity and of the key that stand in for chance;
    - if dated, `_cutoff`, `_until`, and `_at`, the moment from which no event may be seen.
    """
    target = plan.target
    if isinstance(target, EventTarget) and target.uplift and not cutoffs:
        rows = arms.campaign_examples(plan, tables, as_of)
    elif isinstance(target, EventTarget):
        scheduled = target.cutoffs.days(as_of) if target.cutoffs and not cutoffs else []
        days = cutoffs or [day for day in scheduled if as_of and day <= as_of]
        if not days:
            raise DataRefused(
                f"No cutoff lies between `from` and `to` and on or before as_of, {as_of}.",
                "Change target.cutoffs.",
            )
        rows = event_examples(tables(target.events), plan, days).withColumn(
            "_cutoff", F.col("cutoff")
        )
    else:
        rows = arms.with_column_arms(column_examples(tables(target.table), plan), target)
    key = F.concat_ws("\x1f", *(as_id(rows, column) for column in plan.key))
    entity = as_id(rows, target.entity) if target.entity else key
    rows = rows.withColumns(
        {
            "_entity": entity,
            "_unit": F.xxhash64(entity, F.lit(seed)),
            "_order": F.xxhash64(F.lit(seed), key),
        }
    )
    if not plan.dated:
        return rows
    end = F.lit(as_of).cast("timestamp")
    closed = F.col("_until").isNotNull() if as_of is None else F.col("_until") <= end
    return rows.withColumns(
        {
            "_label": F.when(closed, F.col("_label")),
            "_at": seen_before(as_of),
        }
    )


def seen_before(as_of: date | None) -> Column:
    """An example's `_at`."""
    return F.least(F.col("_cutoff").cast("timestamp"), F.lit(as_of).cast("timestamp"))
