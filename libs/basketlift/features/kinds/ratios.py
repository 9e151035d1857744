"""`ratios`: numbers of an entity's events for each unit of another, such as clicks per view."""

from __future__ import annotations

from collections.abc import Iterator
from operator import methodcaller
from typing import TYPE_CHECKING

from pydantic import Field

from basketlift.features import wording
from basketlift.features.kinds.contract import Read, Use
from basketlift.features.kinds.events import FromEvents
from basketlift.features.kinds.statistics import Statistic, StatisticsGroup
from basketlift.project.fields import ColumnName, ColumnNames, Name

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.project.model import Project


class Ratios(FromEvents):
    ratios: Name = Field(description="The table of events whose numbers are divided.")
    values: ColumnNames = Field(description="Numbers to divide, such as clicks.")
    per: ColumnName = Field(description="What they are divided by, such as views.")

    def tables_named(self) -> dict[str, str]:
        return {"ratios": self.ratios}

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        return {"values": self.values, "per": (self.per,)}

    def mistakes(self, project: Project) -> Iterator[str]:
        if not self.values or self.per in self.values:
            yield f"In `values`, name the other numbers that are divided by {self.per}."
        yield from super().mistakes(project)


class RatiosGroup(StatisticsGroup):
    settings: Ratios

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        from basketlift.features.event_rows import value_cells

        return value_cells((*self.settings.values, self.settings.per))

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield from super().reads(plan)
        yield Read(self.table, self.settings.per, Use.WORKED_FROM)

    def statistics(self, plan: FeaturePlan) -> Iterator[Statistic]:
        values, per = self.settings.values, self.settings.per
        for window in self.settings.windows:
            for position, column in enumerate(values):
                ratio = f"ratio of {wording.words(column)} to {wording.words(per)}"
                title = ratio + wording.during(window, plan.dated)
                compute = methodcaller("ratio", window, position, len(values))
                yield Statistic(f"{column}_{window}", title, compute, column)
