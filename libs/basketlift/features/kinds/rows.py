"""What the kinds share that read the one row of a keyed table that belongs to an example."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from basketlift.errors import ProjectError
from basketlift.features.kinds.contract import Group, Join, Read, Tables, Use
from basketlift.features.links import Hop, Links, unknown_tables
from basketlift.project.features import GroupSettings
from basketlift.project.fields import ColumnNames, Name, OneOrMore
from basketlift.project.references import lacks, lookup_key

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.values import Value
    from basketlift.project.model import Project


class FromRow(GroupSettings):
    columns: ColumnNames = Field((), description="Its columns to use; by default all that suit.")
    by: ColumnNames = Field((), description="The examples' columns that match its key.")
    via: Annotated[tuple[Name, ...], OneOrMore] = Field(
        (), description="Keyed tables that lead to it from the example, in order."
    )

    def looked_up_table(self) -> str:
        (table,) = self.tables_named().values()
        return table

    def mistakes(self, project: Project) -> Iterator[str]:
        yield from unknown_tables(project, self.via)
        for table in (*self.via, self.looked_up_table()):
            if lacks(project, table, "key"):
                yield f"Give table '{table}' a `key` to look it up by."

    def repeats(self, other: GroupSettings) -> bool:
        return self.tables_named() == other.tables_named()


class RowGroup(Group):
    settings: FromRow
    time: str | None = None
    key: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    """The columns that match the key: the examples', or those of the last table on the way."""
    hops: list[Hop] = []
    sources: dict[str, str] = {}
    """For each input, the column that it is taken from."""

    def check(self, project: Project, plan: FeaturePlan, tables: Mapping[str, DataFrame]) -> None:
        from basketlift.engine.columns import require_columns

        if (rows := tables.get(self.settings.looked_up_table())) is not None:
            require_columns(rows, self.settings.columns, f"features.{self.name}.columns")

    def locate(self, planner: Planner) -> None:
        """Settles how an example finds its row."""
        first, *others = *self.settings.via, self.settings.looked_up_table()
        table = planner.project.tables[first]
        key = lookup_key(table)
        links = Links(planner.project, lambda name: planner.tables(name).columns)
        onward = links.path(first, others, f"features.{self.name}.via", to_many=False)
        start = Hop(first, self._matching_columns(planner, first, key), key, table.time)
        *self.hops, last = start, *onward
        self.on, self.key, self.time = last.on, last.key, last.time

    def _matching_columns(
        self, planner: Planner, table: str, key: tuple[str, ...]
    ) -> tuple[str, ...]:
        from basketlift.engine.columns import require_columns

        entity, examples = planner.plan.target.entity, planner.training
        by_entity = len(key) == 1 and key[0] not in examples.columns
        on = self.settings.by or ((entity,) if entity and by_entity else key)
        require_columns(examples, on, f"features.{self.name}.by")
        if len(on) != len(key):
            raise ProjectError(
                f"features.{self.name}.by does not match the key of {table}.",
                f"Name one column for each of {', '.join(key)}.",
            )
        return on

    def way_reads(self, plan: FeaturePlan) -> Iterator[Read]:
        """A column on the way decides every input, so the guard is to judge it."""
        previous, use = plan.table, Use.MATCHED
        for hop in self._way:
            yield from (Read(previous, column, use) for column in hop.on)
            yield from (Read(hop.table, c, Use.MATCHED) for c in (*hop.key, hop.time) if c)
            previous, use = hop.table, Use.WORKED_FROM

    def join(self, plan: FeaturePlan) -> Join | None:
        first = self._way[0]
        return Join(first.on, first.table, first.key)

    def written(self) -> GroupSettings:
        columns = tuple(self.sources[each.column] for each in self.inputs)
        return self.settings.model_copy(update={"columns": columns})

    def with_sources(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        """The examples with each input's source under the input's name."""
        way, rows, on = self._way, examples, self._way[0].on
        links: list[str] = []
        for place, (hop, following) in enumerate(pairwise(way)):
            onward = {f"_link{place}_{at}": column for at, column in enumerate(following.on)}
            rows = self._joined(rows, hop, on, onward, plan, tables)
            on, links = tuple(onward), [*links, *onward]
        sources = {each.column: self.sources[each.column] for each in self.inputs}
        return self._joined(rows, way[-1], on, sources, plan, tables).drop(*links)

    def sql_source(self, column: str, examples: Examples) -> Value:
        """An input's source, in a query."""
        from basketlift.features.queries.lookups import looked_up

        return looked_up(self._way, self.sources[column], examples)

    @property
    def _way(self) -> list[Hop]:
        return [*self.hops, Hop(self.settings.looked_up_table(), self.on, self.key, self.time)]

    def _joined(
        self,
        rows: DataFrame,
        hop: Hop,
        on: Sequence[str],
        wanted: Mapping[str, str],
        plan: FeaturePlan,
        tables: Tables,
    ) -> DataFrame:
        from basketlift.engine.columns import named, quoted, require_columns
        from basketlift.mart.lookups import look_up

        table = tables(hop.table)
        require_columns(table, wanted.values(), f"features.{self.name}")
        key = {f"_wanted{position}": column for position, column in enumerate(hop.key)}
        columns = {**key, **wanted} | ({"_since": hop.time} if hop.time else {})
        joined = look_up(
            rows.drop(*wanted),
            table.selectExpr(*(f"{quoted(old)} AS {quoted(new)}" for new, old in columns.items())),
            on=on,
            key=list(key),
            prefix=self.name,
            valid_from=hop.time and "_since",
            at=named("_at") if plan.dated else None,
            strictly_before=True,
            same_day=plan.meanings == 1,
        )
        return joined.drop("_matched", "_since")
