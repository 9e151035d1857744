"""Which table of the mart some rows are shaped like, and which of their columns a model needs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from basketlift.errors import DataRefused
from basketlift.features.kinds.contract import EXAMPLES
from basketlift.features.plan import FeaturePlan
from basketlift.mart.audits import TableRecord
from basketlift.project.lineage import Lineage
from basketlift.project.model import Project
from basketlift.project.row_queries import RowQuery
from basketlift.project.sql import columns_read
from basketlift.project.target import Arms, ColumnTarget

_NAMED = 20


class Condition(NamedTuple):
    """What the rows that the model learned from had to meet."""

    place: str
    table: str
    sql: str | None
    """None for the WHERE of a derived table's query."""
    is_check: bool
    sources: set[str]
    """The given columns that it rests on."""


@dataclass(frozen=True)
class Shape:
    """The rows stand in for the first table of the `way`, from which each next one is derived."""

    project: Project
    plan: FeaturePlan
    records: Mapping[str, TableRecord]
    columns_of: Callable[[str], Sequence[str]]
    given: Collection[str]
    needed: Sequence[str]
    """Of the target's table."""
    way: Sequence[str]
    by_key: bool = False
    """Whether they only name rows of the target's table."""

    @property
    def table(self) -> str:
        return self.way[0]

    @property
    def cutoff(self) -> str | None:
        return self.plan.target.cutoff if isinstance(self.plan.target, ColumnTarget) else None

    @cached_property
    def required(self) -> set[str]:
        return set(self.plan.key) if self.by_key else self.sources(self.plan.table, self.needed)

    @property
    def lacks_cutoff(self) -> bool:
        """Rows that have no date are scored as of today."""
        is_own = self.table == self.plan.table and not self.by_key
        return is_own and self.cutoff in self.required and self.cutoff not in self.given

    @property
    def missing(self) -> list[str]:
        table = self.project.tables[self.table]
        absent = self.required.difference(self.given, [self.cutoff] * self.lacks_cutoff)
        return sorted(column for column in absent if not table.column(column).optional)

    @property
    def read(self) -> list[str]:
        """The given columns that are needed, or that a condition can be judged by."""
        judged = [each.sources for each in self.conditions if each.sources <= {*self.given}]
        return sorted(self.required.union(*judged).intersection(self.given))

    def query(self, table: str) -> RowQuery:
        query = RowQuery.of(str(self.project.tables[table].sql))
        assert query is not None
        return query

    def sources(self, table: str, columns: Iterable[str]) -> set[str]:
        """The first table's columns from which these are worked out."""
        own = self._before_lookups(table, columns)
        return own if table == self.table else self.sources(*self._before_query(table, own))

    def needs_joins(self, table: str) -> bool:
        """Whether the model rests on a table that this one's query joins."""
        at, columns = self.plan.table, self._before_lookups(self.plan.table, self.needed)
        while at != table:
            at, columns = self._before_query(at, columns)
            columns = self._before_lookups(at, columns)
        query = self.query(table)
        return None in query.reads(columns, self.columns_of(query.table))

    @cached_property
    def conditions(self) -> list[Condition]:
        """Less those on the outcome, which rows to be scored need not have."""
        target = self.plan.target
        if self.by_key or not isinstance(target, ColumnTarget):
            return []
        arm = [target.uplift.column] if isinstance(target.uplift, Arms) else []
        lineage = Lineage(self.project.tables, self.columns_of)
        origins = [lineage.of(target.table, c) for c in (target.column, str(target.until), *arm)]
        outcome = {column for o in origins for at, column in o.columns if at == self.table}
        outcome -= self.required
        found = [condition for table in self.way for condition in self._conditions_of(table)]
        return [condition for condition in found if not condition.sources & outcome]

    def _conditions_of(self, name: str) -> Iterator[Condition]:
        table, place = self.project.tables[name], f"tables.{name}"
        if name != self.table:
            query = self.query(name)
            read = query.filters_on(self.columns_of(query.table))
            if read and None not in read:
                sources = self.sources(query.table, filter(None, read))
                yield Condition(f"the WHERE of {place}.sql", name, None, False, sources)
        listed = {"where": table.where} | {f"checks.{c}": sql for c, sql in table.checks.items()}
        for key, sql in listed.items():
            if sql:
                columns = [c for c in columns_read(sql) if c in self.columns_of(name)]
                sources = self.sources(name, columns)
                yield Condition(f"{place}.{key}", name, sql, key != "where", sources)

    def _before_lookups(self, name: str, columns: Iterable[str], onward: bool = False) -> set[str]:
        """A looked-up column may be given, unless a further lookup goes `onward` from it."""
        table, found = self.project.tables[name], set()
        time = (name == self.plan.table and self.cutoff) or table.time
        for column in columns:
            other = self.records[name].looked_up.get(column)
            is_given = name == self.table and column in self.given and not onward
            if other not in table.lookup or is_given:
                found.add(column)
                continue
            found |= self._before_lookups(name, table.lookup[other], onward=True)
            if (
                time
                and self.project.tables[other].time
                and time not in self.records[name].looked_up
            ):
                found.add(time)
        return found

    def _before_query(self, table: str, columns: Iterable[str]) -> tuple[str, set[str]]:
        query = self.query(table)
        own = self.columns_of(query.table)
        read = query.reads(columns, own)
        matched = query.matches_on(own) if None in read else set()
        return query.table, matched.union(filter(None, read))


