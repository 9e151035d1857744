"""Puts ordinary groups in the place of `auto`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from basketlift.features.auto.attributes import attribute_columns
from basketlift.features.auto.event_tables import EventTables, Reached
from basketlift.features.auto.events import Budget, EventPlan, Written
from basketlift.features.auto.names import is_an_ending
from basketlift.features.auto.routes import Attributes, Routes
from basketlift.features.auto.sampling import Cohort, cohorts_of, dates_before_the_cutoff
from basketlift.features.auto.windows import seasons_for, windows_for
from basketlift.features.suitability import birth_years
from basketlift.project.features import Auto, GroupSettings, settings_from
from basketlift.project.fields import snake_case
from basketlift.project.sql import columns_read, reads_the_clock
from basketlift.project.target import ColumnTarget, EventTarget

if TYPE_CHECKING:
    from basketlift.features.planning import Planner

_MOST_AGES, _LONGEST_LEVEL = 8, 30
_DENSE, _SPARSE = (80, 240), (150, 800)
"""The fewest and the most columns of each sort that events may get. More examples allow more."""
_EXAMPLES_A_DENSE_COLUMN, _EXAMPLES_A_SPARSE_COLUMN = 100, 16


class AutoPlan:
    def __init__(self, planner: Planner) -> None:
        self.planner, self.project, self.plan = planner, planner.project, planner.plan
        self.target = self.plan.target
        self.routes = Routes(self.project, lambda table: dict(planner.tables(table).dtypes))
        self.notes: list[str] = []
        """What was passed over, and why."""
        self.tables = EventTables(planner, self.routes, self.notes)

    def groups(self) -> dict[str, GroupSettings]:
        """The project's groups, with the planned ones where it says `auto`."""
        wanted = self.project.features or {"auto": Auto(auto=True)}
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
            yield from self._ages(self.target.table, self._own_dates(self.target), {})
        attributes = self.routes.attributes()
        for each in attributes:
            yield from self._attributes(each)
        if self.plan.dated and (seasons := seasons_for([c.day for c in self._cohorts if c.day])):
            yield "season", {"season": seasons}
        if isinstance(self.target, ColumnTarget):
            yield from self._earlier_examples(self.target)
        routes = self.routes.events()
        sources = self.tables.usable(routes)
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
        if columns := attribute_columns(self.planner, found.table, self.notes):
            yield found.table, {"lookup": found.table, "columns": columns} | way
        yield from self._ages(found.table, self._settled_dates(found.table), way)

    def _ages(self, table: str, dates: list[str], way: Written) -> Iterator[tuple[str, Written]]:
        years = birth_years(self.planner.tables(table)) if self.plan.dated else []
        dates = [column for column in (*years, *dates) if column not in self.target.exclude]
        if dates:
            yield f"{table}_ages", {"ages": table, "columns": dates[:_MOST_AGES]} | way

    def _own_dates(self, target: ColumnTarget) -> list[str]:
        dates = [
            c for c in self.routes.dates(target.table) if c not in (target.cutoff, target.until)
        ]
        return dates_before_the_cutoff(self.planner.training, dates) if self.plan.dated else []

    def _settled_dates(self, table: str) -> list[str]:
        dates = self.routes.dates(table) if self.plan.dated else []
        if isinstance(self.target, EventTarget):
            # The events tell when the first came, as a tenure that does not grow with the calendar.
            dates = [column for column in dates if "first" not in column.split("_")]
        return [c for c in dates if c in self.target.trust or not is_an_ending(c)]

    def _earlier_examples(self, target: ColumnTarget) -> Iterator[tuple[str, Written]]:
        if not (self.plan.dated and target.entity) or self.plan.key == (target.entity,):
            return
        days = [cohort.day for cohort in self._cohorts if cohort.day]
        if not self.plan.classes and len(days) > 1:
            history = (days[-1] - days[0]).days
            gap = history / (len(days) - 1)
            windows = windows_for(max(self._horizon or 0, gap, 7), None, history)
            yield "past", {"outcomes": target.table, "windows": windows.main_and_all()}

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
            windows = windows_for(self._horizon, profile.cycle, self.tables.history(source))
        way, wanted = self.tables.way(route), self.tables.wanted(route)
        is_one = self.plan.task.objective != "classes" and not self.plan.arms
        events = EventPlan(route.table, way, profile, roles, windows, budget, wanted, is_one)
        name = _name(route.table, *([*route.via[-1:], route.entity] if has_twin and way else []))
        if left := events.beyond_the_budget:
            self.notes.append(f"{', '.join(left)} of {route.table} did not fit the budget")
        for suffix, group in events.groups():
            others = self.tables.other_events(source) if group.get("affinity") else {}
            yield _name(name, suffix), group | others
        for reading, condition in self.tables.readings(source, budget.readings).items():
            for suffix, group in events.reading_groups(condition):
                yield _name(name, snake_case(reading)[:_LONGEST_LEVEL] or "other", suffix), group
        if isinstance(self.target, EventTarget) and route.table == self.plan.table and not way:
            yield from self._own_past(self.target, events)

    def _own_past(self, target: EventTarget, events: EventPlan) -> Iterator[tuple[str, Written]]:
        assert events.windows is not None
        windows, condition = events.windows.written(), target.any or target.none
        if not set(events.wanted).isdisjoint(events.roles.unsafe):
            return
        if target.rule:
            yield "past", {"rules": [target.rule], "windows": windows}
        elif not reads_the_clock(condition or target.sum or ""):
            past: Written = {"outcomes": target.events, "windows": windows}
            yield "past", past | events.label_time | events.scaling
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
    faithful = [" ".join(named), condition] if named or "'" not in condition else []
    fitting = (n for n in map(snake_case, faithful) if re.fullmatch(r"[a-z][a-z0-9_]{2,29}", n))
    return next(fitting, "matching")
