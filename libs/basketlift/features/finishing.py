"""Builds the examples' features, and builds them again if any turns out to leak."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from basketlift.errors import DataRefused
from basketlift.features.building import with_features
from basketlift.features.guard.sample import ExampleSample
from basketlift.features.planning import Planner
from basketlift.features.results import SplitCount
from basketlift.features.stored import as_stored


def finished_examples(
    planner: Planner, counts: dict[str, SplitCount], keep: Callable[[DataFrame], DataFrame]
) -> tuple[DataFrame, list[str]]:
    """The examples as stored, and warnings. `keep` stores rows, and gives them back as stored."""
    sample = ExampleSample(stored := keep(_built(planner)), planner.plan, counts)
    warnings = list(sample.late_groups())
    if planner.guard.finds_giveaways(sample):
        planner.screen_groups()
        stored = keep(_built(planner))
    return stored, warnings


def _built(planner: Planner) -> DataFrame:
    plan = planner.plan
    if not plan.inputs:
        reasons = "".join(f" {column}: {reason}." for column, reason in plan.left_out.items())
        trust = ", or name honest columns in `target.trust`" if plan.barred else ""
        raise DataRefused(f"There are no inputs to learn from.{reasons}", f"Add `features`{trust}.")
    built = with_features(planner.examples, plan, planner.tables)
    return as_stored(built, plan, planner.project.validation.by)
