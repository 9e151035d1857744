"""Writes the data dictionary and the profile of every table."""

from pyspark.sql import functions as F

from basketlift.engine.sizes import first_rows
from basketlift.exploring.profiles import pivot, profile
from basketlift.exploring.results import ExploreResult, RankedField
from basketlift.features import examples, splits
from basketlift.features.building import as_inputs, with_features
from basketlift.features.planning import Planner
from basketlift.mart.results import MartResult
from basketlift.project.references import event_tables
from basketlift.project.target import Validation
from basketlift.reports.pages import METRIC_TITLES, render
from basketlift.stages.context import Context, Outcome
from basketlift.training.folds import entity_folds
from basketlift.training.sample import labelled
from basketlift.training.single_inputs import single_inputs

_RANKED_ROWS, _ODDITIES_SHOWN = 50_000, 8


def run(context: Context) -> Outcome:
    project, records = context.project, context.result(MartResult).tables
    tables = {}
    for name, table in project.tables.items():
        context.step(f"profiling {name}")
        rows = context.mart(name)
        tables[name] = profile(rows, rows.count(), table.time, project.seed)
    wanted = project.explore.pivots if project.explore else {}
    pivots = [pivot(context.mart(each.table), name, each) for name, each in wanted.items()]
    result = ExploreResult(tables=tables, pivots=pivots, ranking=_ranking(context))
    page = render(
        "explore.html", project=project.name, facts=result, records=records, settings=project.tables
    )
    return Outcome(
        result, [*_oddities(result), context.workspace.write_report("explore.html", page)]
    )


def _oddities(result: ExploreResult) -> list[str]:
    odd = [
        f"{name}.{column.name}: {'; '.join(column.oddities)}"
        for name, table in result.tables.items()
        for column in table.columns
        if column.oddities
    ]
    shown, more = odd[:_ODDITIES_SHOWN], odd[_ODDITIES_SHOWN:]
    return [*shown, f"and {len(more)} more columns with oddities"] if more else shown


def _ranking(context: Context) -> list[RankedField]:
    """How well each field predicts the target on its own, on training rows only."""
    project = context.project
    if project.target is None:
        return []
    context.step("relating fields to the target")
    plan = examples.plan_target(project, context.mart)
    as_of = examples.resolve_as_of(project, plan, event_tables(project), context.stored)
    found = examples.examples_of(plan, context.mart, as_of, project.seed)
    rows, _ = splits.with_split(found, plan, project.validation, as_of)
    Planner(
        project, plan, context.mart, rows, splits.timeline_of(rows, plan, project.validation)
    ).add_groups()
    built = with_features(
        rows.where("_split = 'train'").orderBy("_order").limit(_RANKED_ROWS), plan, context.mart
    )
    columns = [F.col("_label").alias("label"), F.col("_unit"), *as_inputs(built, plan)]
    data = labelled(first_rows(built, "_order", columns, _RANKED_ROWS), plan)
    singles = single_inputs(data, entity_folds(data, Validation(), project.seed), plan.task)
    return [RankedField(**dict(each), metric=METRIC_TITLES[plan.task.merit]) for each in singles]
