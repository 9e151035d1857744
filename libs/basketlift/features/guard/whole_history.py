"""Columns that follow an entity's whole history, and so know its future at every cutoff."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.features.guard.entities import EntitySample
from basketlift.features.guard.hindsight import (
    Summaries,
    hindsight_evidence,
    named_in_hindsight,
    written_later,
)
from basketlift.features.guard.sources import upstream
from basketlift.features.suitability import dates_of, is_identifier, kind_of
from basketlift.models.rows import Array
from basketlift.project.lineage import Lineage
from basketlift.project.origins import Aggregate, Source
from basketlift.project.references import is_looked_up, lookup_key
from basketlift.project.target import ColumnTarget

if TYPE_CHECKING:
    from basketlift.features.planning import Planner

_NUMBERS = _DATES = 8
_PICK_ONE = {"min", "max", "first", "last", "anyvalue", "mode", "argmin", "argmax", "firstvalue"}
_AFTER_THE_CUTOFF = 0.05


class WholeHistory:
    """For dated examples. `stored` tables have their rows from `as_of` on, as the columns do."""

    def __init__(self, planner: Planner, lineage: Lineage) -> None:
        self.project, self.plan, self.lineage = planner.project, planner.plan, lineage
        self.stored, self.training = planner.stored, planner.training
        self.repeated = planner.repeated
        self.reasons: dict[Source, str | None] = {}

    def examine(self, sources: Collection[Source]) -> None:
        """Fills in `reasons`, with one query for each table that the data must decide."""
        undecided = defaultdict(list)
        for source in sorted(set(sources) - self.reasons.keys()):
            self.reasons[source] = self._from_its_definition(source)
            if not self.reasons[source] and self._may_be_of_today(source):
                undecided[source.table].append(source.column)
        for table, names in undecided.items():
            self._examine_values(table, names)

    def _examine_values(self, table: str, names: list[str]) -> None:
        rows = self.stored(table)
        dates = dates_of(rows)
        names = [name for name in names if name in dates or kind_of(rows, name)]
        if not names or not self._events:
            return
        beside = [] if table in self._dated else dates[:_DATES]
        wanted = list(dict.fromkeys([*names, *beside]))
        columns = self._entities.columns(rows, str(self._entity_column(table)), wanted)
        days = {name: columns[name] for name in beside if name in columns}
        later = [name for name in days if self._share_ahead(days[name]) >= _AFTER_THE_CUTOFF]
        for name in filter(columns.__contains__, names):
            evidence = self._from_its_values(name, columns[name], name in dates)
            if later and not evidence and name not in dates:
                evidence = written_later(name, columns[name], days, later)
            self.reasons[Source(table, name)] = evidence and _reason(evidence)

    def is_undated_attribute(self, source: Source) -> bool:
        """Whether an entity has one value of it, which is today's."""
        return source.table not in self._dated and self._entity_column(source.table) is not None

    def _from_its_definition(self, source: Source) -> str | None:
        for aggregate in self.lineage.of(*source).aggregates:
            if aggregate.looks_ahead and aggregate.columns & self._times:
                return "its SQL reads rows that come later"
            if self._is_over_all_time(aggregate, source.table):
                return _reason("its SQL works it out over events of all dates")
        if named_in_hindsight(source.column) and self._may_be_of_today(source):
            return _reason("its name says so, and its table keeps no earlier values")
        return None

    def _is_over_all_time(self, aggregate: Aggregate, table: str) -> bool:
        reads_events = any(time.table in aggregate.tables for time in self._times)
        if aggregate.function in _PICK_ONE or aggregate.columns & self._times or not reads_events:
            return False
        if aggregate.by & {time.column for time in self._times}:
            return False
        # Grouped by anything else, it may be one basket's total, and be dated with the basket.
        is_by_entity = bool(aggregate.by) and aggregate.by <= {
            self.plan.target.entity,
            *self._links.values(),
        }
        return is_by_entity or (table not in self._dated and self._is_looked_up_by_features(table))

    def _may_be_of_today(self, source: Source) -> bool:
        origin, table = self.lineage.of(*source), self.project.tables[source.table]
        if source in self.repeated:
            return True
        if source.table in self._dated and not table.sql:
            return False
        if self._entity_column(source.table) in (None, source.column):
            return False
        if source.table not in self._dated or origin.aggregates:
            return True
        # Lookups are examined in their own tables, but SQL may join one under any name.
        loaded = [term.table for term in origin.terms if isinstance(term, Source)]
        unlinked = [t for t in loaded if t not in self._dated and not self._entity_column(t)]
        is_subquery = len(loaded) < len(origin.terms)
        return is_subquery or bool(unlinked)

    def _from_its_values(self, name: str, values: Array, is_date: bool) -> str | None:
        for events in self._summaries:
            if evidence := hindsight_evidence(name, values, events):
                return evidence
        if is_date and (later := self._share_ahead(values)) >= _AFTER_THE_CUTOFF:
            return f"for {later:.0%} of the entities it is a date after their first cutoff"
        return None

    def _share_ahead(self, dates: Array) -> float:
        """Of the entities, those whose date had not come at their first cutoff, and since has."""
        newest = max(events.newest for events in self._summaries)
        firsts = np.array(self._entities.table["_first"])
        return float(np.mean((dates > firsts) & (dates <= newest)))

    @cached_property
    def _entities(self) -> EntitySample:
        widest = max(len(self.lineage.columns(table)) for table in {s.table for s in self.reasons})
        return EntitySample(self.training, widest)

    @cached_property
    def _events(self) -> list[Source]:
        """The time of each table that has the entities' events."""
        return [time for time in self._own_times if self._entity_column(time.table)]

    @cached_property
    def _summaries(self) -> list[Summaries]:
        return [
            self._entities.summaries(
                table,
                self.stored(table),
                str(self._entity_column(table)),
                time,
                self._numbers(table),
            )
            for table, time in self._events
        ]

    def _numbers(self, table: str) -> dict[str, Column]:
        """What a lifetime total could add up: the label's events, and the table's own numbers."""
        rows, target = self.stored(table), self.plan.target
        numbers = {}
        label = (
            None if isinstance(target, ColumnTarget) else target.any or target.none or target.sum
        )
        if label and table == self.plan.table:
            numbers["what the label counts"] = F.expr(label)
        keys = {self._entity_column(table), *self.project.tables[table].key}
        keys |= {source.column for source in self.repeated if source.table == table}
        for name in rows.columns:
            if len(numbers) >= _NUMBERS:
                break
            if kind_of(rows, name) != "number" or is_identifier(name) or name in keys:
                continue
            origin = self.lineage.of(table, name)
            is_dated = all(column.table in self._dated for column in origin.columns)
            if is_dated and not origin.aggregates and not name.startswith("_"):
                numbers[name] = named(name)
        return numbers

    @cached_property
    def _own_times(self) -> list[Source]:
        times = {name: table.time for name, table in self.project.tables.items()}
        if isinstance(self.plan.target, ColumnTarget):
            times[self.plan.table] = self.plan.target.cutoff
        return [
            Source(t, time) for t, time in times.items() if time and not self._lacks_versions(t)
        ]

    def _lacks_versions(self, table: str) -> bool:
        """A `time` such as the day of signing up dates a row, but not what it now says."""
        if table == self.plan.table or table not in self._links:
            return False
        if not is_looked_up(self.project, table):
            return False
        entity = named(self._links[table])
        rows, entities = (
            self.stored(table).agg(F.count(entity), F.count_distinct(entity)).collect()[0]
        )
        return bool(rows == entities)

    @cached_property
    def _times(self) -> set[Source]:
        """The columns that date rows, and those that they are taken from."""
        # A table that is opened counts as read, and would outdate the stage when it changes.
        tables = self.project.tables
        made = [t for t in self._own_times if tables[t.table].sql or t.table == self.plan.table]
        return upstream(made, self.lineage) | set(self._own_times)

    @cached_property
    def _dated(self) -> set[str]:
        return {time.table for time in self._times}

    def _entity_column(self, table: str) -> str | None:
        entity = self.plan.target.entity
        return entity if entity in self.lineage.columns(table) else self._links.get(table)

    @cached_property
    def _links(self) -> dict[str, str]:
        """For tables that groups and lookups match to the entity, the column that they match."""
        entity, tables = self.plan.target.entity, self.project.tables
        joins = [group.join(self.plan) for group in self.plan.groups.values()]
        links = {join.table: join.key[0] for join in joins if join and join.on == (entity,)}
        for name, table in tables.items():
            for other, on in table.lookup.items():
                if on == (links.get(name, entity),):
                    links.setdefault(other, lookup_key(tables[other])[0])
        return links

    def _is_looked_up_by_features(self, table: str) -> bool:
        return any(group.looked_up_table() == table for group in self.project.features.values())


def _reason(evidence: str) -> str:
    return f"follows the whole history, and so knows the future: {evidence}"
