"""Builds the examples, splits them and gives them their features."""

from pyspark.sql import DataFrame

from basketlift.engine.caching import cached
from basketlift.features import examples, splits
from basketlift.features.finishing import finished_examples
from basketlift.features.matching import require_matching_keys
from basketlift.features.planning import Planner
from basketlift.features.results import FeaturesResult
from basketlift.project.references import event_tables
from basketlift.reports.features import left_out_lines
from basketlift.stages.context import Context, Outcome
from basketlift.workspace.names import EXAMPLES


def run(context: Context) -> Outcome:
    project, workspace = context.project, context.workspace

    def write(rows: DataFrame) -> DataFrame:
        workspace.write(EXAMPLES, rows)
        return workspace.read(EXAMPLES)

    context.step("finding the examples")
    plan = examples.plan_target(project, context.mart)
    as_of = examples.resolve_as_of(project, plan, event_tables(project), context.stored)
    with cached(examples.examples_of(plan, context.mart, as_of, project.seed)) as found:
        rows, test_rule = splits.with_split(found, plan, project.validation, as_of)
        counts = splits.count_splits(rows, plan)
        splits.require_enough(counts, test_rule)
        timeline = splits.timeline_of(rows, plan, project.validation)
        context.step("choosing levels and rules on the training side")
        planner = Planner(project, plan, context.mart, rows, timeline, context.stored)
        planner.add_groups()
        require_matching_keys(plan, context.mart)
        context.step("working out the features")
        _, warnings = finished_examples(planner, counts, write)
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
    warnings += [f"group {name} has no features" for name, n in result.groups.items() if not n]
    return Outcome(result, _summary(result) + left_out_lines(plan.barred), warnings)


def _summary(result: FeaturesResult) -> list[str]:
    sizes = []
    for split, count in result.splits.items():
        positives = f" ({count.positives:,} positive)" if count.positives else ""
        if count.examples:
            sizes.append(f"{count.examples:,} {split}{'' if split == 'purged' else positives}")
    widths = ", ".join(f"{name} {width:,}" for name, width in result.groups.items())
    return [f"examples: {', '.join(sizes)}", f"features: {widths}"]
