"""Many trees as a table with a row for each, down which every example is taken.

As conditions, a forest would be a hundred thousand expressions, which no database plans in
tolerable time. As a table it is a few texts, and one short expression for each level of depth.

A tree's row has, for each split: its place in the example's array of inputs, its threshold, and
where to go if the value is at or below that (`_lows`) or above it (`_highs`). Splits count from 1.
A leaf is the negative of its place in `_leaves`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from basketlift.models.forms.descent import LEAF
from basketlift.models.forms.trees import Nodes
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import call
from basketlift.models.sql.arrays import SPELLINGS, Spelling, verbatim
from basketlift.models.sql.prepared import Prepared, Value, value_of
from basketlift.models.sql.sheet import Layer, Sheet, Stage
from basketlift.models.sql.splits import splits_under, thresholds_of
from basketlift.models.sql.tables import listed, select
from basketlift.models.sql.totals import Total, Totals
from basketlift.sql.dialects import POSTGRES, SPARK, Dialect
from basketlift.sql.layout import on_one_line
from basketlift.sql.literals import as_double, text, whole
from basketlift.sql.names import aliased, column, table
from basketlift.sql.steps import Steps

_X = "_x"
_ARRAYS = {"_inputs": int, "_thresholds": float, "_lows": int, "_highs": int, "_leaves": float}
_FAR = 1e300
"""Stands for a missing value, on the side of every threshold that the split sends it to."""
_Slot = exp.Expr | Total


class _Tree(NamedTuple):
    ensemble: int
    depth: int
    slots: list[_Slot]
    thresholds: Array
    children: Array
    leaves: Array


class TreeTable:
    def __init__(self, sheet: Sheet, dialect: Dialect) -> None:
        self._sheet, self._dialect = sheet, dialect
        self._trees: list[_Tree] = []
        self._ensembles = 0
        self._places: dict[_Slot, int] = {}

    @property
    def _spelling(self) -> Spelling:
        return SPELLINGS[self._dialect.name]

    def add(self, nodes: Nodes, x: Sequence[Prepared]) -> list[exp.Expr]:
        """For each output, the total of an example's leaves."""
        slots = {
            (at, goes_right): _slot(x[at], goes_right)
            for at in np.unique(nodes.columns[nodes.columns != LEAF]).tolist()
            for goes_right in (False, True)
        }
        totals = []
        for first_output in np.unique(nodes.slots):
            self._ensembles += 1
            for root in nodes.roots[nodes.slots == first_output].tolist():
                self._trees.append(_tree(self._ensembles, nodes, root, x, slots))
            totals += [self._total(place) for place in range(nodes.values.shape[1])]
        return totals

    def _total(self, place: int) -> exp.Expr:
        name = self._sheet.names.new("leaves")
        leaf = self._spelling.at("_leaves", f"{place} - _node" if place else "-_node")
        own = verbatim(f"SUM(CASE WHEN _ensemble = {self._ensembles} THEN {leaf} END)")
        self._sheet.define_as(name, Stage.TREE_TOTALS, own, reads=[_X])
        return column(name)

    def close(self) -> None:
        """Once all trees are added, defines the array of what they read."""
        read = dict.fromkeys(slot for tree in self._trees for slot in tree.slots)
        plain = [slot for slot in read if not isinstance(slot, Total)]
        sparse: dict[Totals, list[Total]] = defaultdict(list)
        for slot in sorted((s for s in read if isinstance(s, Total)), key=lambda s: s.number):
            sparse[slot.totals].append(slot)
        in_order: list[_Slot] = [*plain, *(slot for own in sparse.values() for slot in own)]
        self._places = {slot: place for place, slot in enumerate(in_order, 1)}
        parts: list[exp.Expr] = [exp.Array(expressions=plain)] if plain else []
        parts += [each.in_an_array([slot.number for slot in own]) for each, own in sparse.items()]
        if parts:
            joined = reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts)
            self._sheet.define_as(_X, Stage.TREE_INPUTS, joined)

    def totals(self, examples: str, key: Sequence[str], layer: Layer, steps: Steps) -> exp.Select:
        """One row per example: its key, the layer's carried columns, and its totals."""
        kept = [*key, *layer.carried]
        trees = steps.add("trees", self._table(), once=True)
        source, joins = trees, [self._every_example(examples, trees)]
        passed = [*kept, "_ensemble", _X, *_ARRAYS]
        for depth, node in enumerate(self._descent(), 1):
            level = select(passed, [aliased(verbatim(node), "_node")], source, joins)
            if self._dialect == POSTGRES:  # Else it would copy each level into the next, 5 times.
                level.set("offset", exp.Offset(expression=whole(0)))
            source, joins = steps.add(f"depth {depth}", on_one_line(level)), []
        return select(kept, layer.columns, source, grouped=len(kept))

    def _table(self) -> exp.Select:
        patterns = {int: self._spelling.integers, float: self._spelling.doubles}
        arrays = [aliased(verbatim(patterns[k].format(name)), name) for name, k in _ARRAYS.items()]
        plain = ["_tree", "_ensemble", "_depth"]
        texts = listed("_model", [*plain, *_ARRAYS], self._rows(), self._dialect)
        return select(plain, arrays, texts)

    def _rows(self) -> Iterator[list[exp.Expr]]:
        for number, tree in enumerate(self._trees, 1):
            places = np.array([self._places[slot] for slot in tree.slots] or [1])
            arrays = places, tree.thresholds, *tree.children.T, tree.leaves
            numbers = map(whole, (number, tree.ensemble, tree.depth))
            yield [*numbers, *map(_as_text, arrays)]

    def _every_example(self, examples: str, trees: str) -> exp.Join:
        if self._dialect != POSTGRES:
            return exp.Join(this=table(examples), kind="CROSS")
        # This makes it take a tree at a time. It might else read all trees anew for each example.
        lateral = f"LATERAL (SELECT * FROM {examples} WHERE {trees}._tree > 0 OFFSET 0) AS _example"
        return exp.Join(this=verbatim(lateral), kind="CROSS")

    def _descent(self) -> list[str]:
        """For each step, the node that an example has then reached."""
        if self._dialect == SPARK:
            return [f"AGGREGATE(SEQUENCE(1, _depth), 1, (_at, _level) -> {self._next('_at')})"]
        deepest = max(tree.depth for tree in self._trees)
        return [self._next("1"), *[self._next("_node")] * (deepest - 1)]

    def _next(self, node: str) -> str:
        at = self._spelling.at
        is_low = f"{at(_X, at('_inputs', node))} <= {at('_thresholds', node)}"
        has_arrived = "" if node == "1" else f"WHEN {node} < 0 THEN {node} "
        return (
            f"CASE {has_arrived}WHEN {is_low} THEN {at('_lows', node)} "
            f"ELSE {at('_highs', node)} END"
        )


