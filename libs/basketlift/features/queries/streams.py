"""One scan of a table's events, and the steps that pair them with the examples that see them."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from sqlglot import exp

from basketlift.features.kinds.events import EventGroup
from basketlift.features.queries.selects import Selected, join, left_join_using, read_by, select
from basketlift.features.queries.templates import (
    all_of,
    call,
    columns,
    extreme,
    is_known,
    over,
    sql,
)
from basketlift.features.queries.values import Value, same_id, without_nan
from basketlift.project.periods import Duration
from basketlift.sql.dialects import DUCKDB, POSTGRES, SPARK
from basketlift.sql.names import aliased
from basketlift.sql.refusal import NoSql

if TYPE_CHECKING:
    from basketlift.features.queries.distinct import Tallies
    from basketlift.features.queries.examples import Examples

_ORDERED_SUMS = {
    DUCKDB: "SUM(x ORDER BY place) FILTER (WHERE holds)",
    POSTGRES: "SUM(x ORDER BY place) FILTER (WHERE holds)",
    SPARK: "aggregate(sort_array(collect_list(IF(holds, named_struct('o', place, 'v', x), NULL))), "
    "CAST(0 AS DOUBLE), (total, term) -> total + term.v)",
}


class Stream:
    """Its steps are `events`, with a row for each, and `seen`, with one for each example too."""

    def __init__(self, group: EventGroup, examples: Examples) -> None:
        self._group, self.examples = group, examples
        self.name, steps = group.table, examples.steps
        self.rows = examples.table(group.table)
        self.cells, self._derived = Selected(examples.names), Selected(examples.names)
        self.events, self.seen = (steps.reserve(f"{self.name}_{s}") for s in ("events", "seen"))
        self._links: list[exp.Join] = []
        self._needed: list[exp.Expr] = []
        self.entity, self.time = self._locate()
        self.own_entity = examples.own(str(examples.plan.target.entity))
        kinds = [examples.table(table)[time].kind for table, time in group.day_clocks]
        self._end = examples.end(by_day="date" in kinds) if examples.plan.dated else None
        self._windows: dict[Duration, exp.Expr | None] = {}
        self._totals: dict[str | None, Totals] = {}
        self._later: list[tuple[str, exp.Select]] = []
        self.is_read_whole = False
        """Whether some step needs the events from before every window."""

    def _locate(self) -> tuple[Value, exp.Expr | None]:
        """An event's entity and its moment, as in `linked_events`."""
        group, examples = self._group, self.examples
        clock, tables = examples.clock, [examples.table(hop.table) for hop in group.hops]
        name = group.entity_column(examples.plan)
        holder = max((at for at, rows in enumerate(tables) if name in rows), default=None)
        entity = None if holder is not None else self.keep(name, self.rows[name])
        later = group.settings.time and clock.moment(self.rows[group.settings.time])
        own = [each for each in (group.sql_moment(self.rows, examples.plan), later) if each]
        moments: list[exp.Expr] = [self.cells.add(f"{self.name}_time", each) for each in own]
        self._needed += map(is_known, moments)
        on = [self.keep(c, self.rows[c]) for hop in group.hops[:1] for c in hop.on]
        for at, (hop, rows) in enumerate(zip(group.hops, tables, strict=True)):
            kept = Selected(examples.names)
            key = [kept.keep(f"{hop.table}_{c}", rows[c]) for c in hop.key]
            matches = [same_id(a, b, examples.dialect) for a, b in zip(on, key, strict=True)]
            onward = group.hops[at + 1].on if at + 1 < len(tables) else ()
            on = [kept.keep(f"{hop.table}_{c}", rows[c]) for c in onward]
            if at == holder:
                entity = kept.keep(f"{hop.table}_{name}", rows[name])
            by = list(kept.expressions.values())
            if hop.time:
                first = sql("MIN(x)", x=clock.moment(rows[hop.time]))
                moments.append(kept.add(f"{hop.table}_time", first))
            links = select(kept, rows.name, where=rows.visible, by=by)
            self._links.append(
                join(examples.steps.add(f"{hop.table}_links", links), all_of(*matches))
            )
        assert entity is not None
        if len(moments) < 2:
            return entity, moments[0] if moments else None
        return entity, self._derived.add(f"{self.name}_known", extreme("GREATEST", moments))

    def keep(self, name: str, value: Value) -> Value:
        """Something about the table's row, as a column of the events."""
        return self.cells.keep(f"{self.name}_{name}", value)

    def number(self, name: str, value: Value) -> exp.Expr:
        return self.cells.add(f"{self.name}_{name}", without_nan(value))

    def wanted_by(self, group: EventGroup) -> exp.Expr | None:
        if not group.settings.where:
            return None
        meets = self.rows.expression(group.settings.where, f"features.{group.name}.where")
        return self.cells.add(f"is_{group.name}", meets.expression)

    @property
    def end(self) -> exp.Expr:
        assert self._end is not None
        return self._end

    @property
    def day(self) -> exp.Expr:
        assert self.time is not None
        return self._derived.add(f"{self.name}_day", self.examples.clock.day_at(self.time))

    def start(self, window: Duration) -> exp.Expr | None:
        """None if it holds all events. Only those that some such window holds are `seen`."""
        if window not in self._windows:
            self._windows[window] = None if window.endless else self._start(window)
        return self._windows[window]

    def _start(self, window: Duration) -> exp.Expr:
        clock, derived = self.examples.clock, self.examples.derived
        jump = clock.jump(self.end, window, -1)
        jump = derived.add(f"back_{window}", jump) if window.months else jump
        return derived.add(f"start_{window}", clock.shifted(self.end, jump))

    def is_old_enough(self) -> exp.Expr | None:
        """Events from before those of training stay unseen."""
        start = self._group.history_start
        if self.time is None or start is None or self.examples.plan.meanings == 1:
            return None
        return sql("x >= since", x=self.time, since=self.examples.clock.constant(start))

    def meets_examples(self, time: exp.Expr | None) -> exp.Expr | None:
        is_theirs = same_id(self.own_entity, self.entity, self.examples.dialect)
        return all_of(is_theirs, time and sql("x < cutoff", x=time, cutoff=self.end))

    @cached_property
    def history_at_hand(self) -> exp.Expr:
        """Where the history starts, which is later than at training if old rows were dropped."""
        (table, time), clock = self._group.clocks[0], self.examples.clock
        rows, trained = self.examples.table(table), clock.constant(self._group.history_start or 0)
        first = rows[time]._replace(expression=sql("MIN(x)", x=rows[time].expression))
        midnight = clock.midnight(clock.day(first))
        start = sql("GREATEST(COALESCE(x, trained), trained)", x=midnight, trained=trained)
        name = self.examples.names.new(f"{table}_start")
        found = select([aliased(start, name)], table, where=rows.visible)
        step = self.examples.steps.add(f"{table}_history", found)
        return self.examples.derived.add(
            f"{table}_since", exp.Subquery(this=select(columns([name]), step))
        )

    def order_up_to(self, last: int) -> list[exp.Expr]:
        """The order of `lined_up`, as far as it decides that of the numbers up to the last."""
        numbers = [self.number(name, value) for name, value in self.numbers[: last + 1]]
        return [self.time, *numbers] if self.time else numbers

    @cached_property
    def numbers(self) -> list[tuple[str, Value]]:
        """Those of all groups that share the stream in Spark, whether they are wanted or not."""
        plan = self.examples.plan
        found: dict[str, tuple[str, Value]] = {}
        for group in plan.groups.values():
            if isinstance(group, EventGroup) and group.inputs and group.scan == self._group.scan:
                with suppress(NoSql):
                    for name, value in group.sql_values(self.rows, plan):
                        found.setdefault(value.expression.sql(), (name, value))
        return list(found.values())

    def totals(self, group: EventGroup) -> Totals:
        if group.settings.where not in self._totals:
            name = group.name if group.settings.where else self.name
            self._totals[group.settings.where] = Totals(name, self, self.wanted_by(group))
        return self._totals[group.settings.where]

    def add_step(self, wish: str, query: exp.Select) -> str:
        """One that reads this stream's steps, and so has to wait for them."""
        name = self.examples.steps.reserve(wish)
        self._later.append((name, query))
        return name

    def write(self) -> None:
        steps, examples = self.examples.steps, self.examples
        readers = [step for totals in self._totals.values() for step in totals.steps()]
        readers += self._later
        events = select(self.cells, self.rows.name, where=all_of(self.rows.visible, self._reach()))
        links, known = self._links, all_of(*self._needed)
        for layer in self._derived.in_layers() or [[]] * bool(links):
            source = steps.add(f"{self.name}_rows", events)
            events = select([exp.Star(), *layer], source, *links, where=known)
            links, known = [], None
        steps.define(self.events, events)
        if self._totals:
            read = read_by(query for _, query in readers)
            offered = [*examples.columns, *self.cells.expressions, *self._derived.expressions]
            offered += [self.time.name] if self.time else []
            carried = columns(name for name in dict.fromkeys(offered) if name in read)
            pairs = join(self.events, all_of(self.meets_examples(self.time), *self._limits()))
            steps.define(self.seen, select(carried, examples.step, pairs))
        for name, query in readers:
            steps.define(name, query)

    def _limits(self) -> list[exp.Expr | None]:
        starts = [start for start in self._windows.values() if start]
        if self.time is None or len(starts) < len(self._windows):
            return [self.is_old_enough()]
        earliest = starts[0] if len(starts) == 1 else call("LEAST", starts)
        return [sql("x >= since", x=self.time, since=earliest), self.is_old_enough()]

    def _reach(self) -> exp.Expr | None:
        """A constant limit on the table's own column, by which a database can skip old rows."""
        cutoff, time = self.examples.only_cutoff, self._group.time
        is_endless = self.is_read_whole or any(window.endless for window in self._windows)
        if cutoff is None or time is None or is_endless or len(self._group.clocks) > 1:
            return None
        first = min(window.after(cutoff, -1) for window in self._windows) - timedelta(days=1)
        since = self.examples.clock.start_of(first, self.rows[time])
        return sql("x >= since", x=self.rows[time].expression, since=since)


