"""Builds the examples, splits them and gives them their features."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from basketlift.errors import DataRefused
from basketlift.project.references import event_tables
from basketlift.stages.contract import Context, Outcome

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan


def inputs(context: Context) -> object:
    project = context.project
    validation = project.validation.model_dump(exclude={"metric", "repeats", "ladder"})
    shape = {name: (table.key, table.time) for name, table in project.tables.items()}
    return (
        project.target,
        project.features,
        project.baskets,
        validation,
        project.seed,
        project.max_lag,
        shape,
    )


def run(context: Context) -> Outcome:
    from basketlift.engine.caching import cached
    from basketlift.features import census, examples, splits
    from basketlift.features.building import with_features
    from basketlift.features.planning import Planner

    project, workspace = context.project, context.workspace
    context.step("finding the examples")
    plan = examples.plan_target(project, context.mart)
    as_of = examples.resolve_as_of(project, plan, event_tables(project), context.stored)
    with cached(examples.examples_of(plan, context.mart, as_of, project.seed)) as found:
        rows, test_rule = splits.with_split(found, plan, project.validation, as_of)
        counts = census.count_splits(rows, plan)
        census.require_enough(counts, test_rule)
        timeline = splits.timeline_of(rows, plan, project.validation)
        context.step("choosing levels and rules on the training side")
        Planner(project, plan, context.mart, rows, timeline).add_groups()
        context.step("working out the features")
        rows = with_features(rows, plan, context.mart)
        if not plan.inputs:
            left_out = "".join(
                f" {column} is {reason}." for column, reason in plan.left_out.items()
            )
            raise DataRefused(f"There are no inputs to learn from.{left_out}", "Add `features`.")
        workspace.write("results/examples", _as_stored(rows, plan, project.validation.by))
    leaks = census.suspected_leaks(
        workspace.read("results/examples"), plan, _undated(context, plan)
    )
    facts: dict[str, Any] = {
        "plan": plan.to_json(),
        "as_of": as_of,
        "task": plan.task,
        "splits": counts,
        "test_rule": test_rule,
        "timeline": asdict(timeline),
        "groups": {name: sum(each.width for each in g.inputs) for name, g in plan.groups.items()},
        "left_out": plan.left_out,
    }
    warnings = [f"suspected leak: {text}" for text in leaks]
    warnings += [
        f"group {name} has no features" for name, width in facts["groups"].items() if not width
    ]
    return Outcome(_summary(facts), warnings, facts)


def _as_stored(rows: DataFrame, plan: FeaturePlan, by: str | None) -> DataFrame:
    from pyspark.sql import functions as F

    from basketlift.engine.columns import as_label, require_columns
    from basketlift.features.building import as_inputs
    from basketlift.features.clock import micros

    require_columns(rows, [by] if by else [], "validation.by")
    columns = {name: F.col(name) for name in plan.identifying}
    columns |= {"cutoff": F.col("_cutoff")} if plan.dated else {}
    columns |= {"label": F.col("_label"), "split": F.col("_split")}
    internal = {"_unit": F.col("_unit"), "_order": F.col("_order")}
    if plan.dated:
        internal |= {"_start": micros(F.col("_cutoff")), "_end": micros(F.col("_until"))}
    if by:
        internal["_segment"] = F.coalesce(as_label(rows, by), F.lit("(missing)"))
    return rows.select(
        *(column.alias(name) for name, column in columns.items()),
        *as_inputs(rows, plan),
        *(column.alias(name) for name, column in internal.items()),
    )


def _undated(context: Context, plan: FeaturePlan) -> dict[str, str]:
    looked_up = context.facts("mart")["tables"][plan.table]["looked_up"]
    return {c: table for c, table in looked_up.items() if not context.project.tables[table].time}


def _summary(facts: dict[str, Any]) -> list[str]:
    sizes = [
        f"{counts['examples']:,} {split}"
        + (
            f" ({counts['positives']:,} positive)"
            if counts.get("positives") and split != "purged"
            else ""
        )
        for split, counts in facts["splits"].items()
        if counts["examples"]
    ]
    widths = ", ".join(f"{name} {width:,}" for name, width in facts["groups"].items())
    return [f"examples: {', '.join(sizes)}", f"features: {widths}"]
