"""`columns`: inputs that the target's own table holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pydantic import Field

from basketlift.features.kinds.contract import Group, Read, Tables, Use
from basketlift.project.features import GroupSettings
from basketlift.project.fields import ColumnNames
from basketlift.project.target import EventTarget

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.values import Value
    from basketlift.project.model import Project


class Columns(GroupSettings):
    columns: ColumnNames = Field(description="Columns of the target's table.")

    def mistakes(self, project: Project) -> Iterator[str]:
        if isinstance(project.target, EventTarget):
            yield (
                "Examples made from events have no columns of their own. Use `lookup` or `rollup`."
            )

    def repeats(self, other: GroupSettings) -> bool:
        return isinstance(other, Columns)


class ColumnsGroup(Group):
    settings: Columns
    sources: dict[str, str] = {}
    """For each input, the column that it is taken from."""

    def check(self, project: Project, plan: FeaturePlan, tables: Mapping[str, DataFrame]) -> None:
        from basketlift.engine.columns import require_columns

        require_columns(tables[plan.table], self.settings.columns, f"features.{self.name}.columns")

    def settle(self, planner: Planner) -> None:
        rows, used = planner.training, planner.used_names()
        chosen = planner.listed(self.name, rows, self.settings.columns) or planner.own_columns()
        for source in chosen:
            column = planner.free_name(source, planner.plan.table) if source in used else source
            self.sources[column] = source
        self.inputs = planner.plain_inputs(self.name, rows, self.sources)

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        for each in self.inputs:
            yield Read(plan.table, self.sources[each.column], Use.SHOWN, each.column)

    def written(self) -> GroupSettings:
        return Columns(columns=tuple(self.sources[each.column] for each in self.inputs))

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        from basketlift.engine.columns import named, require_columns

        sources = {each.column: self.sources[each.column] for each in self.inputs}
        require_columns(examples, sources.values(), f"features.{self.name}")
        copies = {column: named(source) for column, source in sources.items() if column != source}
        return examples.withColumns(copies) if copies else examples

    def sql(self, column: str, examples: Examples) -> Value:
        return examples.own(self.sources[column])
