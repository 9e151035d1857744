"""`lookup`: inputs from the row of a keyed table that belongs to the example."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pydantic import Field

from basketlift.errors import ProjectError
from basketlift.features.kinds.contract import Group, Join, Read, Tables, Use
from basketlift.project.features import GroupSettings
from basketlift.project.fields import ColumnNames, Name
from basketlift.project.references import lacks, lookup_key

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.project.model import Project


class Lookup(GroupSettings):
    lookup: Name = Field(description="A keyed table; with a `time`, as of the cutoff.")
    columns: ColumnNames = Field((), description="Its columns to use; by default all that suit.")
    by: ColumnNames = Field((), description="The examples' columns that match its key.")

    def tables_named(self) -> dict[str, str]:
        return {"lookup": self.lookup}

    def looked_up_table(self) -> str:
        return self.lookup

    def mistakes(self, project: Project) -> Iterator[str]:
        if lacks(project, self.lookup, "key"):
            yield f"Give table '{self.lookup}' a `key` to look it up by."


class LookupGroup(Group):
    settings: Lookup
    time: str | None = None
    key: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    """The examples' columns that match the key."""
    sources: dict[str, str] = {}
    """For each input, the column that it is taken from."""

    def check(self, project: Project, plan: FeaturePlan, tables: Mapping[str, DataFrame]) -> None:
        from basketlift.engine.columns import require_columns

        if (rows := tables.get(self.settings.lookup)) is not None:
            require_columns(rows, self.settings.columns, f"features.{self.name}.columns")

    def settle(self, planner: Planner) -> None:
        name = self.settings.lookup
        table, rows = planner.project.tables[name], planner.tables(name)
        self.time, self.key = table.time, lookup_key(table)
        self.on = self._matching_columns(planner)
        listed = planner.listed(self.name, rows, self.settings.columns)
        chosen = listed or planner.suitable_columns(name)
        self.sources = {planner.free_name(source, name): source for source in chosen}
        self.inputs = planner.plain_inputs(self.name, rows, self.sources)

    def _matching_columns(self, planner: Planner) -> tuple[str, ...]:
        from basketlift.engine.columns import require_columns

        entity, examples = planner.plan.target.entity, planner.training
        by_entity = len(self.key) == 1 and self.key[0] not in examples.columns
        on = self.settings.by or ((entity,) if entity and by_entity else self.key)
        require_columns(examples, on, f"features.{self.name}.by")
        if len(on) != len(self.key):
            raise ProjectError(
                f"features.{self.name}.by does not match the key of {self.settings.lookup}.",
                f"Name one column for each of {', '.join(self.key)}.",
            )
        return on

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        table = self.settings.lookup
        yield from (Read(plan.table, column, Use.MATCHED) for column in self.on)
        yield from (Read(table, column, Use.MATCHED) for column in (*self.key, self.time) if column)
        for each in self.inputs:
            yield Read(table, self.sources[each.column], Use.SHOWN, each.column)

    def join(self, plan: FeaturePlan) -> Join:
        return Join(self.on, self.settings.lookup, self.key)

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        from basketlift.engine.columns import named, quoted, require_columns
        from basketlift.mart.lookups import look_up

        table = tables(self.settings.lookup)
        sources = {each.column: self.sources[each.column] for each in self.inputs}
        require_columns(table, sources.values(), f"features.{self.name}")
        key = {f"_wanted{position}": column for position, column in enumerate(self.key)}
        columns = key | sources | ({"_since": self.time} if self.time else {})
        joined = look_up(
            examples.drop(*sources),
            table.selectExpr(*(f"{quoted(old)} AS {quoted(new)}" for new, old in columns.items())),
            on=self.on,
            key=list(key),
            prefix=self.name,
            valid_from=self.time and "_since",
            at=named("_at") if plan.dated else None,
            strictly_before=True,
            same_day=plan.meanings == 1,
        )
        return joined.drop("_matched", "_since")
