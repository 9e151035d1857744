"""`rollup`: a few numbers that summarise an entity's events in each window."""

from __future__ import annotations

from collections.abc import Iterator
from operator import methodcaller
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import Field

from basketlift.features import wording
from basketlift.features.kinds.events import WithTotals
from basketlift.features.kinds.statistics import Statistic, StatisticsGroup
from basketlift.project.fields import ColumnNames, Duration, Name, OneOrMore

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

    from basketlift.features.plan import FeaturePlan

StatisticName = Literal["count", "sum", "mean", "min", "max", "recency", "tenure", "trend"]
_SUMMARIES = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest"}


class Rollup(WithTotals):
    rollup: Name = Field(description="The table of events to summarise.")
    values: ColumnNames = Field((), description="Numbers to total and average.")
    distinct: ColumnNames = Field((), description="Columns whose different values are counted.")
    statistics: Annotated[tuple[StatisticName, ...], OneOrMore] = Field(
        get_args(StatisticName), description="What is worked out, besides distinct counts."
    )

    def tables_named(self) -> dict[str, str]:
        return {"rollup": self.rollup}

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        return {"values": self.values, "distinct": self.distinct}


class RollupGroup(StatisticsGroup):
    settings: Rollup

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        from basketlift.features.event_rows import distinct_cells, value_cells

        return value_cells(self.settings.values) | distinct_cells(self.settings.distinct)

    def statistics(self, plan: FeaturePlan) -> Iterator[Statistic]:
        return statistics(self.settings, plan.dated)


def statistics(settings: Rollup, dated: bool) -> Iterator[Statistic]:
    """The group's features. Those about time need dated examples."""
    wanted, longest = settings.statistics, settings.longest_window()
    event = wording.event_of(settings.rollup)
    for window in settings.windows:
        yield from _in_window(settings, window, dated)
    if dated and "recency" in wanted:
        title = f"days since last {event}"
        yield Statistic("recency", title, methodcaller("recency", longest))
    if dated and "tenure" in wanted:
        during = "" if longest.endless else wording.during(longest, dated)
        title = f"time since first {event}{during}, as a share of {wording.span(longest)}"
        yield Statistic("tenure", title, methodcaller("tenure", longest))


def _in_window(settings: Rollup, window: Duration, dated: bool) -> Iterator[Statistic]:
    wanted, events = settings.statistics, wording.events_of(settings.rollup)
    during, in_total = wording.during(window, dated), settings.in_total(window, dated)
    if "count" in wanted:
        title = f"number of {events}{in_total}"
        yield Statistic(f"count_{window}", title, methodcaller("count", window))
    for position, column in enumerate(settings.distinct):
        title = f"different {wording.plural(column)}{in_total}"
        compute = methodcaller("distinct", window, position)
        yield Statistic(f"{column}_distinct_{window}", title, compute, column)
    for position, column in enumerate(settings.values):
        for name in (name for name in _SUMMARIES if name in wanted):
            when = in_total if name == "sum" else during
            title = f"{_SUMMARIES[name]} {wording.words(column)}{when}"
            compute = methodcaller("summary", window, position, name)
            yield Statistic(f"{column}_{name}_{window}", title, compute, column)
    if dated and "trend" in wanted:
        title = f"trend in {events} over {wording.span(window)} (-1 to 1)"
        yield Statistic(f"trend_{window}", title, methodcaller("trend", window))
