"""The open examples of one query, and the steps that the groups add to them."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
from sqlglot import exp

from basketlift.errors import ProjectError
from basketlift.features.kinds.events import EventGroup
from basketlift.features.plan import FeaturePlan
from basketlift.features.queries.clock import Clock
from basketlift.features.queries.eligibility import eligible_entities, open_rows
from basketlift.features.queries.mart import MartTable
from basketlift.features.queries.selects import Selected, select
from basketlift.features.queries.streams import Stream
from basketlift.features.queries.templates import sql
from basketlift.features.queries.values import Value
from basketlift.project.model import Project
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.sql import literals
from basketlift.sql.names import Names
from basketlift.sql.steps import Steps

if TYPE_CHECKING:
    from basketlift.features.links import Hop
    from basketlift.features.queries.lookups import Row


class Examples:
    """No two columns of the query share a name, so none needs its table's."""

    def __init__(
        self,
        plan: FeaturePlan,
        project: Project,
        schemas: Mapping[str, pa.Schema],
        as_of: date | None,
        steps: Steps,
    ) -> None:
        self.plan, self.steps, self.dialect = plan, steps, steps.dialect
        self.clock = Clock(plan.timezone, steps.dialect)
        self._project, self._schemas, self._as_of = project, schemas, as_of
        self.names, self.step = Names(), steps.reserve("examples")
        self._own, self.derived = Selected(self.names), Selected(self.names)
        """Columns that are worked out from the examples' own, and from each other."""
        self.joins: list[exp.Join] = []
        """Those that lead from the examples to the columns that inputs are made of."""
        self.rows: dict[tuple[Hop, ...], Row] = {}
        """Those that are looked up, by the way to them."""
        self._streams: dict[object, Stream] = {}
        self._rows = self.table(plan.table)
        self._groups = {each.column: plan.groups[each.group] for each in plan.inputs}
        self._inputs: dict[str, Value] = {}
        self.key = [self.own(name).expression for name in plan.key]

    def table(self, name: str) -> MartTable:
        return MartTable(name, self._project, self._schemas, self.clock)

    def own(self, name: str) -> Value:
        """A column of the examples themselves."""
        target = self.plan.target
        if isinstance(target, ColumnTarget) or name == target.entity:
            return self._own.keep(name, self._rows[name])
        if name != "cutoff" or self._as_of is None:
            raise ProjectError(f"The examples have no column '{name}'.")
        return self._own.keep(name, Value(literals.day(self._as_of), "date"))

    def value(self, name: str) -> Value:
        """An input that is a number or a category, or else a column of the examples."""
        if name not in self._groups:
            return self.cutoff if name == "_cutoff" else self.own(name)
        if name not in self._inputs:
            self._inputs[name] = self._groups[name].sql(name, self)
        return self._inputs[name]

    @property
    def cutoff(self) -> Value:
        target = self.plan.target
        return self.own("cutoff" if isinstance(target, EventTarget) else str(target.cutoff))

    @property
    def cutoff_day(self) -> exp.Expr:
        return self.derived.add("cutoff_day", self.clock.day(self.cutoff))

    def end(self, by_day: bool) -> exp.Expr:
        """The moment from which no row is seen. One dated `by_day` may be from late that day."""
        if by_day and self.cutoff.kind != "date":
            return self.derived.add(
                "seen_before_day", self.clock.midnight(self.clock.day_at(self._at))
            )
        return self._at

    @cached_property
    def _at(self) -> exp.Expr:
        moment = self.clock.moment(self.cutoff)
        if isinstance(self.plan.target, ColumnTarget) and self._as_of:
            moment = sql("LEAST(x, as_of)", x=moment, as_of=self.clock.moment_of(self._as_of))
        return self.derived.add("seen_before", moment)

    @property
    def only_cutoff(self) -> date | None:
        """That of all examples, if they are made from events."""
        return self._as_of if isinstance(self.plan.target, EventTarget) else None

    def stream(self, group: EventGroup) -> Stream:
        if group.scan not in self._streams:
            self._streams[group.scan] = Stream(group, self)
        return self._streams[group.scan]

    def write(self) -> None:
        """Adds the steps, once every input has asked for its columns."""
        if cutoff := self.only_cutoff:
            eligible = eligible_entities(self._rows, self.plan, cutoff)
            rows = select(self._own, self.steps.add("eligible", eligible))
        else:
            is_open = open_rows(self._rows, self.plan, self._as_of)
            rows = select(self._own, self._rows.name, where=is_open)
        for layer in self.derived.in_layers():
            rows = select([exp.Star(), *layer], self.steps.add("open_examples", rows, once=True))
        self.steps.define(self.step, rows, once=True)
        for row in self.rows.values():
            row.write()
        for stream in self._streams.values():
            stream.write()

    @property
    def columns(self) -> list[str]:
        return [*self._own.expressions, *self.derived.expressions]
