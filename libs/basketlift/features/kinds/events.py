"""What the kinds that read an entity's events share. They are built together, in one shuffle."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple, Self

from pydantic import AfterValidator, Field

from basketlift.errors import ProjectError
from basketlift.features.kinds.contract import Group, Join, Read, Step, Tables, Use
from basketlift.models.inputs import Input, MeasureKind
from basketlift.project.features import GroupSettings, Reduction
from basketlift.project.fields import ColumnName, Duration, OneOrMore
from basketlift.project.references import is_dated, lacks

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.windows import History
    from basketlift.project.model import Project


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
    windows: Annotated[tuple[Duration, ...], OneOrMore, AfterValidator(_each_once)] = Field(
        (Duration.parse("all"),), description="How far before the cutoff events are read."
    )
    where: str | None = Field(None, description="Only events that meet this condition.")
    entity: ColumnName | None = Field(
        None, description="The events' entity column, if it is named unlike the target's."
    )

    def event_table(self, project: Project) -> str:
        (table,) = self.tables_named().values()
        return table

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        """The events' columns that each setting names. Those of `values` must be numbers."""
        return {}

    def longest_window(self) -> Duration:
        return max(self.windows, key=lambda each: (each.endless, 30.5 * each.months + each.days))

    def mistakes(self, project: Project) -> Iterator[str]:
        assert project.target is not None
        dated = is_dated(project.target)
        if project.target.entity is None:
            yield "Events are matched to examples by entity. Give the target an `entity`."
        if not dated and not all(window.endless for window in self.windows):
            yield "A window ends at a cutoff. Give the target a `cutoff`, or use `windows: all`."
        if dated and lacks(project, events := self.event_table(project), "time"):
            yield f"Give table '{events}' a `time`, so that events after a cutoff stay out."


class EventGroup(Group):
    step: ClassVar[Step] = Step.EVENTS

    settings: FromEvents
    table: str = ""
    time: str | None = None
    history_start: int | None = None
    """The midnight before the first event at training, in microseconds. Older ones stay unseen."""
    is_fresh: bool = Field(False, exclude=True)
    """Whether it was settled on the tables as they now are."""

    @abstractmethod
    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        """`events` are those of `wanted_events`."""

    @abstractmethod
    def narrow(self, events: DataFrame, plan: FeaturePlan) -> DataFrame:
        """The events cut down to `_entity`, `_time`, and the columns that `History` reads."""

    @abstractmethod
    def compute(self, history: History, dated: bool) -> dict[str, pa.Array]:
        """Each input's values for the history's examples. This runs in Spark's tasks."""

    def check(self, project: Project, plan: FeaturePlan, tables: Mapping[str, DataFrame]) -> None:
        if (table := tables.get(self.settings.event_table(project))) is not None:
            self.wanted_events(table, plan)
        self._refuse_the_clock(plan)

    def settle(self, planner: Planner) -> None:
        self._refuse_the_clock(planner.plan)
        self.table = self.settings.event_table(planner.project)
        self.time = planner.project.tables[self.table].time
        events = self.wanted_events(planner.tables(self.table), planner.plan)
        if planner.plan.dated and self.time:
            self.history_start = planner.history_start(self.table)
        self.is_fresh = True
        self.settle_inputs(planner, events)

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        matched = (self.entity_column(plan), plan.dated and self.time)
        yield from (Read(self.table, column, Use.MATCHED) for column in matched if column)
        yield from (Read(self.table, column, Use.WORKED_FROM) for column in self.where_columns())

    def where_columns(self) -> list[str]:
        from basketlift.project.sql import columns_read

        return columns_read(self.settings.where) if self.settings.where else []

    def join(self, plan: FeaturePlan) -> Join:
        return Join((str(plan.target.entity),), self.table, (self.entity_column(plan),))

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
        return None if self.history_start is None else self.table

    def _refuse_the_clock(self, plan: FeaturePlan) -> None:
        from basketlift.project.sql import reads_the_clock

        if plan.dated and reads_the_clock(self.settings.where or ""):
            raise ProjectError(
                f"features.{self.name}.where reads today's date, whatever the cutoff.",
                "Use `windows`, which count back from the cutoff.",
            )

    def entity_column(self, plan: FeaturePlan) -> str:
        return self.settings.entity or str(plan.target.entity)

    def wanted_events(self, table: DataFrame, plan: FeaturePlan) -> DataFrame:
        """The table's rows that the group may read, with `_entity` and `_time`."""
        from basketlift.engine.columns import condition, require_columns
        from basketlift.features.histories import as_events
        from basketlift.features.suitability import kind_of

        place, entity = f"features.{self.name}", self.entity_column(plan)
        named = {"entity": (entity,)} | self.settings.columns_named()
        for setting, columns in named.items():
            require_columns(table, columns, f"{place}.{setting}")
        for column in named.get("values", ()):
            if kind_of(table, column) != "number":
                raise ProjectError(
                    f"{place}.values: {column} is no number.",
                    "Give it a numeric type under `columns`.",
                )
        if self.settings.where:
            table = table.where(condition(table, self.settings.where, f"{place}.where"))
        return as_events(table, entity, self.time if plan.dated else None)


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
