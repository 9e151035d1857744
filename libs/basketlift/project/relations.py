"""Follows a query's columns to their origins, through CTEs, subqueries, `*` and unions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from sqlglot import exp

from basketlift.project.fields import snake_case
from basketlift.project.origins import Aggregate, Origin, combined
from basketlift.project.sql import DIALECT


class Unreadable(Exception):
    """The query has a form that is not followed here."""


class Relation(Protocol):
    """Anything that can stand after FROM."""

    @property
    def names(self) -> Sequence[str] | None:
        """Its columns in order, if they are known."""

    @property
    def tables(self) -> frozenset[str]: ...

    def find(self, name: str) -> Origin | None:
        """None if it surely has no such column."""

    def conditions(self) -> list[Origin]:
        """What chooses its rows."""


Relations = Callable[[str], Relation]


def relation_of(node: exp.Expr, named: Relations, outer: Select | None = None) -> Relation:
    """`named` gives the tables and CTEs in reach, and `outer` is the query around a subquery."""
    for cte in getattr(node, "ctes", ()):
        named = _with_cte(named, cte.alias.lower(), relation_of(cte, named, outer))
    inner: Relation
    if node.args.get("pivots") or (node.args.get("joins") and not isinstance(node, exp.Select)):
        raise Unreadable
    if isinstance(node, exp.Select):
        return Select(node, named, outer)
    if isinstance(node, exp.SetOperation):
        return Union(*(relation_of(side, named, outer) for side in (node.left, node.right)))
    if isinstance(node, exp.Subquery | exp.CTE | exp.Lateral | exp.Paren):
        inner = relation_of(node.this, named, outer)
    elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
        inner = named(node.name.lower())
    else:
        raise Unreadable
    aliases = [name.lower() for name in node.alias_column_names]
    return Union(inner, aliases=aliases) if aliases else inner


def _with_cte(named: Relations, name: str, cte: Relation) -> Relations:
    return lambda wanted: cte if wanted == name else named(wanted)


class Union:
    """Relations whose columns are matched by position, under the first one's names or aliases."""

    def __init__(self, *sides: Relation, aliases: Sequence[str] = ()) -> None:
        self.sides, self.names = sides, aliases or sides[0].names
        self.tables = frozenset().union(*(side.tables for side in sides))

    def find(self, name: str) -> Origin | None:
        if self.names is not None and name not in self.names:
            return None
        found = []
        for side in self.sides:
            by_position = self.names and side.names and len(self.names) == len(side.names)
            own = side.names[self.names.index(name)] if by_position else name  # type: ignore[index, union-attr]
            found.append(side.find(own))
        if None in found and any(found):
            raise Unreadable
        return combined(filter(None, found)) if any(found) else None

    def conditions(self) -> list[Origin]:
        return [condition for side in self.sides for condition in side.conditions()]