class Totals:
    """The aggregates, for each example, of the events that it sees and that meet one condition."""

    def __init__(self, name: str, stream: Stream, wanted: exp.Expr | None) -> None:
        self.name, self._stream, self._wanted = name, stream, wanted
        self._examples = examples = stream.examples
        self._per_event, self._aggregates = Selected(examples.names), Selected(examples.names)
        self._last_summed = -1
        self.tallies: dict[str, Tallies] = {}
        """Of each column whose different values are counted."""

    def per_event(self, wish: str, expression: exp.Expr) -> exp.Expr:
        """A column that is worked out over the example's other events."""
        return self._per_event.add(f"{self.name}_{wish}", expression)

    def aggregate(self, wish: str, expression: exp.Expr) -> exp.Expr:
        """A column of the examples, which is null for those that see no event."""
        if not self._aggregates:
            self._step = self._examples.steps.reserve(f"{self.name}_totals")
            self._examples.joins.append(left_join_using(self._step, self._examples.key))
        return self._aggregates.add(f"{self.name}_{wish}", expression)

    def sum(
        self, term: exp.Expr, holds: exp.Expr | None, of: Value, *, backwards: bool = False
    ) -> exp.Expr:
        """Added in the order of Spark's tasks, which decides whether 0.1 + 0.2 - 0.3 is 0.

        `of` is the number that the terms come from. The sum of no terms may be null or 0.
        """
        counts = all_of(holds, is_known(term)) or exp.true()
        template = _ORDERED_SUMS.get(self._examples.dialect)
        if template is None or (of.kind in ("whole", "boolean") and isinstance(term, exp.Column)):
            return sql("SUM(CASE WHEN holds THEN x END)", holds=counts, x=term)
        spellings = [value.expression.sql() for _, value in self._stream.numbers]
        self._last_summed = max(self._last_summed, spellings.index(of.expression.sql()))
        place = sql("-x", x=self._place) if backwards else self._place
        return sql(template, self._examples.dialect.name, x=term, place=place, holds=counts)

    @cached_property
    def _place(self) -> exp.Expr:
        return columns([self._examples.names.new(f"{self.name}_place")])[0]

    @property
    def source(self) -> str:
        """The step that has the events, with the columns that have been asked for so far."""
        is_plain = self._wanted is None and not self._per_event and self._last_summed < 0
        return self._stream.seen if is_plain else self._lined_up

    @cached_property
    def _lined_up(self) -> str:
        return self._examples.steps.reserve(f"{self.name}_lined_up")

    def steps(self) -> list[tuple[str, exp.Select]]:
        key, found = self._examples.key, []
        added = list(self._per_event)
        if self._last_summed >= 0:
            order = self._stream.order_up_to(self._last_summed)
            added.append(aliased(over(exp.RowNumber(), key, order), self._place.name))
        if self.source != self._stream.seen:
            rows = select([exp.Star(), *added], self._stream.seen, where=self._wanted)
            found.append((self.source, rows))
        if self._aggregates:
            found.append((self._step, select([*key, *self._aggregates], self.source, by=key)))
        return found + [step for each in self.tallies.values() for step in each.steps()]
