"""`lookup`: inputs from the row of a keyed table that belongs to the example."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from basketlift.features.kinds.contract import Read, Tables, Use
from basketlift.features.kinds.rows import FromRow, RowGroup
from basketlift.project.fields import Name

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.values import Value


class Lookup(FromRow):
    lookup: Name = Field(description="A keyed table; with a `time`, as of the cutoff.")

    def tables_named(self) -> dict[str, str]:
        return {"lookup": self.lookup}


class LookupGroup(RowGroup):
    settings: Lookup

    def settle(self, planner: Planner) -> None:
        name = self.settings.lookup
        rows = planner.tables(name)
        self.locate(planner)
        listed = planner.listed(self.name, rows, self.settings.columns)
        chosen = listed or planner.suitable_columns(name)
        self.sources = {planner.free_name(source, name): source for source in chosen}
        self.inputs = planner.plain_inputs(self.name, rows, self.sources)

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield from self.way_reads(plan)
        for each in self.inputs:
            yield Read(self.settings.lookup, self.sources[each.column], Use.SHOWN, each.column)

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        return self.with_sources(examples, plan, tables)

    def sql(self, column: str, examples: Examples) -> Value:
        return self.sql_source(column, examples)
