"""Samples the tables that reach the entity, and passes over those that would add nothing."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_label, condition, named
from basketlift.features.auto.events import Written
from basketlift.features.auto.profiles import Profile
from basketlift.features.auto.roles import Columns, Part, Roles, roles_of
from basketlift.features.auto.routes import Route, Routes
from basketlift.features.auto.sampling import profile_of, some_entities
from basketlift.features.kinds.events import EventGroup
from basketlift.features.plan import group_for
from basketlift.features.suitability import kind_of
from basketlift.features.sweeps import DAY
from basketlift.project.features import settings_from
from basketlift.project.origins import Source
from basketlift.project.quoting import sql_name, sql_text
from basketlift.project.sql import columns_read, reads_the_clock
from basketlift.project.target import EventTarget

if TYPE_CHECKING:
    from basketlift.features.planning import Planner

_MOST_ROUTES, _MOST_PROFILED, _FEW_ENTITIES = 10, 100, 3
_SAME_EVENTS, _MOST_SHARERS, _ENDED_DAYS = 0.9, 5, 365
_FEW_OF_THE_EVENTS = 0.25


class Reached(NamedTuple):
    route: Route
    profile: Profile
    roles: Roles


class EventTables:
    def __init__(self, planner: Planner, routes: Routes, notes: list[str]) -> None:
        self.planner, self.project, self.plan = planner, planner.project, planner.plan
        self.target, self.routes, self.notes = self.plan.target, routes, notes
        self.repeated: set[Source] = set()
        """Columns of events that are the same for an entity, and so may hold today's values."""

    def usable(self, routes: list[Route]) -> list[Reached]:
        sources: list[Reached] = []
        for route in routes[:_MOST_ROUTES]:
            profile = self._profile(route)
            if objection := self._objection(route, profile, sources):
                self.notes.append(f"{self._described(route)} is not used: {objection}")
            else:
                sources.append(Reached(route, profile, self._roles(route, profile)))
        for route in routes[_MOST_ROUTES:]:
            described = self._described(route)
            self.notes.append(f"{described} is not used: {_MOST_ROUTES} others are nearer")
        return sources

    def _objection(self, route: Route, profile: Profile, sources: list[Reached]) -> str | None:
        if not len(profile):
            return "it has no rows of the training examples' entities from before their cutoffs"
        if route == Route(self.plan.table, str(self.target.entity)):
            return None
        for other in sources:
            ours, theirs = (
                {t, *self.routes.made_from(t)} for t in (route.table, other.route.table)
            )
            are_kin = route.table in theirs or other.route.table in ours
            is_as_large = len(other.profile) >= 0.8 * len(profile)
            if are_kin and is_as_large and profile.overlap(other.profile) >= _SAME_EVENTS:
                return f"it has the same events as {other.route.table}"
        if self.plan.dated and self._has_ended(profile):
            return "its events end long before the last training cutoff"
        if route.hops and self._sharers(route) > _MOST_SHARERS:
            return "each of its rows belongs to many entities"
        return None

    def _has_ended(self, profile: Profile) -> bool:
        days = np.unique(profile.times // DAY)
        silence = (self.planner.timeline.last_training or 0) // DAY - days[-1]
        longest = np.diff(days).max(initial=0)
        return bool(silence > max(2 * longest, min(_ENDED_DAYS, (days[-1] - days[0]) / 4), 14))

    def _sharers(self, route: Route) -> float:
        """The entities to whom the last hop gives one row."""
        last = route.hops[-1]
        if last.key == self.routes.links.key_of(last.table):
            return 1
        pairs = self.planner.tables(last.table).select(*map(named, {*last.key, route.entity}))
        sizes = pairs.dropna().distinct().groupBy(*map(named, last.key)).count()
        return float(sizes.agg(F.avg("count")).collect()[0][0] or 0)

    def history(self, reached: Reached) -> float:
        """The days of events behind the last training cutoff, less any stray early ones."""
        profile = reached.profile
        start = int(np.quantile(profile.times, 0.001))
        if len(np.unique(profile.entities)) < _FEW_ENTITIES:  # The sample may lack their beginning.
            start = self.planner.history_start(*self._located(reached.route).clocks[0]) or start
        return ((self.planner.timeline.last_training or 0) - start) / DAY

    def way(self, route: Route) -> Written:
        way: Written = {"via": route.via} if route.via else {}
        return way | ({"entity": route.entity} if route.entity != self.target.entity else {})

    def readings(self, reached: Reached, most: int) -> dict[str, str]:
        """Where one column says what another measured: a condition for each common measurement."""
        if (column := reached.roles.reading_kind) is None:
            return {}
        events = self._training_events(reached.route)
        levels = events.select(as_label(events, column).alias("name"))
        counted = levels.dropna().groupBy("name").count().orderBy(F.desc("count"), "name")
        is_text = kind_of(events, column) == "category"
        return {
            name: f"{sql_name(column)} = {sql_text(name) if is_text else name}"
            for name, _ in counted.limit(most).collect()
        }

    def other_events(self, reached: Reached) -> Written:
        """A `where` for the events that do not meet the label's condition, if few do.

        Those that meet it have groups of their own. In an affinity they would drown the rest.
        """
        route, _, roles = reached
        target, wanted = self.target, set(self.wanted(route))
        if not (isinstance(target, EventTarget) and wanted and (sql := target.any or target.none)):
            return {}
        if reads_the_clock(sql) or wanted & {*target.exclude, *roles.unsafe, *roles.late.columns}:
            return {}
        events = self._training_events(route)
        share = events.agg(F.avg(condition(events, sql, "target").cast("int"))).collect()[0][0]
        sql += "\n" * ("--" in sql)  # A comment ends with its line.
        return {"where": f"NOT coalesce({sql}, false)"} if share < _FEW_OF_THE_EVENTS else {}

    def _kinds(self, route: Route) -> dict[str, str | None]:
        """The columns that groups might read."""
        table, rows = self.project.tables[route.table], self.planner.tables(route.table)
        own, dates = self.routes.own_columns(route.table), self.routes.dates(route.table)
        theirs, wanted = self.routes.told_elsewhere(route), set(self.wanted(route))
        if theirs & wanted:  # The dates beside them tell whether they are filled in late.
            theirs -= {*wanted, *dates}
        unfit = {*self.target.exclude, *theirs, route.entity, table.time}
        names = [c for c in dict.fromkeys([*own, *rows.columns]) if not c.startswith("_")]
        kinds = {c: "date" if c in dates else kind_of(rows, c) for c in names if c not in unfit}
        return {c: kinds[c] for c in [c for c in kinds if kinds[c]][:_MOST_PROFILED]}

    def _located(self, route: Route) -> EventGroup:
        group = group_for(route.table, settings_from({"rollup": route.table} | self.way(route)))
        assert isinstance(group, EventGroup)
        group.locate(self.project, self.plan, self.planner.tables)
        return group

    def _training_events(self, route: Route) -> DataFrame:
        events = self._located(route).events(self.planner.tables, self.plan)
        return self.planner.training_events(events)

    def _profile(self, route: Route) -> Profile:
        return profile_of(self._training_events(route), list(self._kinds(route)), self._entities)

    def _roles(self, route: Route, profile: Profile) -> Roles:
        table, links = self.project.tables[route.table], self.routes.links
        hops = [links.to_parent(route.table, other) for other in self.project.tables]
        ids = {*table.key, *self.plan.basket, *(c for hop in hops if hop for c in hop.on)}
        is_updated = bool(table.key) and table.time not in table.key
        own, wanted = self.routes.own_columns(route.table), self.wanted(route)
        of_headers = self.routes.brought_by(route.table, self.routes.headers(route.table))
        kinds = self._kinds(route)
        columns = Columns(kinds, own, ids, wanted, self.target.trust, is_updated, of_headers)
        roles = roles_of(profile, columns, self.plan.dated)
        if roles.unsafe:
            self.notes.append(
                f"{', '.join(roles.unsafe)} of {route.table} may change after a row's time, and is "
                "not used unless named in `target.trust`"
            )
        if route.hops:
            return roles._replace(fixed=Part([], []))
        self.repeated |= {Source(route.table, column) for column in profile.fixed}
        return roles

    def wanted(self, route: Route) -> list[str]:
        target = self.target
        if not isinstance(target, EventTarget) or route.table != target.events:
            return []
        sql = target.any or target.none or target.sum
        return columns_read(sql) if sql else list(self.plan.item_levels)

    @cached_property
    def _entities(self) -> pa.Table:
        return some_entities(self.planner.training)

    def _described(self, route: Route) -> str:
        way = [*route.via, *[route.entity] * (route.entity != self.target.entity)]
        return route.table + (f" by way of {', '.join(way)}" if way else "")
