"""`rollup`: a few numbers that summarise an entity's events in each window."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from operator import methodcaller
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, get_args

from pydantic import Field

from basketlift.features import wording
from basketlift.features.kinds.contract import Read, Use
from basketlift.features.kinds.events import EventGroup, FromEvents
from basketlift.models.inputs import Input
from basketlift.project.fields import ColumnNames, Duration, Name, OneOrMore

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.sweeps import Numbers
    from basketlift.features.windows import History

StatisticName = Literal["count", "sum", "mean", "min", "max", "recency", "tenure", "trend"]
_SUMMARIES = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest"}


class Rollup(FromEvents):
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


class Statistic(NamedTuple):
    name: str
    title: str
    compute: Callable[[History], Numbers]
    column: str | None = None


class RollupGroup(EventGroup):
    settings: Rollup
    omitted: list[str] = []
    """The statistics that the guard left out."""

    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        which = f" ({wording.words(self.name)})" if self.settings.where else ""
        self.inputs = [
            Input(
                column=planner.free_name(f"{self.name}_{statistic.name}", self.name),
                group=self.name,
                title=statistic.title + which,
                point_in_time=planner.plan.dated,
            )
            for statistic in statistics(self.settings, planner.plan.dated)
        ]

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield from super().reads(plan)
        for column, statistic in self._statistics(plan.dated).items():
            if statistic.column:
                yield Read(self.table, statistic.column, Use.WORKED_FROM, column)

    def leave_out(self, inputs: Collection[str], reads: Collection[Read], planner: Planner) -> None:
        dated = planner.plan.dated
        before = self._statistics(dated)
        super().leave_out(inputs, reads, planner)
        kept = {before[each.column].name: before[each.column].column for each in self.inputs}
        narrowed = {
            setting: tuple(column for column in columns if column in kept.values())
            for setting, columns in self.settings.columns_named().items()
        }
        self.settings = self.settings.model_copy(update=narrowed)
        self.omitted = [s.name for s in statistics(self.settings, dated) if s.name not in kept]

    def narrow(self, events: DataFrame, plan: FeaturePlan) -> DataFrame:
        from basketlift.features.histories import distinct_columns, value_columns

        values, distinct = self.settings.values, self.settings.distinct
        return events.select(
            "_entity", "_time", *value_columns(values), *distinct_columns(distinct)
        )

    def compute(self, history: History, dated: bool) -> dict[str, pa.Array]:
        import pyarrow as pa

        return {
            column: pa.array(statistic.compute(history), from_pandas=True)
            for column, statistic in self._statistics(dated).items()
        }

    def _statistics(self, dated: bool) -> dict[str, Statistic]:
        columns = [each.column for each in self.inputs]
        wanted = [s for s in statistics(self.settings, dated) if s.name not in self.omitted]
        return dict(zip(columns, wanted, strict=True))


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
    during, in_total = wording.during(window, dated), wording.in_total(window, dated)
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
