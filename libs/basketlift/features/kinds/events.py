"""What the kinds that read an entity's events share. They are built together, in one shuffle."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple, Self

from pydantic import AfterValidator, Field

from basketlift.errors import ProjectError
from basketlift.features import wording
from basketlift.features.kinds.contract import Group, Join, Read, Step, Tables, Use
from basketlift.features.links import Hop, Links, unknown_tables
from basketlift.models.inputs import Input, MeasureKind
from basketlift.project.features import GroupSettings
from basketlift.project.fields import ColumnName, Duration, Name, OneOrMore
from basketlift.project.reduction import Reduction
from basketlift.project.references import is_dated, lacks
from basketlift.project.target import ColumnTarget

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame
    from sqlglot import exp

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.mart import MartTable
    from basketlift.features.queries.values import Value
    from basketlift.features.windows import History
    from basketlift.project.model import Project

_NUMBERS = ("values", "shared", "per")
"""The settings whose columns are numbers, in the order of their cells."""


class Measure(NamedTuple):
    """A number that a sparse input holds for each level."""

    title: str
    kind: MeasureKind
    window: int
    column: int = 0
    """0 counts events; the value columns follow."""


def _each_once(windows: tuple[Duration, ...]) -> tuple[Duration, ...]:
    if not windows or any(window.count == 0 and not window.endless for window in windows):
        raise ValueError("Give at least one window, each with a length, such as [28d, all].")
    return tuple(dict.fromkeys(windows))


class FromEvents(GroupSettings):
    needs_dates: ClassVar[bool] = False

    windows: Annotated[tuple[Duration, ...], OneOrMore, AfterValidator(_each_once)] = Field(
        (Duration.parse("all"),), description="How far before the cutoff events are read."
    )
    where: str | None = Field(None, description="Only events that meet this condition.")
    entity: ColumnName | None = Field(
        None, description="The events' entity column, if it is named unlike the target's."
    )
    via: Annotated[tuple[Name, ...], OneOrMore] = Field(
        (), description="Tables that lead from the events to their entity or date, in order."
    )
    time: ColumnName | None = Field(
        None, description="A later date, such as of closing, before which an event is not seen."
    )

    def source(self, project: Project) -> str:
        """The table that has a row for each event."""
        (table,) = self.tables_named().values()
        return table

    def event_table(self, project: Project) -> str | None:
        way = self.source(project), *self.via
        return next((table for table in way if not lacks(project, table, "time")), way[0])

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        """The events' columns that each setting names."""
        return {}

    def longest_window(self) -> Duration:
        return max(self.windows, key=lambda each: (each.endless, each.length))

    def mistakes(self, project: Project) -> Iterator[str]:
        assert project.target is not None
        dated = is_dated(project.target)
        if project.target.entity is None:
            yield "Events are matched to examples by entity. Give the target an `entity`."
        if not dated and (self.needs_dates or self.time):
            yield "This needs to know what came before. Give the target a `cutoff`."
        elif not dated and not all(window.endless for window in self.windows):
            yield "A window ends at a cutoff. Give the target a `cutoff`, or use `windows: all`."
        yield from unknown_tables(project, self.via)
        if dated and (events := self.event_table(project)) and lacks(project, events, "time"):
            yield f"Give table '{events}' a `time`, so that events after a cutoff stay out."


class WithTotals(FromEvents):
    scaled: bool = Field(
        True, description="Whether totals allow for the length of the history, or are as counted."
    )

    def in_total(self, window: Duration, dated: bool) -> str:
        """Words for counts and sums, which over all of history are rates if they are `scaled`."""
        is_a_rate = self.scaled and dated and window.endless
        return f" per {wording.RATE_DAYS} days" if is_a_rate else wording.during(window, dated)


