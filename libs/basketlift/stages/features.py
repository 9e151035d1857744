"""Builds the examples, splits them and gives them their features."""

from basketlift.engine.caching import cached
from basketlift.errors import DataRefused
from basketlift.features import examples, splits
from basketlift.features.building import with_features
from basketlift.features.leaks import suspected_leaks
from basketlift.features.matching import require_matching_keys
from basketlift.features.plan import FeaturePlan
from basketlift.features.planning import Planner
from basketlift.features.results import FeaturesResult
from basketlift.features.stored import as_stored
from basketlift.mart.results import MartResult
from basketlift.project.references import event_tables
from basketlift.stages.context import Context, Outcome
from basketlift.workspace.names import EXAMPLES


def run(context: Context) -> Outcome:
    project, workspace = context.project, context.workspace
    context.step("finding the examples")
    plan = examples.plan_target(project, context.mart)
    as_of = examples.resolve_as_of(project, plan, event_tables(project), context.stored)
    with cached(examples.examples_of(plan, context.mart, as_of, project.seed)) as found:
        rows, test_rule = splits.with_split(found, plan, project.validation, as_of)
        counts = splits.count_splits(rows, plan)
        splits.require_enough(counts, test_rule)
        timeline = splits.timeline_of(rows, plan, project.validation)
        context.step("choosing levels and rules on the training side")
        Planner(project, plan, context.mart, rows, timeline).add_groups()
        require_matching_keys(plan, context.mart)
        context.step("working out the features")
        rows = with_features(rows, plan, context.mart)
        if not plan.inputs:
            left_out = "".join(
                f" {column} is {reason}." for column, reason in plan.left_out.items()
            )
            raise DataRefused(f"There are no inputs to learn from.{left_out}", "Add `features`.")
        workspace.write(EXAMPLES, as_stored(rows, plan, project.validation.by))
    leaks = suspected_leaks(workspace.read(EXAMPLES), plan, _undated(context, plan))
    result = FeaturesResult(
        plan=plan.to_json(),
        as_of=as_of,
        task=plan.task.name,
        splits=counts,
        test_rule=test_rule,
        timeline=timeline,
        groups={name: sum(each.width for each in g.inputs) for name, g in plan.groups.items()},
        left_out=plan.left_out,
    )
    warnings = [f"suspected leak: {text}" for text in leaks]
    warnings += [f"group {name} has no features" for name, n in result.groups.items() if not n]
    return Outcome(result, _summary(result), warnings)


def _undated(context: Context, plan: FeaturePlan) -> dict[str, str]:
    looked_up = context.result(MartResult).tables[plan.table].looked_up
    return {c: table for c, table in looked_up.items() if not context.project.tables[table].time}


def _summary(result: FeaturesResult) -> list[str]:
    sizes = []
    for split, count in result.splits.items():
        positives = f" ({count.positives:,} positive)" if count.positives else ""
        if count.examples:
            sizes.append(f"{count.examples:,} {split}{'' if split == 'purged' else positives}")
    widths = ", ".join(f"{name} {width:,}" for name, width in result.groups.items())
    return [f"examples: {', '.join(sizes)}", f"features: {widths}"]