def _slot(prepared: Prepared, missing_goes_right: bool) -> _Slot:
    if isinstance(prepared, Total) and prepared.scale == "plain":
        return prepared
    read: Value = value_of(prepared)
    if read.may_be_missing:
        return call("COALESCE", read.value, _FAR if missing_goes_right else -_FAR)
    return as_double(read.value) if read.is_whole and not read.condition else read.value


def _tree(
    ensemble: int,
    nodes: Nodes,
    root: int,
    x: Sequence[Prepared],
    slots: dict[tuple[int, bool], _Slot],
) -> _Tree:
    levels = splits_under(nodes, root)
    if not levels:  # A lone leaf gets a split that leads to it either way.
        return _Tree(ensemble, 1, [], np.zeros(1), np.full((1, 2), -1), nodes.values[root])
    splits = np.concatenate(levels)
    # Level by level, the children that split again are in the very order of `splits`.
    children = nodes.children[splits].ravel()
    is_leaf = nodes.columns[children] == LEAF
    leaves, places = np.unique(nodes.values[children[is_leaf]], axis=0, return_inverse=True)
    numbers = 1 + np.cumsum(~is_leaf)
    numbers[is_leaf] = -1 - places.ravel() * leaves.shape[1]
    sides = zip(nodes.columns[splits].tolist(), nodes.missing_right[splits].tolist(), strict=True)
    read, thresholds = [slots[each] for each in sides], thresholds_of(nodes, x, splits)
    return _Tree(ensemble, len(levels), read, thresholds, numbers.reshape(-1, 2), leaves.ravel())


def _as_text(numbers: Array) -> exp.Expr:
    return text(",".join(repr(each).removesuffix(".0") for each in numbers.tolist()))
