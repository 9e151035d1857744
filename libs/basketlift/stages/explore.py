"""Writes the data dictionary and the profile of every table."""

from __future__ import annotations

from typing import Any

from basketlift.reports.pages import render
from basketlift.stages.contract import Context, Outcome, plain

_RANKED_ROWS = 50_000


def inputs(context: Context) -> object:
    project = context.project
    return project.explore, project.target, project.validation, project.seed, list(project.tables)


def run(context: Context) -> Outcome:
    from basketlift.exploring.profiles import pivot, profile

    project, records = context.project, context.facts("mart")["tables"]
    tables = {}
    for name, table in project.tables.items():
        context.step(f"profiling {name}")
        rows = context.mart(name)
        tables[name] = profile(rows, rows.count(), table.time, project.seed)
    wanted = project.explore.pivots if project.explore else {}
    pivots = [
        pivot(context.mart(settings.table), name, settings) for name, settings in wanted.items()
    ]
    facts = plain({"tables": tables, "pivots": pivots, "ranking": _ranking(context)})
    page = render(
        "explore.html", project=project.name, facts=facts, records=records, settings=project.tables
    )
    location = context.workspace.write_report("explore.html", page)
    odd = [
        f"{name}.{c['name']}: {'; '.join(c['oddities'])}"
        for name, table in tables.items()
        for c in table["columns"]
        if c["oddities"]
    ]
    more = [f"and {len(odd) - 8} more columns with oddities"] if len(odd) > 8 else []
    return Outcome([*odd[:8], *more, location], facts=facts)


def _ranking(context: Context) -> list[dict[str, Any]]:
    """How well each field predicts the target on its own, on training rows only."""
    from pyspark.sql import functions as F

    from basketlift.features import examples, splits
    from basketlift.features.building import as_inputs, with_features
    from basketlift.features.planning import Planner
    from basketlift.project.references import event_tables
    from basketlift.project.target import Validation
    from basketlift.training.folds import entity_folds
    from basketlift.training.sample import labelled
    from basketlift.training.single_inputs import single_inputs

    project = context.project
    if project.target is None:
        return []
    context.step("relating fields to the target")
    plan = examples.plan_target(project, context.mart)
    as_of = examples.resolve_as_of(project, plan, event_tables(project), context.stored)
    rows, _ = splits.with_split(
        examples.examples_of(plan, context.mart, as_of, project.seed),
        plan,
        project.validation,
        as_of,
    )
    Planner(
        project, plan, context.mart, rows, splits.timeline_of(rows, plan, project.validation)
    ).add_groups()
    built = with_features(
        rows.where("_split = 'train'").orderBy("_order").limit(_RANKED_ROWS), plan, context.mart
    )
    table = built.select(F.col("_label").alias("label"), "_unit", *as_inputs(built, plan)).toArrow()
    data = labelled(table, plan)
    metric = "R²" if plan.task == "number" else "AUC"
    return [
        single._asdict() | {"metric": metric}
        for single in single_inputs(data, entity_folds(data, Validation(), project.seed))
    ]
