"""What the kinds share that give each example a few named figures about its events."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from basketlift.features import wording
from basketlift.features.kinds.contract import Read, Use
from basketlift.features.kinds.events import EventGroup
from basketlift.models.inputs import Input

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.history import SqlHistory
    from basketlift.features.queries.values import Value
    from basketlift.features.windows import History


class Statistic(NamedTuple):
    name: str
    title: str
    compute: Callable[[History | SqlHistory], Any]
    column: str | None = None
    kind: Literal["number", "category"] = "number"


class StatisticsGroup(EventGroup):
    omitted: list[str] = []
    """The statistics that the guard left out."""

    @abstractmethod
    def statistics(self, plan: FeaturePlan) -> Iterator[Statistic]:
        """All that the settings ask for, always in the same order."""

    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        self.inputs = [
            Input(
                column=planner.free_name(f"{self.name}_{statistic.name}", self.name),
                group=self.name,
                title=self._title(statistic, planner.plan),
                kind=statistic.kind,
                point_in_time=planner.plan.dated,
            )
            for statistic in self.statistics(planner.plan)
        ]

    def _title(self, statistic: Statistic, plan: FeaturePlan) -> str:
        """It says which events are meant, where that could be in doubt."""
        settings, title = self.settings, statistic.title
        is_a_role = settings.entity and settings.entity in self.name
        if settings.where or settings.time or is_a_role:
            topic = self.name.removesuffix("_rhythm").removesuffix("_latest")
            return f"{title} ({wording.words(topic)})"
        groups = (group for group in plan.groups.values() if isinstance(group, EventGroup))
        tables = {table for group in groups for table in group.settings.tables_named().values()}
        is_plain = len(tables) < 2 or self.table == plan.table or not statistic.column
        is_named = wording.event_of(self.table) in title
        return title if is_plain or is_named else f"{title} ({wording.words(self.table)})"

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield from super().reads(plan)
        for column, statistic in self._by_input(plan).items():
            if statistic.column:
                use = Use.SHOWN if statistic.kind == "category" else Use.WORKED_FROM
                yield Read(self.table, statistic.column, use, column)

    def leave_out(self, inputs: Collection[str], reads: Collection[Read], planner: Planner) -> None:
        before = self._by_input(planner.plan)
        for_all = {read.column for read in self.reads(planner.plan) if read.input is None}
        super().leave_out(inputs, reads, planner)
        kept = {before[each.column].name: before[each.column].column for each in self.inputs}
        needed = {*kept.values(), *for_all}
        narrowed = {
            setting: tuple(column for column in columns if column in needed)
            for setting, columns in self.settings.columns_named().items()
            if not needed.issuperset(columns)
        }
        self.settings = self.settings.model_copy(update=narrowed)
        self.omitted = [s.name for s in self.statistics(planner.plan) if s.name not in kept]

    def compute(self, history: History, plan: FeaturePlan) -> dict[str, pa.Array]:
        import pyarrow as pa

        return {
            column: pa.array(statistic.compute(history), from_pandas=True)
            for column, statistic in self._by_input(plan).items()
        }

    def sql(self, column: str, examples: Examples) -> Value:
        from basketlift.features.queries.history import SqlHistory
        from basketlift.features.queries.values import Value
        from basketlift.sql.literals import as_double

        statistic = self._by_input(examples.plan)[column]
        figure = statistic.compute(SqlHistory(self, examples))
        if statistic.kind == "category":
            return Value(figure, "text")
        return Value(as_double(figure), "double")

    def _by_input(self, plan: FeaturePlan) -> dict[str, Statistic]:
        columns = [each.column for each in self.inputs]
        wanted = [each for each in self.statistics(plan) if each.name not in self.omitted]
        return dict(zip(columns, wanted, strict=True))
