"""`rhythm`: how regularly an entity comes, whether it is overdue, and how its pace has changed."""

from __future__ import annotations

from collections.abc import Iterator
from operator import methodcaller
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from basketlift.features import wording
from basketlift.features.kinds.events import WithTotals
from basketlift.features.kinds.statistics import Statistic, StatisticsGroup
from basketlift.project.fields import ColumnNames, Duration, Name

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

    from basketlift.features.plan import FeaturePlan

_GAPS = {
    "mean": "average days between {}",
    "spread": "spread of the days between {}",
    "last": "days between the last two {}",
}


class Rhythm(WithTotals):
    needs_dates: ClassVar[bool] = True

    rhythm: Name = Field(description="The table of events whose pace is measured.")
    values: ColumnNames = Field((), description="Numbers whose decayed sums and change are added.")

    def tables_named(self) -> dict[str, str]:
        return {"rhythm": self.rhythm}

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        return {"values": self.values}


class RhythmGroup(StatisticsGroup):
    settings: Rhythm

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        from basketlift.features.event_rows import day_cell, value_cells

        return day_cell() | value_cells(self.settings.values)

    def statistics(self, plan: FeaturePlan) -> Iterator[Statistic]:
        longest, events = self.settings.longest_window(), wording.events_of(self.settings.rhythm)
        for name, title in _GAPS.items():
            yield Statistic(f"gap_{name}", title.format(events), methodcaller("gap", longest, name))
        title = f"time since last {wording.event_of(self.settings.rhythm)}, in usual gaps"
        yield Statistic("overdue", title, methodcaller("overdue", longest))
        for window in self.settings.windows:
            yield from self._pace(window, None)
            for position in range(len(self.settings.values)):
                yield from self._pace(window, position)

    def _pace(self, window: Duration, position: int | None) -> Iterator[Statistic]:
        """Of a value or, for None, of the days with events."""
        longest = self.settings.longest_window()
        column = None if position is None else self.settings.values[position]
        days = f"days with {wording.events_of(self.settings.rhythm)}"
        name, what = column or "days", wording.words(column) if column else days
        if column is None:
            title = days + self.settings.in_total(window, True)
            yield Statistic(f"days_{window}", title, methodcaller("days", window))
        if not window.endless:
            title = (
                f"{what} per {wording.RATE_DAYS} days, fading by half each {wording.length(window)}"
            )
            compute = methodcaller("decayed", longest, position, window)
            yield Statistic(f"{name}_decayed_{window}", title, compute, column)
        if window != longest:
            title = f"{what} in {wording.span(window)}, against the pace of {wording.span(longest)}"
            compute = methodcaller("change", window, longest, position)
            yield Statistic(f"{name}_change_{window}", title, compute, column)
