"""Builds the examples, splits them and gives them their features."""

from datetime import date

from pyspark.sql import DataFrame

from basketlift.engine.caching import cached
from basketlift.features import examples, splits
from basketlift.features.building import with_features
from basketlift.features.continuity import current_days
from basketlift.features.finishing import finished_examples
from basketlift.features.matching import require_matching_keys
from basketlift.features.plan import FeaturePlan
from basketlift.features.planning import Planner
from basketlift.features.results import FeaturesResult, SplitCount
from basketlift.features.stored import as_stored
from basketlift.features.updating import updated_plan
from basketlift.project.references import plans_features
from basketlift.reports.feature_file import feature_file
from basketlift.reports.features import left_out_lines
from basketlift.stages.context import Context, Outcome
from basketlift.workspace.names import EXAMPLES, FINAL_EXAMPLES


def run(context: Context) -> Outcome:
    project, workspace = context.project, context.workspace

    def write(rows: DataFrame) -> DataFrame:
        workspace.write(EXAMPLES, rows)
        return workspace.read(EXAMPLES)

    context.step("finding the examples")
    plan, as_of = examples.plan_examples(project, context.mart, context.stored)
    with cached(examples.examples_of(plan, context.mart, as_of, project.seed)) as found:
        rows, test_rule = splits.with_split(found, plan, project.validation, as_of)
        counts = splits.count_splits(rows, plan)
        splits.require_enough(counts, test_rule)
        timeline = splits.timeline_of(rows, plan, project.validation)
        context.step("choosing levels and rules on the training side")
        planner = Planner(project, plan, context.mart, rows, timeline, context.stored)
        planner.add_groups()
        require_matching_keys(plan, context.mart)
        _require_current_events(context, plan, counts, as_of)
        context.step("working out the features")
        _, warnings = finished_examples(planner, counts, write)
        final_plan = _write_final_examples(context, plan, rows)
    result = FeaturesResult(
        plan=plan.to_json(),
        final_plan=final_plan and final_plan.to_json(),
        as_of=as_of,
        task=plan.task.name,
        splits=counts,
        test_rule=test_rule,
        timeline=timeline,
        groups={name: sum(each.width for each in g.inputs) for name, g in plan.groups.items()},
        left_out=plan.left_out,
    )
    warnings += [
        f"group {name} has no features. Remove it, or give it other columns"
        for name, width in result.groups.items()
        if not width
    ]
    summary = _summary(result) + _write_groups(context, planner)
    return Outcome(result, summary + left_out_lines(plan.barred), warnings)


def _write_groups(context: Context, planner: Planner) -> list[str]:
    """Writes them as a project file would, and returns a line for whatever was chosen for it."""
    plan, project = planner.plan, context.project
    cutoffs = getattr(plan.target, "cutoffs", None) if plan.target != project.target else None
    groups = {name: group.written() for name, group in plan.groups.items() if group.inputs}
    text = feature_file(groups, cutoffs, planner.notes)
    location = context.workspace.write_report("features.yaml", text)
    lines = [f"cutoffs: {cutoffs}"] if cutoffs else []
    return lines + [f"planned groups: {location}"] * plans_features(project) + planner.notes


def _require_current_events(
    context: Context, plan: FeaturePlan, counts: dict[str, SplitCount], as_of: date | None
) -> None:
    """Up to the last cutoff. The target's own events were checked up to `as_of`."""
    last = max((count.last for count in counts.values() if count.last), default=None)
    if last is None:
        return
    for table in sorted(set(plan.event_tables) - {plan.table}):
        current_days(context.project, table, context.stored(table), min(last, as_of or last))


def _write_final_examples(
    context: Context, plan: FeaturePlan, rows: DataFrame
) -> FeaturePlan | None:
    """The closed examples with levels and rules from them all, and their plan, if those differ."""
    final_plan, has_changed = updated_plan(context.project, plan, context.mart, rows)
    if not has_changed:
        return None
    context.step("bringing them up to date for the final model")
    built = with_features(rows.where("_split != 'open'"), final_plan, context.mart)
    stored = as_stored(built, final_plan, context.project.validation.by)
    context.workspace.write(FINAL_EXAMPLES, stored)
    return final_plan


def _summary(result: FeaturesResult) -> list[str]:
    sizes = []
    for split, count in result.splits.items():
        positives = f" ({count.positives:,} positive)" if count.positives else ""
        if count.examples:
            sizes.append(f"{count.examples:,} {split}{'' if split == 'purged' else positives}")
    widths = ", ".join(f"{name} {width:,}" for name, width in result.groups.items())
    return [f"examples: {', '.join(sizes)}", f"features: {widths}"]
