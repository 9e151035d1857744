"""`transpose`: a few numbers for each level that an entity's events touch, kept sparse."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from basketlift.errors import ProjectError
from basketlift.features import wording
from basketlift.features.kinds.contract import Read, Use
from basketlift.features.kinds.events import EventGroup, Measure, WithTotals, sparse_input
from basketlift.models.inputs import OTHER
from basketlift.project.fields import ColumnNames, Name, OneOrMore
from basketlift.project.reduction import Reduction

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.windows import History

MeasureName = Literal["count", "sum", "share", "recency"]


class Transpose(WithTotals, Reduction):
    transpose: Name = Field(description="The table of events to spread over levels.")
    by: ColumnNames = Field(min_length=1, description="The columns whose levels become features.")
    cross: bool = Field(False, description="One level per combination, not side by side.")
    measures: Annotated[tuple[MeasureName, ...], OneOrMore] = Field(
        ("count", "sum", "recency"), min_length=1, description="What is kept for each level."
    )
    values: ColumnNames = Field((), description="Numbers to total for each level.")
    max_levels: int = Field(5000, ge=1, le=500_000, description="The commonest levels kept.")

    def tables_named(self) -> dict[str, str]:
        return {"transpose": self.transpose}

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        return {"values": self.values, "by": self.by}


class TransposeGroup(EventGroup):
    settings: Transpose

    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        wanted = list(measures(self.settings, planner.plan.dated))
        if not wanted:
            raise ProjectError(
                f"features.{self.name}.measures leave nothing to work out.",
                "`sum` needs `values`, and `recency` dated examples.",
            )
        self.inputs = [sparse_input(self.name, self.settings, (), wanted, planner)]
        self._choose_levels(planner.training_events(events))

    def update(self, planner: Planner) -> None:
        events = self.wanted_events(planner.tables, planner.plan)
        self._choose_levels(planner.training_events(events), self.inputs[0].levels[1:])

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield from super().reads(plan)
        yield from (Read(self.table, column, Use.SHOWN) for column in self.settings.by)
        yield from (Read(self.table, column, Use.WORKED_FROM) for column in self.settings.values)

    def leave_out(self, inputs: Collection[str], reads: Collection[Read], planner: Planner) -> None:
        """The other columns of `by` and `values` stay."""
        before, barred = self.settings, set(reads)
        by = tuple(c for c in before.by if Read(self.table, c, Use.SHOWN) not in barred)
        numbers = {read.column for read in barred if read.use is Use.WORKED_FROM}
        values = tuple(column for column in before.values if column not in numbers)
        narrowed = before.model_copy(update={"by": by, "values": values})
        titles = tuple(measure.title for measure in measures(narrowed, planner.plan.dated))
        if inputs or not by or not titles or numbers.intersection(self.where_columns()):
            self.inputs = []
            return
        self.settings = narrowed
        self.inputs = [self.inputs[0].model_copy(update={"measures": titles})]
        if by != before.by:
            events = self.wanted_events(planner.tables, planner.plan)
            self._choose_levels(planner.training_events(events))

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        from basketlift.features.event_rows import value_cells

        names = {f"_name{at}": name for at, name in enumerate(self._level_names(events))}
        return names | value_cells(self.settings.values)

    def arranged(self, events: pa.Table) -> pa.Table:
        """One row per event and level that it has, numbered in `_level`."""
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        names = [column for column in events.column_names if column.startswith("_name")]
        known = pa.array(self.inputs[0].levels[1:], events[names[0]].type)
        places = [np.array(pc.index_in(events[name], known).fill_null(-1)) for name in names]
        rows = events.drop_columns(names).take(np.repeat(np.arange(len(events)), len(names)))
        return rows.append_column("_level", pa.array(np.column_stack(places).ravel() + 1))

    def compute(self, history: History, plan: FeaturePlan) -> dict[str, pa.Array]:
        settings = self.settings
        variables = 1 if settings.cross else len(settings.by)
        wanted = list(measures(settings, plan.dated))
        return {self.inputs[0].column: history.transposed(wanted, len(settings.values), variables)}

    def sql_cells(self, cells: Collection[int], examples: Examples) -> str:
        from basketlift.features.queries.cells import Cells
        from basketlift.features.queries.templates import joined, sql
        from basketlift.features.queries.values import as_label

        by, rows, names = self.settings.by, examples.table(self.table), []
        for column in by:
            value = sql("COALESCE(x, '(missing)')", x=as_label(rows[column], examples.dialect))
            names.append(value if len(by) == 1 else joined([f"{column}=", value]))
        wanted = Cells(self, list(measures(self.settings, examples.plan.dated)), cells, examples)
        return wanted.of_levels([joined(names, " & ")] if self.settings.cross else names)

    def _choose_levels(self, events: DataFrame, held: Sequence[str] = ()) -> None:
        first, *others = self.settings.by
        found = {
            "levels": self._levels(events, held),
            "levels_of": "" if others else wording.words(first),
        }
        self.inputs = [self.inputs[0].model_copy(update=found)]

    def _levels(self, events: DataFrame, held: Sequence[str]) -> tuple[str, ...]:
        """The commonest levels in order of appearance, so that a later event renumbers none.

        A level that is `held` gives way only to one that is twice as common. The rarest would
        else change places by chance, and every example be built again for nothing.
        """
        from pyspark.sql import functions as F

        names = self._level_names(events)
        name = names[0] if len(names) == 1 else F.explode(F.array(*names))
        by_level = events.select("_time", name.alias("_name")).groupBy("_name")
        levels = by_level.agg(F.min("_time").alias("first"), F.count("*").alias("events"))
        most, known = self.settings.max_levels, set(held)
        found = levels.orderBy(F.desc("events"), "_name").limit(most + len(held)).collect()
        found.sort(key=lambda level: -level["events"] * (2 if level["_name"] in known else 1))
        in_order = sorted((level["first"], level["_name"]) for level in found[:most])
        return (OTHER, *(name for _, name in in_order))

    def _level_names(self, events: DataFrame) -> list[Column]:
        """One for each level that an event has."""
        from pyspark.sql import functions as F

        from basketlift.engine.columns import as_label

        by, names = self.settings.by, []
        for column in by:
            value = F.coalesce(as_label(events, column), F.lit("(missing)"))
            names.append(value if len(by) == 1 else F.concat(F.lit(f"{column}="), value))
        return [F.concat_ws(" & ", *names)] if self.settings.cross else names


def measures(settings: Transpose, dated: bool) -> Iterator[Measure]:
    wanted, events = settings.measures, wording.events_of(settings.transpose)
    values = list(enumerate(map(wording.words, settings.values), 1))
    for position, window in enumerate(settings.windows):
        during, in_total = wording.during(window, dated), settings.in_total(window, dated)
        if "count" in wanted:
            yield Measure(f"number of {events}{in_total}", "total", position)
        if "sum" in wanted:
            for column, name in values:
                yield Measure(f"total {name}{in_total}", "total", position, column)
        if "share" in wanted and not values:
            yield Measure(f"share of {events}{during}", "share", position)
        if "share" in wanted:
            for column, name in values:
                yield Measure(f"share of {name}{during}", "share", position, column)
        if "recency" in wanted and dated and window == settings.longest_window():
            yield Measure("how recent (1 is today, 0.5 a month ago)", "recency", position)
