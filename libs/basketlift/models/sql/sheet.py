"""Named columns that rest on each other, as in a spreadsheet, and the steps that work them out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

from sqlglot import exp

from basketlift.sql.layout import on_one_line
from basketlift.sql.names import Names, aliased, column


class Stage(IntEnum):
    """In their order. A step of the query is named after its stage."""

    FILLED = 1
    PREPARED = 2
    MARGINS = 3
    TREE_INPUTS = 4
    TREE_TOTALS = 5
    SCORES = 6


@dataclass(frozen=True)
class _Formula:
    stage: Stage
    value: exp.Expr
    join: exp.Join | None
    reads: frozenset[str]


@dataclass(frozen=True)
class Layer:
    """Columns that one step can work out."""

    stage: Stage
    carried: list[str]
    """Those of the step before that are read later."""
    columns: list[exp.Expr]
    joins: list[exp.Join]


class Sheet:
    def __init__(self, taken: Iterable[str]) -> None:
        self.names = Names(taken)
        """Columns that no formula defines are given from outside."""
        self._formulas: dict[str, _Formula] = {}
        self._known: dict[exp.Expr, str] = {}

    def define(
        self, stage: Stage, wish: str, value: exp.Expr, join: exp.Join | None = None
    ) -> exp.Expr:
        """A column with this value. The `join` brings the columns that it names with a table."""
        if isinstance(value, exp.Column) and not join:
            return value
        if value not in self._known:
            self._known[value] = self.names.new(wish)
            reads = _read_by([value, join.args["on"]] if join else [value])
            self.define_as(self._known[value], stage, value, reads, join)
        return column(self._known[value])

    def define_as(
        self,
        name: str,
        stage: Stage,
        value: exp.Expr,
        reads: Iterable[str] | None = None,
        join: exp.Join | None = None,
    ) -> None:
        """For a name that was given out before its value was known."""
        read = _read_by([value]) if reads is None else reads
        self._formulas[name] = _Formula(stage, value, join, frozenset(read))

    def needed_for(self, results: Sequence[exp.Expr]) -> set[str]:
        """All columns that the results rest on, given or defined."""
        needed: set[str] = set()
        unread = _read_by(results)
        while unread:
            needed.add(name := unread.pop())
            unread |= self._formulas[name].reads - needed if name in self._formulas else set()
        return needed

    def layers(self, given: Sequence[str], results: Sequence[exp.Expr]) -> Iterator[Layer]:
        """From the `given` columns to those that the results read, without any others."""
        needed = self.needed_for(results)
        places: dict[str, tuple[Stage, int]] = {}
        for name in filter(needed.__contains__, self._formulas):
            self._place(name, places)
        waiting, present = sorted(places, key=places.__getitem__), list(given)
        for (stage, _), run in groupby(list(waiting), places.__getitem__):
            names = list(run)
            del waiting[: len(names)]
            read_later = _read_by(results).union(*(self._formulas[n].reads for n in waiting))
            carried = [name for name in present if name in read_later]
            joins = {id(join): join for n in names if (join := self._formulas[n].join)}
            yield Layer(stage, carried, list(map(self._written, names)), list(joins.values()))
            present = carried + names

    def _place(self, name: str, places: dict[str, tuple[Stage, int]]) -> tuple[Stage, int]:
        """Its stage, and how many steps of that stage must come first."""
        if name not in places:
            formula = self._formulas[name]
            earlier = [
                self._place(n, places) for n in sorted(formula.reads & self._formulas.keys())
            ]
            places[name] = max([(formula.stage, 0), *((at, depth + 1) for at, depth in earlier)])
        return places[name]

    def _written(self, name: str) -> exp.Expr:
        """Only a tree is indented."""
        value = self._formulas[name].value
        is_tree = isinstance(value, exp.Cast) and isinstance(value.this, exp.Case)
        is_indented = is_tree and self._formulas[name].stage == Stage.MARGINS
        return aliased(value, name) if is_indented else on_one_line(aliased(value, name))


def _read_by(values: Iterable[exp.Expr]) -> set[str]:
    return {each.name for value in values for each in value.find_all(exp.Column) if not each.table}