def way_to(project: Project, table: str) -> list[str]:
    """The tables from which this one is derived row by row, the earliest first, and then itself."""
    sql = project.tables[table].sql
    query = RowQuery.of(sql) if sql else None
    is_derived = query is not None and query.table in project.tables
    return [*way_to(project, query.table), table] if query and is_derived else [table]


def own_columns_needed(plan: FeaturePlan, columns: Collection[str]) -> list[str]:
    """Those of the `columns` of the target's table that features are built from."""
    if not isinstance(plan.target, ColumnTarget):
        return [plan.target.entity]
    needed = [plan.target.cutoff]
    for group in (group for group in plan.groups.values() if group.inputs):
        if join := group.join(plan):
            needed += join.on
        else:
            needed += [r.column for r in group.reads(plan) if r.table in (plan.table, EXAMPLES)]
    return [column for column in dict.fromkeys(needed) if column and column in columns]


def shape_of(whole: Shape, name: str) -> Shape:
    """The end of the `whole` way that suits the rows called `name`, which must lack nothing.

    Of tables with which they share as many columns, the earliest wins: rows come from extracts.
    """
    plan, given = whole.plan, {*whole.given}
    shapes = [replace(whole, way=whole.way[at:]) for at in range(len(whole.way))]
    if not isinstance(plan.target, ColumnTarget):
        shapes = shapes[-1:]

    def likeness(shape: Shape) -> tuple[bool, int, bool]:
        columns = {column for column in shape.columns_of(shape.table) if column[0] != "_"}
        return not shape.missing, len(columns & given), columns <= given

    best = max(shapes, key=likeness)
    if not best.missing:
        return best
    inputs = set().union(*(shape.required for shape in shapes)) - {*plan.key, plan.target.entity}
    has_key = isinstance(plan.target, ColumnTarget) and not plan.is_keyless and given >= {*plan.key}
    if has_key and not inputs & given:
        return replace(shapes[-1], by_key=True)
    raise _lacking(best, name)


def doubts(shape: Shape) -> list[str]:
    """A query may give a column new values under its old name, so rows could hold either."""
    changed = [
        f"{column} (tables.{table}.sql)"
        for table in shape.way[1:]
        for column in sorted(shape.required & {*shape.given})
        if shape.query(table).redefines(column)
    ]
    if not changed or replace(shape, way=shape.way[-1:]).missing:
        return []
    return [
        f"these were taken to be as in {shape.table}, and worked out anew: {', '.join(changed)}"
    ]


def _lacking(shape: Shape, name: str) -> DataRefused:
    missing = shape.missing
    listed = ", ".join(missing[:_NAMED]) + ", ..." * (len(missing) > _NAMED)
    others = sorted({*shape.given} - {*shape.columns_of(shape.table)})
    near = [(other, c) for c in missing[:_NAMED] for other in get_close_matches(c, others, n=1)]
    hint = "".join(f" Is {other} meant as {column}?" for other, column in near[:3])
    return DataRefused(
        f"{name} lacks {listed}, which the model needs of a row of {shape.table}.{hint}",
        "Add what is missing. Cells may be empty where a value is unknown.",
    )
