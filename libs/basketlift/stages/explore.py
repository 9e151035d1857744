"""Profiles every table, ranks its problems and the target's fields, and makes the pivots."""

from contextlib import ExitStack
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import named
from basketlift.engine.sizes import first_rows
from basketlift.exploring.fields import first_ranked_cutoff, ranked_fields
from basketlift.exploring.pivots import pivot
from basketlift.exploring.problems import ranked_problems, roles_of
from basketlift.exploring.profiles import profile
from basketlift.exploring.results import ExploreResult, RankedField
from basketlift.features import examples, splits
from basketlift.features.finishing import finished_examples
from basketlift.features.plan import FeaturePlan
from basketlift.features.planning import Planner
from basketlift.mart.results import MartResult
from basketlift.project.target import EventTarget, Validation
from basketlift.reports.features import left_out_lines
from basketlift.reports.pages import METRIC_TITLES
from basketlift.reports.profile import page, summary
from basketlift.reports.training import target_words
from basketlift.stages.context import Context, Outcome
from basketlift.training.folds import entity_folds
from basketlift.training.sample import labelled
from basketlift.training.single_inputs import single_inputs

_RANKED_ROWS = 50_000


def run(context: Context) -> Outcome:
    project, records = context.project, context.result(MartResult).tables
    tables, oddities = {}, {}
    for name, table in project.tables.items():
        context.step(f"profiling {name}")
        rows, roles = context.mart(name), roles_of(project, name, records[name])
        tables[name], oddities[name] = profile(rows, rows.count(), table.time, project.seed, roles)
    sizes = {name: found.rows for name, found in tables.items()}
    wanted = project.explore.pivots if project.explore else {}
    pivots = [pivot(context.mart(each.table), name, each) for name, each in wanted.items()]
    plan, ranking, since = _ranking(context) if project.target else (None, [], None)
    result = ExploreResult(
        tables=tables,
        problems=ranked_problems(project, records, sizes, oddities),
        pivots=pivots,
        target=target_words(plan.target, plan.positive) if plan else "",
        ranking=ranking,
        ranked_since=since,
        left_out=plan.left_out if plan else {},
    )
    html = page(project, result, records, plan.task if plan else None)
    location = context.workspace.write_report("explore.html", html)
    barred = left_out_lines(plan.barred) if plan else []
    return Outcome(result, [*summary(result), *barred, location])


def _ranking(context: Context) -> tuple[FeaturePlan, list[RankedField], date | None]:
    """How well each field predicts the target on its own, on training rows only."""
    project = context.project
    context.step("relating fields to the target")
    plan, as_of = examples.plan_examples(project, context.mart, context.stored)
    with ExitStack() as held:

        def keep(rows: DataFrame) -> DataFrame:
            return held.enter_context(cached(rows))

        found = keep(examples.examples_of(plan, context.mart, as_of, project.seed))
        rows, _ = splits.with_split(found, plan, project.validation, as_of)
        timeline = splits.timeline_of(rows, plan, project.validation)
        planner = Planner(project, plan, context.mart, rows, timeline, context.stored)
        planner.add_groups()
        built, _ = finished_examples(planner, splits.count_splits(rows, plan), keep)
        columns = [
            named(name) for name in (*plan.task.truth, "_unit", *(e.column for e in plan.inputs))
        ]
        train, since = built.where("split = 'train'"), None
        if isinstance(plan.target, EventTarget) and not plan.arms:
            by_cutoff = train.groupBy("cutoff").agg(F.count("*"), F.count_if(F.col("label") != 0))
            since = first_ranked_cutoff(map(tuple, by_cutoff.collect()))
            train = train.where(F.col("cutoff") >= since)
        table = first_rows(train, "_order", columns, _RANKED_ROWS)
    data = labelled(table, plan)
    singles = single_inputs(data, entity_folds(data, Validation(), project.seed), plan.task)
    return plan, ranked_fields(data, singles, plan.task, METRIC_TITLES[plan.task.merit]), since
