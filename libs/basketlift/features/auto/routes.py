"""Which tables reach the entity, and by what way. This reads only keys, lookups and schemas."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from basketlift.features.links import Hop, Links, is_bare
from basketlift.project.model import Project
from basketlift.project.references import is_dated
from basketlift.project.sql import tables_named
from basketlift.project.target import ColumnTarget

Schemas = Callable[[str], Mapping[str, str]]
"""For a table, the type of each column."""
_MOST_HOPS = 3
_VALID_FROM = re.compile(r"(^|_)(since|from|valid|effective|changed|updated|modified)(_|$)")
_SET_LATER = re.compile(
    r"(^|_)(last|latest|next|final|current|editor|accepted|winn(er|ing)|"
    r"(clos|updat|modifi|edit|resolv|delet|approv|cancell?)ed)_"
)
"""Links that are made after their row's time, such as to a post's last editor."""
_ENDINGS = re.compile(
    r"outcome|result|status|default|refund|return|cancel|closure|write_?off|churn|discharge"
)


class Route(NamedTuple):
    """How the rows of a table come to be an entity's events."""

    table: str
    entity: str
    """The column that names the entity, in the last table on the way that has it."""
    hops: tuple[Hop, ...] = ()

    @property
    def via(self) -> tuple[str, ...]:
        return tuple(hop.table for hop in self.hops)


class Attributes(NamedTuple):
    """A table with one row for an example, or one at a time."""

    table: str
    by: tuple[str, ...]
    """The examples' columns that name the first row on the way."""
    via: tuple[str, ...] = ()


