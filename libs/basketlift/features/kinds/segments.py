"""`segments`: the k-means segment of the groups before, as a category."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from basketlift.features.kinds.contract import EXAMPLES, Group, Read, Step, Tables, Use
from basketlift.models.inputs import Input
from basketlift.project.features import GroupSettings
from basketlift.project.forecast import SegmentCount

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner


class Segmented(GroupSettings):
    segments: SegmentCount = Field(
        description="k-means segments of the groups before, as a category."
    )


def _as_segmenter(stored: Any) -> Any:
    from basketlift.models.segmenter import Segmenter

    return stored and Segmenter.model_validate(stored)


class SegmentsGroup(Group):
    step: ClassVar[Step] = Step.FEATURES
    without_sql: ClassVar[str | None] = "Remove the group, or write the segments' rules with `sql`."

    settings: Segmented
    segmenter: Annotated[Any, BeforeValidator(_as_segmenter)] = None
    """A `Segmenter`, whose module is too slow to import for checking a project file."""

    def settle(self, planner: Planner) -> None:
        if not planner.plan.inputs_before(self.name):
            return
        self.update(planner)
        column = planner.free_name(self.name, "segment")
        self.inputs = [Input(column=column, group=self.name, title=self.name, kind="category")]

    def update(self, planner: Planner) -> None:
        """Like rules, segments are found among the examples from before any that are validated."""
        from basketlift.features.segments import sample_of
        from basketlift.learners.segmenting import fit_segmenter

        inputs = planner.plan.inputs_before(self.name)
        built = planner.with_features_before(self.name, planner.early_examples)
        sample = sample_of(built, inputs)
        self.segmenter = fit_segmenter(sample, inputs, self.settings.segments, planner.project.seed)

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        columns = (
            dict.fromkeys(axis.column for axis in self.segmenter.axes) if self.segmenter else {}
        )
        return (Read(EXAMPLES, column, Use.WORKED_FROM) for column in columns)

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        from basketlift.features.segments import with_segment

        assert self.segmenter is not None
        return with_segment(examples, self.segmenter, plan.inputs, self.inputs[0].column)
