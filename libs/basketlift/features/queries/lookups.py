"""The row of a keyed table that belongs to an example, as `mart/lookups.py` finds it."""

from collections.abc import Sequence

from sqlglot import exp

from basketlift.features.links import Hop
from basketlift.features.queries.examples import Examples
from basketlift.features.queries.selects import Selected, join, select
from basketlift.features.queries.templates import all_of, over, sql
from basketlift.features.queries.values import TIMES, Value, same_id


def looked_up(way: Sequence[Hop], name: str, examples: Examples) -> Value:
    """A column of the last table on the way. Groups that go the same way share its joins."""
    return _row(tuple(way), examples).value(name)


def _row(way: tuple[Hop, ...], examples: Examples) -> "Row":
    if way not in examples.rows:
        value = _row(way[:-1], examples).value if way[:-1] else examples.own
        examples.rows[way] = Row(way[-1], [value(name) for name in way[-1].on], examples)
    return examples.rows[way]


class Row:
    def __init__(self, hop: Hop, on: Sequence[Value], examples: Examples) -> None:
        self._examples, self._table = examples, examples.table(hop.table)
        self._columns = Selected(examples.names)
        self._step = examples.steps.reserve(f"{hop.table}_looked_up")
        matches = [
            self._matches(own, self.value(key)) for own, key in zip(on, hop.key, strict=True)
        ]
        is_valid = self._is_valid(hop.time, hop.key) if hop.time else None
        examples.joins.append(join(self._step, all_of(*matches, is_valid), left=True))

    def value(self, name: str) -> Value:
        return self._columns.keep(f"{self._table.name}_{name}", self._table[name])

    def write(self) -> None:
        rows = select(self._columns, self._table.name, where=self._table.visible)
        self._examples.steps.define(self._step, rows)

    def _matches(self, own: Value, key: Value) -> exp.Expr:
        clock = self._examples.clock
        if {own.kind, key.kind} == set(TIMES):
            return sql("a = b", a=clock.moment(own), b=clock.moment(key))
        return same_id(own, key, clock.dialect)

    def _is_valid(self, time: str, key: Sequence[str]) -> exp.Expr:
        """Whether it is the latest version that had begun before the cutoff."""
        examples, table = self._examples, self._table
        moment, keys = examples.clock.moment(table[time]), [table[name].expression for name in key]
        following = over(sql("LEAD(x)", x=moment), keys, [table[time].expression], nulls_first=True)
        until = self._columns.add(f"{table.name}_valid_until", following)
        if not examples.plan.dated:
            return sql("x IS NULL", x=until)
        return sql(
            "since < cutoff AND (until IS NULL OR until >= cutoff)",
            since=self._columns.add(f"{table.name}_valid_from", moment),
            until=until,
            cutoff=examples.end(by_day=table[time].kind == "date" and examples.plan.meanings > 1),
        )
