"""`latest`: what an entity's newest events held."""

from __future__ import annotations

from collections.abc import Iterator
from operator import methodcaller
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from basketlift.features import wording
from basketlift.features.kinds.events import FromEvents
from basketlift.features.kinds.statistics import Statistic, StatisticsGroup
from basketlift.project.fields import ColumnNames, Name

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.project.model import Project


class Latest(FromEvents):
    needs_dates: ClassVar[bool] = True

    latest: Name = Field(description="The table of events whose newest values are taken.")
    values: ColumnNames = Field((), description="Numbers; those of one moment are added up.")
    shared: ColumnNames = Field(
        (), description="Numbers that one moment's rows repeat; taken once."
    )
    levels: ColumnNames = Field((), description="Categories; of one moment, the last in order.")

    def tables_named(self) -> dict[str, str]:
        return {"latest": self.latest}

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        return {"values": self.values, "shared": self.shared, "levels": self.levels}

    def mistakes(self, project: Project) -> Iterator[str]:
        if not (self.values or self.shared or self.levels):
            yield "Name the `values` or `levels` to take."
        if both := set(self.values) & set(self.shared):
            yield f"Name {min(both)} in `values` or in `shared`, not in both."
        yield from super().mistakes(project)


class LatestGroup(StatisticsGroup):
    settings: Latest

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        from basketlift.engine.columns import as_label
        from basketlift.features.event_rows import value_cells

        levels = enumerate(self.settings.levels)
        names = {f"_name{position}": as_label(events, column) for position, column in levels}
        return value_cells(self.settings.values + self.settings.shared) | names

    def statistics(self, plan: FeaturePlan) -> Iterator[Statistic]:
        longest, event = self.settings.longest_window(), wording.event_of(self.settings.latest)
        for position, column in enumerate(self.settings.values + self.settings.shared):
            method, total = ("last", "") if column in self.settings.shared else ("latest", "total ")
            title = f"{total}{wording.words(column)} at the last {event}"
            yield Statistic(column, title, methodcaller(method, longest, position), column)
        for position, column in enumerate(self.settings.levels):
            title = f"{wording.words(column)} at the last {event}"
            compute = methodcaller("latest_level", longest, position)
            yield Statistic(f"{column}_level", title, compute, column, "category")
