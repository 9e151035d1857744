"""A sparse input's totals, from a row for each filled cell to a row for each example.

A regression joins its weights to the cells, and many trees get one array. Only a total that is read
by itself becomes a column.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from basketlift.models.preparation.reduction import DROPPED
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import call, case, is_among, over, signed_log, times
from basketlift.models.sql.arrays import SPELLINGS, verbatim
from basketlift.models.sql.tables import doubles, joined_by, listed, select
from basketlift.sql.dialects import Dialect
from basketlift.sql.inputs import CELL, VALUE
from basketlift.sql.layout import on_one_line, remarked
from basketlift.sql.literals import as_double, whole
from basketlift.sql.names import Names, aliased, column
from basketlift.sql.steps import Steps

_LOG_OF_2 = float(np.log(2, dtype=np.float32))
_GAP = "GREATEST(_slot - 1 - LAG(_slot, 1, 0) OVER ({window}), 0)"


class _Weighted(NamedTuple):
    scale: str
    weights: Mapping[int, float]
    """By the number of the total."""


class Gathered(NamedTuple):
    step: str
    """It has a row for each example with a filled cell."""
    columns: list[exp.Alias]
    """What is taken from it by a left join."""


class Totals:
    def __init__(self, name: str, homes: Array, names: Names) -> None:
        self.name, self._homes, self._names = name, homes, names
        self.titles: dict[int, str] = {}
        self._alone: dict[tuple[int, str], str] = {}
        self._weighted: dict[str, _Weighted] = {}
        self._arrays: dict[str, Sequence[int]] = {}

    def alone(self, number: int, scale: str) -> exp.Expr:
        if (number, scale) not in self._alone:
            self._alone[number, scale] = self._names.new(self.titles.get(number, self.name))
        return column(self._alone[number, scale])

    def weighted(self, weights: Mapping[int, float], scale: str) -> exp.Expr:
        asked = _Weighted(scale, weights)
        name = next((name for name, each in self._weighted.items() if each == asked), None)
        name = name or self._names.new(f"{self.name} terms")
        self._weighted[name] = asked
        return column(name)

    def in_an_array(self, numbers: Sequence[int]) -> exp.Expr:
        """These plain totals, in this order. There is one such array at most."""
        name = self._names.new(f"{self.name} array")
        self._arrays = {name: numbers}
        return column(name)

    def keep_only(self, needed: set[str]) -> None:
        self._alone = {total: name for total, name in self._alone.items() if name in needed}
        self._weighted = {name: each for name, each in self._weighted.items() if name in needed}

    def cells_read(self) -> set[int]:
        return {cell for number in self._read() for cell in self._cells[number]}

    def gathered(self, cells: str, key: Sequence[str], steps: Steps) -> Gathered:
        """`cells` is the step that the features' query gives."""
        source, joins = self._pooled(cells, key, steps), self._joins(steps.dialect)
        aggregates = list(self._aggregates())
        columns = [
            on_one_line(aliased(call("COALESCE", column(each.alias), 0), each.alias))
            for each in aggregates
        ]
        for name, numbers in self._arrays.items():
            spelling = SPELLINGS[steps.dialect.name]
            if spelling.reads_gaps:
                source, joins = self._with_gaps(source, joins, key, steps), []
            parts = {f"_{name}_{at}": sql for at, sql in enumerate(spelling.gathered)}
            aggregates += [aliased(verbatim(sql), part) for part, sql in parts.items()]
            whole_array = spelling.spread.format(*parts, count=len(numbers))
            columns.append(aliased(verbatim(whole_array), name))
        by_example = select(key, aggregates, source, joins, grouped=len(key))
        return Gathered(steps.add(f"{self.name} totals", by_example, once=True), columns)

    @cached_property
    def _cells(self) -> dict[int, list[int]]:
        """Those of each total, which the query knows by the first of them."""
        found: dict[int, list[int]] = {}
        for cell in np.flatnonzero(self._homes != DROPPED).tolist():
            found.setdefault(int(self._homes[cell]), []).append(cell)
        return found

    def _read(self) -> list[int]:
        alone = (number for number, _ in self._alone)
        weighted = (each.weights for each in self._weighted.values())
        return sorted(set(alone).union(*weighted, *self._arrays.values()))

    def _pooled(self, cells: str, key: Sequence[str], steps: Steps) -> str:
        pools = [self._cells[number] for number in self._read() if self._cells[number][1:]]
        if not pools:
            return cells
        moves = [(is_among(column(CELL), list(map(whole, p[1:]))), whole(p[0])) for p in pools]
        first = on_one_line(aliased(case(moves, column(CELL)), CELL))
        added = [first, aliased(call("SUM", column(VALUE)), VALUE)]
        return steps.add(f"{self.name} pooled", select(key, added, cells, grouped=len(key) + 1))

    def _joins(self, dialect: Dialect) -> list[exp.Join]:
        """To a table with each total's weights, and its slot in the array or else 0."""
        slots = [{n: at for at, n in enumerate(each, 1)} for each in self._arrays.values()]
        if not slots and not self._weighted:
            return []
        rows: list[list[exp.Expr]] = []
        for number in self._read():
            places = [self._cells[number][0], *(each.get(number, 0) for each in slots)]
            weights = (each.weights.get(number, 0.0) for each in self._weighted.values())
            row = [*map(whole, places), *doubles(weights, is_first_row=not rows)]
            if self._weighted and number in self.titles:
                remarked(row[0], self.titles[number])
            rows.append(row)
        names = [CELL, *["_slot"] * len(slots), *self._weight_columns()]
        return [joined_by([CELL], listed("_model", names, rows, dialect))]

    def _weight_columns(self) -> list[str]:
        return [f"_weight_{at}" for at in range(1, len(self._weighted) + 1)]

    def _aggregates(self) -> Iterator[exp.Alias]:
        for (number, scale), name in self._alone.items():
            is_own = is_among(column(CELL), [whole(self._cells[number][0])])
            yield on_one_line(aliased(call("MAX", case([(is_own, _scaled(scale))])), name))
        for weight, (name, each) in zip(
            self._weight_columns(), self._weighted.items(), strict=True
        ):
            yield on_one_line(
                aliased(call("SUM", times(column(weight), _scaled(each.scale))), name)
            )

    def _with_gaps(
        self, source: str, joins: list[exp.Join], key: Sequence[str], steps: Steps
    ) -> str:
        whose = ", ".join(steps.dialect.write(column(name)) for name in key)
        gap = verbatim(_GAP.format(window=f"PARTITION BY {whose} ORDER BY _slot"))
        kept = [*key, CELL, VALUE, "_slot", *self._weight_columns()]
        return steps.add(f"{self.name} slots", select(kept, [aliased(gap, "_gap")], source, joins))


@dataclass(frozen=True)
class Total:
    """A column of the prepared matrix."""

    totals: Totals
    number: int
    scale: str

    def as_column(self) -> exp.Expr:
        return self.totals.alone(self.number, self.scale)


def _scaled(scale: str) -> exp.Expr:
    value = column(VALUE)
    if scale == "flags":
        return as_double(case([(exp.NEQ(this=value, expression=whole(0)), whole(1))], whole(0)))
    return over(signed_log(value), _LOG_OF_2) if scale == "log2" else value