class Select:
    def __init__(self, node: exp.Select, named: Relations, outer: Select | None) -> None:
        self.node, self.named, self.outer = node, named, outer
        self.joins = {join.this.alias_or_name.lower(): join for join in self._clauses("joins")}
        first = [node.args["from_"].this] if node.args.get("from_") else []
        self.sources: dict[str, Relation] = {}
        for source in (*first, *(join.this for join in self._clauses("joins"))):
            alias = source.alias_or_name.lower() or f"_{len(self.sources)}"
            self.sources[alias] = relation_of(source, named, outer)
        self.tables = frozenset().union(*(source.tables for source in self.sources.values()))
        self.stars = [item for item in node.expressions if item.is_star]
        self.items: dict[str, list[exp.Expr]] = defaultdict(list)
        for item in (item for item in node.expressions if not item.is_star):
            for name in _names_of(item):
                for spelling in {name.lower(), snake_case(name)}:
                    self.items[spelling].append(item)
        self.generated: Mapping[str, exp.Expr] = {
            name.lower(): view.this
            for view in self._clauses("laterals")
            for name in view.alias_column_names or ("col", "pos", "key", "value")
        }
        self._open: set[int] = set()

    @property
    def names(self) -> list[str] | None:
        names: list[str] = []
        for item in self.node.expressions:
            if not item.is_star:
                names += [name.lower() for name in _names_of(item)]
                continue
            for source in self._starred(item).values():
                if source.names is None:
                    return None
                names += [name for name in source.names if name not in _excepted(item)]
            names += self.generated
        return names

    def find(self, name: str) -> Origin | None:
        if name in self.items:
            return combined(self.value(item.unalias()) for item in self.items[name])
        found = [
            origin
            for star in self.stars
            if name not in _excepted(star)
            for origin in self._among(self._starred(star), name)
        ]
        return combined(found) if found else None

    def conditions(self) -> list[Origin]:
        clauses = [self.node.args.get(key) for key in ("where", "having", "qualify")]
        tests = [clause.this for clause in clauses if clause]
        tests += [join.args["on"] for join in self.joins.values() if join.args.get("on")]
        below = [test for source in self.sources.values() for test in source.conditions()]
        return [*map(self._condition, tests), *below]

    def value(self, node: exp.Expr) -> Origin:
        """The origin of an expression that stands in this query."""
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Query):
            return self._subquery(node)
        if id(node) in self._open:  # As in `sum(x) AS x ... HAVING x > 0`.
            return Origin()
        self._open.add(id(node))
        try:
            origin = self._formula(node)
            return self._over_rows(node, origin) if _is_aggregate(node) else origin
        finally:
            self._open.discard(id(node))

    def _formula(self, node: exp.Expr) -> Origin:
        def is_part(inner: exp.Expr) -> bool:
            if inner is node or (_is_aggregate(node) and _is_aggregate(inner)):
                return False
            return isinstance(inner, exp.Column | exp.Query) or _is_aggregate(inner)

        copy = node.copy()
        pairs = zip(node.dfs(), copy.dfs(), strict=True)
        twins = {id(original): twin for original, twin in pairs}
        parts = [inner for inner in node.dfs(prune=is_part) if is_part(inner)]
        for part in parts:
            twins[id(part)].replace(exp.Placeholder())
        origins = [self.value(part) for part in parts]
        if any(not isinstance(star.parent, exp.Count) for star in copy.find_all(exp.Star)):
            known = [name for source in self.sources.values() for name in source.names or ()]
            origins += [origin for name in known for origin in self._among(self.sources, name)]
        return combined(origins, copy.sql(DIALECT, comments=False))

    def _over_rows(self, node: exp.Expr, formula: Origin) -> Origin:
        is_window = isinstance(node, exp.Window)
        if is_window and node.alias:
            named = [w for w in self._clauses("windows") if w.name.lower() == node.alias.lower()]
            formula = combined([formula, *map(self._formula, named)], "window")
            frame = named[0] if named else node
        else:
            frame = node
        group = self.node.args.get("group")
        keys = frame.args.get("partition_by") if is_window else group and group.expressions
        if group and group.args.get("all") and not is_window:
            keys = [item for item in self.node.expressions if not item.find(exp.AggFunc)]
        function = node.find(exp.Func) or node
        origin = combined([formula, *self.conditions()], "over rows")
        aggregate = Aggregate(
            function.key,
            frozenset(self._key_name(key) for key in keys or ()),
            self.tables,
            origin.columns,
            is_window and _looks_ahead(function, frame),
        )
        aggregates = origin.aggregates | {aggregate}
        return replace(origin, terms=frozenset([origin.definition]), aggregates=aggregates)

    def _key_name(self, key: exp.Expr) -> str:
        if key.is_int and 0 < int(key.name) <= len(self.node.expressions):
            key = self.node.expressions[int(key.name) - 1]
        return snake_case(key.alias_or_name)

    def _subquery(self, node: exp.Expr) -> Origin:
        inner = relation_of(node, self.named, self)
        values = [] if isinstance(node.parent, exp.Exists) else map(inner.find, inner.names or ())
        origin = combined([*filter(None, values), *inner.conditions()], "subquery")
        return replace(origin, terms=frozenset([origin.definition]))

    def _column(self, node: exp.Column) -> Origin:
        parts = [part.name.lower() for part in node.parts]
        # The first part is a table's alias, or else a column whose fields follow.
        is_qualified = len(parts) > 1 and parts[0] in self.sources
        if is_qualified:
            found = self._among({parts[0]: self.sources[parts[0]]}, parts[1])
        elif len(parts) > 1 and self.outer and parts[0] in self.outer.sources:
            found = []
        else:
            found = self._among(
                self.sources, parts[-1] if parts[-1] in self.generated else parts[0]
            )
            is_sure = found and all(source.names is not None for source in self.sources.values())
            found += [] if is_sure else self._earlier_items(parts[0], node)
        if not found and self.outer:
            return self.outer.value(node)
        return combined(found) if found else Origin(parts[-1])

    def _earlier_items(self, name: str, user: exp.Expr) -> list[Origin]:
        """Spark lets an item use the alias of one before it."""
        while user.parent is not None and user.parent is not self.node:
            user = user.parent
        last = user.index if user.arg_key == "expressions" else len(self.node.expressions)
        items = [item for item in self.items.get(name, ()) if isinstance(item, exp.Alias)]
        return [self.value(item.this) for item in items if (item.index or 0) < (last or 0)]

    def _among(self, sources: Mapping[str, Relation], name: str) -> list[Origin]:
        if name in self.generated and id(self.generated[name]) not in self._open:
            return [self.value(self.generated[name])]
        found = []
        for alias, source in sources.items():
            if (origin := source.find(name)) is None:
                continue
            join = self.joins.get(alias)
            if join and join.text("side") and (source.names is not None or len(sources) == 1):
                # An outer join's value is missing or not as its conditions have it.
                tests = [self._condition(join.args["on"])] if join.args.get("on") else []
                chosen = combined([origin, *tests, *source.conditions()], "joined")
                origin = replace(origin, definition=chosen.definition)
            found.append(origin)
        return found

    def _condition(self, test: exp.Expr) -> Origin:
        """Keys that are only matched with each other are no part of what it rests on."""
        conjuncts = list(test.flatten()) if isinstance(test, exp.And) else [test.unnest()]
        if id(test.parent) in self._open:
            return Origin()
        self._open.add(id(test.parent))
        try:
            return combined(
                Origin("match") if _is_match(each) else self.value(each) for each in conjuncts
            )
        finally:
            self._open.discard(id(test.parent))

    def _starred(self, star: exp.Expr) -> Mapping[str, Relation]:
        alias = star.text("table").lower()
        if alias and alias not in self.sources:
            raise Unreadable
        return {alias: self.sources[alias]} if alias else self.sources

    def _clauses(self, key: str) -> list[exp.Expr]:
        return self.node.args.get(key) or []


def _names_of(item: exp.Expr) -> list[str]:
    if isinstance(item, exp.Aliases):
        return [alias.name for alias in item.aliases]
    return [item.output_name or item.sql(DIALECT)]


def _excepted(item: exp.Expr) -> set[str]:
    star = item.find(exp.Star) or item
    return {column.name.lower() for column in star.args.get("except_") or ()}


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Window | exp.Filter | exp.WithinGroup)


def _is_match(test: exp.Expr) -> bool:
    sides = (test.this, test.expression)
    return isinstance(test, exp.EQ | exp.NullSafeEQ) and all(
        isinstance(side, exp.Column) for side in sides
    )


def _looks_ahead(function: exp.Expr, window: exp.Expr) -> bool:
    """Whether a window reaches rows that come later in ascending order."""
    order, frame = window.args.get("order"), window.args.get("spec")
    if order is None:
        return False
    sides = {frame.text(side).lower() for side in ("start_side", "end_side")} if frame else set()
    if order.expressions[0].args.get("desc"):
        return not isinstance(function, exp.Lead) and sides != {"following"}
    return isinstance(function, exp.Lead) or "following" in sides
