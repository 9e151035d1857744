"""Brings a plan up to date for the final model, which learns from every closed example."""

from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.features.clock import micros
from basketlift.features.kinds.contract import Step, Tables
from basketlift.features.plan import FeaturePlan
from basketlift.features.planning import Planner
from basketlift.features.results import Timeline
from basketlift.project.model import Project


def updated_plan(
    project: Project, plan: FeaturePlan, tables: Tables, examples: DataFrame
) -> tuple[FeaturePlan, bool]:
    """A copy with levels, rules and segments from all closed examples, and whether it differs.

    `examples` are those of `examples_of`. The inputs keep their columns, and what was left out
    stays out. Where no group learns from the data, no Spark job runs.
    """
    updated = plan.model_copy(deep=True)
    planner = _FinalPlanner(project, updated, tables, examples)
    for group in sorted(updated.groups.values(), key=lambda group: group.step == Step.FEATURES):
        if group.inputs:
            group.update(planner)
    return updated, updated != plan


class _FinalPlanner(Planner):
    """Nothing is validated any more, so every closed example is on the training side."""

    def __init__(
        self, project: Project, plan: FeaturePlan, tables: Tables, examples: DataFrame
    ) -> None:
        closed = examples.where("_label IS NOT NULL").withColumn("_split", F.lit("train"))
        super().__init__(project, plan, tables, closed, Timeline())

    @cached_property
    def _last_cutoff(self) -> int | None:
        if not self.plan.dated:
            return None
        return self.training.agg(F.max(micros(F.col("_at")))).collect()[0][0]

    def training_events(self, events: DataFrame) -> DataFrame:
        return self._events_before(events, self._last_cutoff)

    def early_events(self, events: DataFrame) -> DataFrame:
        return self.training_events(events)