class EventGroup(Group):
    step: ClassVar[Step] = Step.EVENTS

    settings: FromEvents
    table: str = ""
    time: str | None = None
    hops: list[Hop] = []
    entity_table: str | None = None
    """The table on the way that names the entity."""
    history_start: int | None = None
    """The midnight before the first event at training, in microseconds. Older ones stay unseen."""
    is_fresh: bool = Field(False, exclude=True)
    """Whether it was settled on the tables as they now are."""

    @abstractmethod
    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        """`events` are those of `wanted_events`."""

    @abstractmethod
    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        """What it takes from each event. A name, less its number, always has the same type."""

    def arranged(self, events: pa.Table) -> pa.Table:
        """The cells as `History` reads them. This runs in Spark's tasks."""
        return events

    @abstractmethod
    def compute(self, history: History, plan: FeaturePlan) -> dict[str, pa.Array]:
        """Each input's values for the history's examples. This runs in Spark's tasks."""

    @property
    def scan(self) -> object:
        """Equal for groups that have the same `events`."""
        return self.table, self.settings.entity, self.settings.via, self.settings.time

    @property
    def stream(self) -> object:
        """Equal for groups that read the same rows, once those are `regrouped`."""
        return self.scan

    def sql_moment(self, rows: MartTable, plan: FeaturePlan) -> exp.Expr | None:
        """When a row of the table happened, if the table itself says so."""
        return rows.clock.moment(rows[self.time]) if self.time and plan.dated else None

    def sql_values(self, rows: MartTable, plan: FeaturePlan) -> list[tuple[str, Value]]:
        """Its `_value` cells in a query, each with a name."""
        named = self.settings.columns_named()
        return [(name, rows[name]) for setting in _NUMBERS for name in named.get(setting, ())]

    def regrouped(self, events: DataFrame, plan: FeaturePlan) -> DataFrame:
        """Other rows in place of the events, for a group with a `stream` of its own."""
        return events

    def check(self, project: Project, plan: FeaturePlan, tables: Mapping[str, DataFrame]) -> None:
        if {self.settings.source(project), *self.settings.via} <= set(tables):
            self.locate(project, plan, tables.__getitem__)
            self.wanted_events(tables.__getitem__, plan)
        self._refuse_the_clock(plan)

    def locate(self, project: Project, plan: FeaturePlan, tables: Tables) -> None:
        """Settles which table it reads, and how its rows find their entity and their time."""
        self.table = self.settings.source(project)
        self.time = project.tables[self.table].time
        links = Links(project, lambda table: tables(table).columns)
        hops = links.path(self.table, self.settings.via, f"features.{self.name}.via", to_many=True)
        # An example's own row is known at its cutoff, which is not before its cutoff.
        is_one_row = isinstance(plan.target, ColumnTarget) and plan.key == (plan.target.entity,)
        self.hops = [
            hop._replace(time=None)
            if not plan.dated or (is_one_row and hop.table == plan.table and self.time)
            else hop
            for hop in hops
        ]
        holders = [h.table for h in hops if self.entity_column(plan) in tables(h.table).columns]
        self.entity_table = holders[-1] if holders else None

    def settle(self, planner: Planner) -> None:
        self._refuse_the_clock(planner.plan)
        self.locate(planner.project, planner.plan, planner.tables)
        events = self.wanted_events(planner.tables, planner.plan)
        if planner.plan.dated and self.clocks:
            self.history_start = planner.history_start(*self.clocks[0])
        self.is_fresh = True
        self.settle_inputs(planner, events)

    @property
    def clocks(self) -> list[tuple[str, str]]:
        """The tables on the way that date an event, with their columns, the nearest first."""
        times = [(self.table, self.time), *((hop.table, hop.time) for hop in self.hops)]
        return [(table, time) for table, time in [*times, (self.table, self.settings.time)] if time]

    @property
    def day_clocks(self) -> list[tuple[str, str]]:
        """Those by which an event, if they hold dates, may be from late in its day."""
        return self.clocks

    def is_by_day(self, tables: Tables) -> bool:
        return any(
            dict(tables(table).dtypes).get(time) == "date" for table, time in self.day_clocks
        )

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield Read(self.entity_table or self.table, self.entity_column(plan), Use.MATCHED)
        yield from (Read(table, time, Use.MATCHED) for table, time in self.clocks if plan.dated)
        for table, hop in zip((self.table, *self.settings.via), self.hops, strict=False):
            yield from (Read(table, column, Use.MATCHED) for column in hop.on)
            yield from (Read(hop.table, column, Use.MATCHED) for column in hop.key)
        yield from (Read(self.table, column, Use.WORKED_FROM) for column in self.where_columns())

    def where_columns(self) -> list[str]:
        from basketlift.project.sql import columns_read

        return columns_read(self.settings.where) if self.settings.where else []

    def join(self, plan: FeaturePlan) -> Join:
        table = self.entity_table or self.table
        return Join((str(plan.target.entity),), table, (self.entity_column(plan),))

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        return self.build_step([self], examples, plan, tables)

    @classmethod
    def build_step(
        cls, groups: Sequence[Self], examples: DataFrame, plan: FeaturePlan, tables: Tables
    ) -> DataFrame:
        from basketlift.features.histories import with_histories

        return with_histories(examples, groups, plan, tables)

    @property
    def dated_events(self) -> str | None:
        return None if self.history_start is None else self.clocks[0][0]

    @property
    def reads_the_past(self) -> bool:
        return self.history_start is not None

    @property
    def is_scaled(self) -> bool:
        as_counted = isinstance(self.settings, WithTotals) and not self.settings.scaled
        return self.history_start is not None and not as_counted

    def _refuse_the_clock(self, plan: FeaturePlan) -> None:
        from basketlift.project.sql import reads_the_clock

        if plan.dated and reads_the_clock(self.settings.where or ""):
            raise ProjectError(
                f"features.{self.name}.where reads today's date, whatever the cutoff.",
                "Use `windows`, which count back from the cutoff.",
            )

    def entity_column(self, plan: FeaturePlan) -> str:
        return self.settings.entity or str(plan.target.entity)

    def events(self, tables: Tables, plan: FeaturePlan) -> DataFrame:
        """The table's rows with `_entity` and `_time`."""
        from basketlift.features.event_rows import as_events, linked_events, not_before

        table, entity = tables(self.table), self.entity_column(plan)
        time = self.time if plan.dated else None
        if self.hops:
            events = linked_events(table, entity, time, self.hops, tables)
        else:
            events = as_events(table, entity, time)
        return not_before(events, self.settings.time) if self.settings.time else events

    def condition(self, events: DataFrame) -> Column | None:
        """Which of the stream's rows it reads, if not all."""
        from basketlift.engine.columns import condition

        sql = self.settings.where
        return condition(events, sql, f"features.{self.name}.where") if sql else None

    def wanted_events(self, tables: Tables, plan: FeaturePlan) -> DataFrame:
        """The events that meet its `where`."""
        self.require_columns(tables, plan)
        events = self.events(tables, plan)
        wanted = EventGroup.condition(self, events)
        return events if wanted is None else events.where(wanted)

    def require_columns(self, tables: Tables, plan: FeaturePlan) -> None:
        from basketlift.engine.columns import require_columns
        from basketlift.features.suitability import dates_of, kind_of

        place, table = f"features.{self.name}", tables(self.table)
        holder = tables(self.entity_table) if self.entity_table else table
        require_columns(holder, [self.entity_column(plan)], f"{place}.entity")
        named = self.settings.columns_named() | {"time": tuple(filter(None, [self.settings.time]))}
        for setting, columns in named.items():
            require_columns(table, columns, f"{place}.{setting}")
        for setting, column in ((s, c) for s in _NUMBERS for c in named.get(s, ())):
            if kind_of(table, column) != "number":
                raise ProjectError(
                    f"{place}.{setting}: {column} is no number.",
                    "Give it a numeric type under `columns`.",
                )
        for column in (column for column in named["time"] if column not in dates_of(table)):
            raise ProjectError(
                f"{place}.time: {column} is no date.", "Give it a type under `columns`."
            )


def sparse_input(
    group: str,
    settings: Reduction,
    levels: Sequence[str],
    measures: Sequence[Measure],
    planner: Planner,
) -> Input:
    return Input(
        column=planner.free_name(group, "sparse"),
        group=group,
        title=group,
        kind="sparse",
        point_in_time=planner.plan.dated,
        levels=tuple(levels),
        measures=tuple(measure.title for measure in measures),
        measure_kinds=tuple(measure.kind for measure in measures),
        reduction=Reduction(**{key: getattr(settings, key) for key in Reduction.model_fields}),
    )