class Routes:
    def __init__(self, project: Project, schemas: Schemas) -> None:
        target = project.target
        assert target is not None
        self.tables, self.schemas = project.tables, cache(schemas)
        self.links = Links(project, lambda table: list(self.schemas(table)))
        self.entity, self.dated = target.entity, is_dated(target)
        self.has_rows = isinstance(target, ColumnTarget)
        self.own = target.table if isinstance(target, ColumnTarget) else target.events
        column = target.column if isinstance(target, ColumnTarget) else None
        self._outcome_names = {column, f"{self.own}_{column}"} if column else set()

    @cached_property
    def homes(self) -> list[str]:
        """The tables whose key is the entity."""
        if self.entity is None:
            return []
        found = []
        for table in self.tables:
            is_named = (self.entity,) in self.links.references(self.own, table)
            has_its_name = table == self.own or not is_bare(self.entity)
            is_keyed = has_its_name and self.links.key_of(table) == (self.entity,)
            if (is_keyed or is_named) and not self._is_a_log(table):
                found.append(table)
        return found

    def events(self) -> list[Route]:
        """Those of the target's own events come first, then short ones and derived tables."""
        if self.entity is None:
            return []
        found = [] if self.has_rows else [Route(self.own, self.entity)]
        for table in self.tables:
            if table not in self.homes and not (self.has_rows and table == self.own):
                found += self._routes_from(table)

        def distance(route: Route) -> tuple[int, ...]:
            return route.table != self.own, len(route.hops), -len(self.made_from(route.table))

        return sorted(dict.fromkeys(found), key=distance)

    def dating_tables(self) -> list[str]:
        """For each route, the first table on it that has a `time`."""
        ways = [(route.table, *route.via) for route in self.events()]
        return [next(table for table in way if self.tables[table].time) for way in ways]

    def attributes(self) -> list[Attributes]:
        """Without those whose columns a lookup has already brought into another."""
        found = [Attributes(t, (str(self.entity),)) for t in self.homes if t != self.own]
        if self.has_rows:
            found += [
                Attributes(hop.table, hop.on)
                for hop in self._parents(self.own)
                if hop.table not in self.homes and hop.table not in self.made_from(self.own)
            ]
        for each in found:
            reached = {self.own, *(other.table for other in found)}
            found += [
                Attributes(hop.table, each.by, (*each.via, each.table))
                for hop in self._parents(each.table)
                if hop.table not in reached and len(each.via) < _MOST_HOPS
            ]
        holders = [each.table for each in found] + [self.own] * self.has_rows
        brought = {other for table in holders for other in self.looked_up_by(table)}
        return [each for each in found if each.table not in brought]

    def looked_up_by(self, table: str) -> set[str]:
        direct = self.tables[table].lookup
        return set(direct).union(*map(self.looked_up_by, direct))

    def made_from(self, table: str) -> set[str]:
        sql = self.tables[table].sql
        read = tables_named(sql, table, self.tables) if sql else []
        return set(read).union(*map(self.made_from, read))

    def own_columns(self, table: str) -> list[str]:
        """Those that no lookup brought."""
        brought = self.brought_by(table, self.tables[table].lookup)
        return [name for name in self.schemas(table) if name[0] != "_" and name not in brought]

    def brought_by(self, table: str, others: Collection[str]) -> set[str]:
        """The table's columns that come from these others, by one lookup or by several."""
        columns, found = self.schemas(table), set()
        for other in self.tables[table].lookup:
            theirs = self.schemas(other) if other in others else self.brought_by(other, others)
            found |= {
                f"{other}_{name}" if f"{other}_{name}" in columns else name
                for name in theirs
                if name not in self.links.key_of(other)
            }
        return found

    def headers(self, table: str) -> list[str]:
        """Looked-up tables that its rows are parts of: they name the entity or give the time."""
        return [
            other
            for other in self.tables[table].lookup
            if other not in self.homes
            and (self._entity_columns(other) or self._is_dated_by(table, other))
        ]

    def told_elsewhere(self, route: Route) -> set[str]:
        """Columns with groups of their own: the entity's, a line's order's, and the outcome."""
        table, events = route.table, self.events()
        orders = [
            header
            for header in self.headers(table)
            if Route(header, route.entity) in events
            # Keyed by the entity and a visit or a season, it is of the same occasion as the row.
            and (self._is_dated_by(table, header) or route.entity in self.links.key_of(header))
        ]
        outcome = self._outcome_names & self.brought_by(table, [self.own])
        return self.brought_by(table, [*self.homes, *orders]) | outcome

    def _is_dated_by(self, table: str, other: str) -> bool:
        return self.tables[table].time in self.brought_by(table, [other])

    def dates(self, table: str) -> list[str]:
        types = {name: kind for name, kind in self.schemas(table).items() if name[0] != "_"}
        return [name for name, kind in types.items() if kind.startswith(("date", "timestamp"))]

    def _is_a_log(self, table: str) -> bool:
        """Such as monthly statements, keyed by their time but no versions of one row."""
        key, time = self.tables[table].key, self.tables[table].time
        if time is None or len(key) < 2 or time not in key:
            return False
        is_looked_up = any(table in other.lookup for other in self.tables.values())
        return not is_looked_up and not _VALID_FROM.search(time)

    def _entity_columns(self, table: str) -> list[str]:
        """A row may name entities in several roles, as a payment names payer and payee."""
        if table in self.homes:
            return list(self.links.key_of(table))
        entity, columns = str(self.entity), self.schemas(table)
        found = [entity] if entity in columns and not is_bare(entity) else []
        found += [on[0] for home in self.homes for on in self.links.references(table, home)]
        for other in sorted(set(self.tables[table].lookup) - set(self.homes)):
            found += [name for name in self._entity_columns(other) if name in columns]
        roles = tuple(f"_{name}" for name in [*found, entity] if not is_bare(name))
        found += [column for column in columns if column.endswith(roles)]
        return [c for c in dict.fromkeys(found) if c == entity or not _SET_LATER.search(c)]

    def _parents(self, table: str) -> Iterator[Hop]:
        for other in self.tables:
            hop = None if self._is_a_log(other) else self.links.to_parent(table, other)
            if hop and not _SET_LATER.search(hop.on[0]):
                yield hop

    def _paths(self, table: str) -> list[tuple[Hop, ...]]:
        """The shortest from a row to its parents and theirs, short of the entity's own tables."""
        paths: list[tuple[Hop, ...]] = [()]
        for path in paths:
            reached = {table, *self.homes, *(other[-1].table for other in paths[1:])}
            paths += [
                (*path, hop)
                for hop in self._parents(path[-1].table if path else table)
                if hop.table not in reached and len(path) < _MOST_HOPS
            ]
        return paths

    def _routes_from(self, table: str) -> list[Route]:
        paths = self._paths(table)
        found = [Route(table, column) for column in self._entity_columns(table)]
        for path in paths[1:]:
            last = path[-1]
            if last.table not in self.looked_up_by(table) or not self.tables[table].time:
                columns = [c for c in self._entity_columns(last.table) if c not in last.key]
                found += [Route(table, column, path) for column in columns]
        if self.dated and not self.tables[table].time:
            return self._dated_by_a_parent(table, found, paths)
        if not self.dated and any(self.tables[t].time for t in (table, *self.looked_up_by(table))):
            return []
        found = [route for route in found if self.dated or not any(h.time for h in route.hops)]
        return found or self._bridged(table, paths)[:1]

    def _dated_by_a_parent(
        self, table: str, routes: list[Route], paths: list[tuple[Hop, ...]]
    ) -> list[Route]:
        """Lines have their order's date. Rows with dates of their own may have come any time."""
        if self._has_own_dates(table):
            return []

        def is_sound(route: Route) -> bool:
            dating = [hop for hop in route.hops if hop.time]
            if not dating or (self.has_rows and self.own in route.via):
                return False
            # One row for each of the parent's, or a table of endings, was filled in afterwards.
            is_an_ending = _ENDINGS.search(table) and self._entity_columns(dating[0].table)
            return not is_an_ending and self.links.key_of(table) != route.hops[0].on

        found = list(filter(is_sound, routes))
        dated_parents = [path for path in paths if len(path) == 1 and path[0].time]
        if not found and len(dated_parents) == 1:
            found = [Route(table, c, dated_parents[0]) for c in self._entity_columns(table)]
        return list(filter(is_sound, found))

    def _is_a_pairing(self, other: str, table: str) -> bool:
        """The table's own children are events themselves, and the target's rows come over time."""
        is_timeless = not self.tables[other].time and other not in (table, self.own)
        may_be_later = self.dated and self._has_own_dates(other)
        return is_timeless and not may_be_later and self.links.to_parent(other, table) is None

    def _has_own_dates(self, table: str) -> bool:
        return not set(self.dates(table)).isdisjoint(self.own_columns(table))

    def _bridged(self, table: str, paths: list[tuple[Hop, ...]]) -> list[Route]:
        """Through a table that pairs entities with things, such as the holders of accounts."""
        bridges = [
            other
            for other in self.tables
            if other in self.homes or self._is_a_pairing(other, table)
        ]
        found = []
        for path in paths:
            last = path[-1].table if path else table
            for bridge in bridges:
                if bridge != last and (hop := self.links.across(last, bridge)):
                    found += [Route(table, c, (*path, hop)) for c in self._entity_columns(bridge)]
        return found
