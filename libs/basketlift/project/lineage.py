"""Where each column of the mart comes from, through derived tables and lookups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from sqlglot import exp

from basketlift.project import sql
from basketlift.project.origins import Origin, Source, combined
from basketlift.project.relations import Relation, Select, Unreadable, relation_of
from basketlift.project.tables import Table

_PARTS_ITEMS = {",", "select", "from", "distinct"}


class Lineage:
    """`columns_of` gives a table's columns. Without them, a name may be from any table in reach."""

    def __init__(
        self,
        tables: Mapping[str, Table],
        columns_of: Callable[[str], Sequence[str] | None] = lambda table: None,
    ) -> None:
        self.tables = tables
        self._named = cache(lambda name: _MartTable(self, name, columns_of))

    def of(self, table: str, column: str) -> Origin:
        own = frozenset([Source(table, column)])
        return self._named(table).find(column) or Origin(column, own, own)

    def of_expression(self, table: str, expression: str) -> Origin:
        """The origin of an expression or a condition over a table's rows."""
        if (tree := sql.parsed(expression)) is not None:
            try:
                query = exp.select(tree.copy()).from_(exp.table_(table))
                return Select(query, self._named, None).value(query.expressions[0].unalias())
            except Unreadable:
                pass
        spelled = sql.words(expression)
        found = [self._named(table).find(word) for word in spelled if word.isidentifier()]
        return combined(filter(None, found), " ".join(spelled))

    def columns(self, table: str) -> frozenset[str]:
        """Empty if they are not known."""
        return self._named(table).known

    def relation(self, name: str) -> Relation:
        return self._named(name)


@dataclass
class _MartTable:
    lineage: Lineage
    name: str
    columns_of: Callable[[str], Sequence[str] | None]

    def __post_init__(self) -> None:
        self.table = self.lineage.tables.get(self.name)
        self._found: dict[str, Origin | None] = {}
        self._choosing = False

    @cached_property
    def names(self) -> Sequence[str] | None:
        return self.columns_of(self.name) if self.table else None

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.names or ())

    @cached_property
    def _read(self) -> list[str]:
        query = self.table and self.table.sql
        return sql.tables_named(query, self.name, self.lineage.tables) if query else []

    @cached_property
    def _query(self) -> Relation | None:
        tree = sql.parsed(self.table.sql) if self.table and self.table.sql else None
        try:
            return None if tree is None else relation_of(tree, self.lineage.relation)
        except Unreadable:
            return None

    @property
    def tables(self) -> frozenset[str]:
        # A circle of tables is refused when the mart is built, which may not have happened yet.
        reached, unread = set(), [self.name]
        while unread:
            if (name := unread.pop()) not in reached:
                reached.add(name)
                unread += self.lineage._named(name)._read
        return frozenset(reached)

    def find(self, name: str) -> Origin | None:
        if name not in self._found:
            self._found[name] = None
            if self.names is None or name in self.known:
                self._found[name] = self._traced(name)
        return self._found[name]

    def conditions(self) -> list[Origin]:
        if self.table is None or self._choosing:
            return []
        self._choosing = True
        try:
            where = self.table.where
            own = [self.lineage.of_expression(self.name, where)] if where else []
            return own + (self._query.conditions() if self._query else [])
        except Unreadable:
            return []
        finally:
            self._choosing = False

    def _traced(self, column: str) -> Origin | None:
        own = frozenset([Source(self.name, column)])
        found = self._looked_up(column)
        if self.names is None or not found:
            is_derived = self.table and self.table.sql
            origin = self._derived(column) if is_derived else Origin(column, own, own)
            found += [origin] if origin else []
        if not found:
            return None
        origin = combined(found)
        settings = self.table.columns.get(column) if self.table else None
        if settings and (settings.map or settings.missing):
            recoding = sorted(settings.map.items()), sorted(settings.missing)
            origin = combined([origin], repr(recoding))
        return replace(origin, columns=origin.columns | own)

    def _looked_up(self, column: str) -> list[Origin]:
        """A lookup's column whose name is taken has the table's name put before it."""
        found = []
        for other in self.table.lookup if self.table else ():
            theirs = self.lineage.tables.get(other)
            if column.startswith(f"{other}_"):
                found.append(self.lineage.relation(other).find(column.removeprefix(f"{other}_")))
            is_key = theirs is not None and column in theirs.key and column != theirs.time
            if not is_key and f"{other}_{column}" not in self.known:
                found.append(self.lineage.relation(other).find(column))
        return [origin for origin in found if origin]

    def _derived(self, column: str) -> Origin | None:
        try:
            if self._query and ((origin := self._query.find(column)) or self.names is None):
                return origin
        except Unreadable:
            pass
        return self._guessed(column)

    def _guessed(self, column: str) -> Origin:
        """From the words of every item that ends in the column's name, and so on down."""
        assert self.table is not None
        spelled = sql.words(self.table.sql or "")
        items = _items(spelled)
        # These forms pair up columns by their place, which words do not show.
        by_place = {"union", "union all", "unpivot", "stack", "transform"} & set(spelled)
        formula = list(spelled) if by_place and column in items else []
        names, unread = {*formula}, [column]
        while unread:
            names.add(name := unread.pop())
            formula += items.get(name, ())
            unread += sorted(set(items.get(name, ())) - names)
        tables = [self.lineage.relation(table) for table in self._read]
        wanted = sorted(name for name in names if name.isidentifier())
        found = [origin for name in wanted for table in tables if (origin := table.find(name))]
        if not found:
            own = frozenset([Source(self.name, column)])
            return Origin(" ".join(spelled), own, own)
        return combined(found, " ".join(formula) if formula else None)


def _items(spelled: list[str]) -> dict[str, list[str]]:
    """For each name that ends an item of a list, as an alias does, the words before it."""
    items: dict[str, list[str]] = {}
    starts = [0]
    for position, word in enumerate([*spelled, ","]):
        if word in _PARTS_ITEMS or word == ")":
            *formula, name = spelled[starts[-1] : position] or [""]
            if formula and formula[-1] != "." and name.isidentifier():
                items.setdefault(name, []).extend(formula)
        if word == "(":
            starts.append(position + 1)
        elif word == ")" and len(starts) > 1:
            starts.pop()
        elif word in _PARTS_ITEMS:
            starts[-1] = position + 1
    return items
