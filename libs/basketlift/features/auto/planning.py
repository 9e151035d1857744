"""Puts ordinary groups in the place of `auto`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.features.auto.events import Budget, EventPlan, Written
from basketlift.features.auto.profiles import Profile
from basketlift.features.auto.roles import Columns, Part, Roles, roles_of
from basketlift.features.auto.routes import Attributes, Route, Routes
from basketlift.features.auto.sampling import Cohort, cohorts_of, profile_of, some_entities
from basketlift.features.auto.windows import seasons_for, windows_for
from basketlift.features.kinds.events import EventGroup
from basketlift.features.plan import group_for
from basketlift.features.suitability import kind_of
from basketlift.features.sweeps import DAY
from basketlift.project.features import Auto, GroupSettings, settings_from
from basketlift.project.fields import snake_case
from basketlift.project.origins import Source
from basketlift.project.references import feature_groups
from basketlift.project.sql import columns_read, reads_the_clock
from basketlift.project.target import ColumnTarget, EventTarget

if TYPE_CHECKING:
    from basketlift.features.planning import Planner

_MOST_ROUTES, _MOST_PROFILED, _MOST_ATTRIBUTES, _MOST_AGES = 10, 100, 200, 8
_DENSE, _SPARSE = (80, 240), (150, 800)
"""The fewest and the most columns of each sort that events may get. More examples allow more."""
_EXAMPLES_A_DENSE_COLUMN, _EXAMPLES_A_SPARSE_COLUMN = 100, 16
_SAME_EVENTS, _MOST_SHARERS, _ENDED_DAYS = 0.9, 5, 365


class Reached(NamedTuple):
    route: Route
    profile: Profile
    roles: Roles


class AutoPlan:
    def __init__(self, planner: Planner) -> None:
        self.planner, self.project, self.plan = planner, planner.project, planner.plan
        self.target = self.plan.target
        self.routes = Routes(self.project, lambda table: dict(planner.tables(table).dtypes))
        self.notes: list[str] = []
        """What was passed over, and why."""
        self.repeated: set[Source] = set()
        """Columns of events that are the same for an entity, and so may hold today's values."""

    def groups(self) -> dict[str, GroupSettings]:
        """The project's groups, with the planned ones where it says `auto`."""
        wanted = feature_groups(self.project)
        written = [group for group in wanted.values() if not isinstance(group, Auto)]
        groups: dict[str, GroupSettings] = {}
        for name, settings in wanted.items():
            if not isinstance(settings, Auto):
                groups[name] = settings
                continue
            for planned_name, given in self._planned():
                planned = settings_from(given)
                if not any(planned.repeats(other) for other in (*written, *groups.values())):
                    while planned_name in groups or planned_name in wanted.keys() - {name}:
                        planned_name += "_auto"
                    groups[planned_name] = planned
        return groups

    def _planned(self) -> Iterator[tuple[str, Written]]:
        if isinstance(self.target, ColumnTarget):
            yield "columns", {"columns": []}
            yield from self._ages(self.target.table, {})
        attributes = self.routes.attributes()
        for each in attributes:
            yield from self._attributes(each)
        if self.plan.dated and (seasons := seasons_for([c.day for c in self._cohorts if c.day])):
            yield "season", {"season": seasons}
        if isinstance(self.target, ColumnTarget):
            yield from self._earlier_examples(self.target)
        routes = self.routes.events()
        sources = self._sources(routes)
        for source, budget in zip(sources, self._budgets(sources), strict=True):
            has_twin = sum(other.route.table == source.route.table for other in sources) > 1
            yield from self._events(source, budget, has_twin)
        self._note_the_rest({route.table for route in routes} | {a.table for a in attributes})

    def _attributes(self, found: Attributes) -> Iterator[tuple[str, Written]]:
        table = self.project.tables[found.table]
        if table.time and not self.plan.dated:
            return
        way: Written = {"via": found.via} if found.via else {}
        if found.by != self.routes.links.key_of((*found.via, found.table)[0]):
            way["by"] = found.by
        rows = self.planner.tables(found.table)
        columns = [c for c in rows.columns if not c.startswith("_") and kind_of(rows, c)]
        if len(columns) > _MOST_ATTRIBUTES:
            self.notes.append(f"{found.table} gives its first {_MOST_ATTRIBUTES} columns only")
            listed = self.planner.suitable_columns(found.table)[:_MOST_ATTRIBUTES]
            yield found.table, {"lookup": found.table, "columns": listed} | way
        elif set(columns) - set(table.key):
            yield found.table, {"lookup": found.table} | way
        yield from self._ages(found.table, way)

    def _ages(self, table: str, way: Written) -> Iterator[tuple[str, Written]]:
        own = [getattr(self.target, key, None) for key in ("cutoff", "until")]
        unfit = [*self.target.exclude, *(own if table == self.plan.table else ())]
        dates = [c for c in self.routes.dates(table) if c not in unfit and not c.startswith("_")]
        if isinstance(self.target, EventTarget):
            # The events tell when the first came, as a tenure that does not grow with the calendar.
            dates = [column for column in dates if "first" not in column.split("_")]
        if dates and self.plan.dated:
            yield f"{table}_ages", {"ages": table, "columns": dates[:_MOST_AGES]} | way

    def _earlier_examples(self, target: ColumnTarget) -> Iterator[tuple[str, Written]]:
        if not (self.plan.dated and target.entity) or self.plan.key == (target.entity,):
            return
        days = [cohort.day for cohort in self._cohorts if cohort.day]
        if not self.plan.classes and len(days) > 1:
            history = (days[-1] - days[0]).days
            gap = history / (len(days) - 1)
            main = windows_for(max(self._horizon or 0, gap, 7), None, history).main
            yield "past", {"outcomes": target.table, "windows": [f"{main}d"] * bool(main) + ["all"]}

    def _sources(self, routes: list[Route]) -> list[Reached]:
        sources: list[Reached] = []
        for route in routes[:_MOST_ROUTES]:
            profile = self._profile(route)
            if objection := self._objection(route, profile, sources):
                self.notes.append(f"{_described(route)} is not used: {objection}")
            else:
                sources.append(Reached(route, profile, self._roles(route, profile)))
        for route in routes[_MOST_ROUTES:]:
            self.notes.append(f"{_described(route)} is not used: {_MOST_ROUTES} others are nearer")
        return sources

    def _objection(self, route: Route, profile: Profile, sources: list[Reached]) -> str | None:
        if not len(profile):
            return "it has no rows of the training examples' entities from before their cutoffs"
        if route == Route(self.plan.table, str(self.target.entity)):
            return None
        for other in sources:
            tables = route.table, other.route.table
            are_kin = any(
                a == b or a in self.routes.made_from(b) for a, b in (tables, tables[::-1])
            )
            is_as_large = min(len(profile), len(other.profile)) >= 0.8 * len(profile)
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

    def _way(self, route: Route) -> Written:
        way: Written = {"via": route.via} if route.via else {}
        return way | ({"entity": route.entity} if route.entity != self.target.entity else {})

    def _kinds(self, route: Route) -> dict[str, str | None]:
        """The columns that groups might read. The entity's attributes come by their own group."""
        table, rows = self.project.tables[route.table], self.planner.tables(route.table)
        own, dates = self.routes.own_columns(route.table), self.routes.dates(route.table)
        homes = self.routes.looked_up_by(route.table) & set(self.routes.homes)
        theirs = {column for home in homes for column in self.routes.schemas(home)} - set(own)
        unfit = {*self.target.exclude, *theirs, route.entity, table.time}
        names = [c for c in dict.fromkeys([*own, *rows.columns]) if not c.startswith("_")]
        kinds = {c: "date" if c in dates else kind_of(rows, c) for c in names if c not in unfit}
        return {c: kinds[c] for c in [c for c in kinds if kinds[c]][:_MOST_PROFILED]}

    def _profile(self, route: Route) -> Profile:
        group = group_for(route.table, settings_from({"rollup": route.table} | self._way(route)))
        assert isinstance(group, EventGroup)
        group.locate(self.project, self.plan, self.planner.tables)
        events = self.planner.training_events(group.events(self.planner.tables, self.plan))
        return profile_of(events, list(self._kinds(route)), self._entities)

    def _roles(self, route: Route, profile: Profile) -> Roles:
        table, links = self.project.tables[route.table], self.routes.links
        hops = [links.to_parent(route.table, other) for other in self.project.tables]
        ids = {*table.key, *self.plan.basket, *(c for hop in hops if hop for c in hop.on)}
        is_updated = bool(table.key) and table.time not in table.key
        own, wanted = self.routes.own_columns(route.table), self._wanted(route)
        columns = Columns(self._kinds(route), own, ids, wanted, self.target.trust, is_updated)
        roles = roles_of(profile, columns, self.plan.dated)
        if roles.unsafe:
            self.notes.append(
                f"{', '.join(roles.unsafe)} of {route.table} may change after a row's time, and is "
                "not used unless named in `target.trust`"
            )
        if route.hops:
            return roles._replace(fixed=Part([], []))
        self.repeated |= {Source(route.table, column) for column in roles.fixed.columns}
        return roles

    def _wanted(self, route: Route) -> list[str]:
        target = self.target
        if not isinstance(target, EventTarget) or route.table != target.events:
            return []
        sql = target.any or target.none or target.sum
        return columns_read(sql) if sql else list(self.plan.item_levels)

    def _budgets(self, sources: list[Reached]) -> list[Budget]:
        """A table's share grows slowly with its events, and the target's own counts double."""
        examples = sum(cohort.examples for cohort in self._cohorts)
        dense = np.clip(examples / _EXAMPLES_A_DENSE_COLUMN, *_DENSE)
        sparse = np.clip(examples / _EXAMPLES_A_SPARSE_COLUMN, *_SPARSE)
        weights = [
            np.log2(1 + each.profile.events_an_entity)
            * (2 if each.route.table == self.plan.table else 1)
            for each in sources
        ]
        shares = [weight / sum(weights) for weight in weights]
        return [Budget(int(dense * share), max(int(sparse * share), 30)) for share in shares]

    def _events(
        self, source: Reached, budget: Budget, has_twin: bool
    ) -> Iterator[tuple[str, Written]]:
        route, profile, roles = source
        windows = None
        if self.plan.dated:
            start = int(np.quantile(profile.times, 0.001))
            history = ((self.planner.timeline.last_training or 0) - start) / DAY
            windows = windows_for(self._horizon, profile.cycle, history)
        way, wanted = self._way(route), self._wanted(route)
        events = EventPlan(route.table, way, profile, roles, windows, budget, wanted)
        name = _name(route.table, *([*route.via[-1:], route.entity] if has_twin and way else []))
        for suffix, group in events.groups():
            yield _name(name, suffix), group
        if isinstance(self.target, EventTarget) and route.table == self.plan.table and not way:
            yield from self._own_past(self.target, events)

    def _own_past(self, target: EventTarget, events: EventPlan) -> Iterator[tuple[str, Written]]:
        assert events.windows is not None
        windows, condition = events.windows.written(), target.any or target.none
        if target.rule:
            yield "past", {"rules": [target.rule], "windows": windows}
        elif not reads_the_clock(condition or target.sum or ""):
            yield "past", {"outcomes": target.events, "windows": windows} | events.label_time
            if condition and columns_read(condition):
                for suffix, group in events.labelled_groups(condition):
                    yield _name(_topic(condition), suffix), group

    def _note_the_rest(self, reached: set[str]) -> None:
        reached |= {self.plan.table}
        for table in list(reached):
            reached |= self.routes.looked_up_by(table) | self.routes.made_from(table)
        reached |= {table for route in self.routes.events() for table in route.via}
        if rest := [table for table in self.project.tables if table not in reached]:
            needs = "a `key` or `lookup` that leads to the entity"
            if self.plan.dated:
                needs += ", and events a `time`"
            elif any(self.project.tables[table].time for table in rest):
                needs += ", and dated events a target with a `cutoff`"
            needs = needs if self.target.entity else "a target with an `entity`"
            self.notes.append(f"no way was found to {', '.join(rest)}: a table needs {needs}")

    @cached_property
    def _cohorts(self) -> list[Cohort]:
        return cohorts_of(self.planner.training, self.plan.dated)

    @cached_property
    def _entities(self) -> pa.Table:
        return some_entities(self.planner.training)

    @cached_property
    def _horizon(self) -> float | None:
        """In days, for the typical example."""
        days, examples = zip(*((c.horizon or 0, c.examples) for c in self._cohorts), strict=True)
        return float(np.quantile(days, 0.5, weights=examples, method="inverted_cdf")) or None


def _name(*parts: str) -> str:
    """Columns may have letters that a group's name may not."""
    return re.sub(r"[^a-z0-9_]", "_", "_".join(filter(None, parts)))


def _topic(condition: str) -> str:
    """A name for the events that meet it, as `dog_foods` for `category = 'DOG FOODS'`."""
    is_plain = not re.search(r"!=|<>|\bnot\b", condition, re.IGNORECASE)
    named = re.findall(r"'([^']+)'", condition) if is_plain else []
    name = snake_case(" ".join(named) or condition)
    return (
        name
        if re.fullmatch(r"[a-z][a-z0-9_]{2,29}", name) and (named or "'" not in condition)
        else "matching"
    )


def _described(route: Route) -> str:
    return route.table + (f" by way of {', '.join(route.via)}" if route.via else "")
