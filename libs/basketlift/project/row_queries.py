"""A derived table's SQL, where it makes each row from one row of another table.

Such a query can be run on other rows. Only single words are replaced for that, since SQL written
out by sqlglot may mean something else.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from basketlift.project.fields import snake_case
from basketlift.project.sql import bare, parsed, tokens

_CLAUSES = {"expressions", "from_", "joins", "where", "order", "with_", "hint"}
_BEFORE_OTHER_JOINS = {"left", "right", "full", "outer", "cross", "semi", "anti", "natural"}


@dataclass(frozen=True)
class RowQuery:
    sql: str
    tree: exp.Select

    @classmethod
    def of(cls, sql: str) -> Self | None:
        """None unless it is one SELECT from a table, without groups, windows or limits."""
        tree = parsed(sql)
        if not isinstance(tree, exp.Select) or not tree.args.get("from_"):
            return None
        source, local = tree.args["from_"].this, {cte.alias.lower() for cte in tree.ctes}
        is_table = isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)
        has_more = any(value for key, value in tree.args.items() if key not in _CLAUSES)
        over_rows = tree.find_all(exp.AggFunc, exp.Window, exp.Explode)
        if not is_table or source.db or source.name.lower() in local or has_more:
            return None
        return None if any(n.parent_select is tree for n in over_rows) else cls(bare(sql), tree)

    @property
    def table(self) -> str:
        return str(self.tree.args["from_"].this.name).lower()

    def reads(self, columns: Iterable[str], own: Collection[str]) -> set[str | None]:
        """Those of the table's `own` columns that these rest on, and None for a joined table's."""
        found: set[str | None] = set()
        for column in columns:
            if item := self._items.get(column):
                found |= self._read_by(item, own)
            else:
                found.add(column if column in own else None)
        return found

    def matches_on(self, own: Collection[str]) -> set[str]:
        """Those of the table's columns that its joins read."""
        joins = self.tree.args.get("joins") or []
        using = {name.name.lower() for join in joins for name in join.args.get("using") or ()}
        read = using.union(*(self._read_by(join, own) for join in joins))
        return {column for column in own if column in read}

    def filters_on(self, own: Collection[str]) -> set[str | None]:
        where = self.tree.args.get("where")
        return self._read_by(where, own) if where else set()

    def redefines(self, column: str) -> bool:
        item = self._items.get(column)
        return item is not None and not isinstance(item.unalias(), exp.Column)

    def over(self, view: str, carried: str, verdict: str | None, *, needs_joins: bool) -> str:
        """The query over a view in place of its table. The view's column `carried` comes along.

        WHERE drops no row; if asked, it becomes the column `verdict`. Nor does an inner join, such
        as one that brings the outcome, unless the columns that it brings are needed.
        """
        outer, sql = list(_outermost(tokens(self.sql))), self.sql
        kinds = [token.token_type for token in outer]
        start = next(
            at
            for at, kind in enumerate(kinds)
            if kind == TokenType.FROM and kinds[at - 1] != TokenType.DISTINCT
        )
        ends = {token.token_type: token for token in outer[start:]}
        if order := ends.get(TokenType.ORDER_BY):
            sql = sql[: order.start]
        added = [] if self._takes_all else [f"`{self._alias}`.{carried}"]
        if where := ends.get(TokenType.WHERE):
            added += [f"({sql[where.end + 1 :]}\n) AS {verdict}"] if verdict else []
            sql = sql[: where.start]
        for at in reversed(range(start, len(outer))):
            before = outer[at - 1].text.lower()
            if (
                kinds[at] == TokenType.JOIN
                and before not in _BEFORE_OTHER_JOINS
                and not needs_joins
            ):
                first = outer[at - (before == "inner")]
                sql = f"{sql[: first.start]}LEFT {sql[outer[at].start :]}"
        named = view if self.tree.args["from_"].this.alias else f"{view} AS `{self._alias}`"
        items = ", ".join([sql[: outer[start].start], *added])
        return f"{items} FROM {named}{sql[outer[start + 1].end + 1 :]}"

    @property
    def _alias(self) -> str:
        return str(self.tree.args["from_"].this.alias_or_name).lower()

    @cached_property
    def _items(self) -> dict[str, exp.Expr]:
        listed = [item for item in self.tree.expressions if not item.is_star]
        return {snake_case(item.output_name or item.sql("spark")): item for item in listed}

    @property
    def _takes_all(self) -> bool:
        stars = [item for item in self.tree.expressions if item.is_star]
        return any(star.text("table").lower() in ("", self._alias) for star in stars)

    def _read_by(self, node: exp.Expr, own: Collection[str]) -> set[str | None]:
        found: set[str | None] = set()
        for column in node.find_all(exp.Column):
            name, table = column.name.lower(), column.table.lower()
            earlier = None if table else self._items.get(name)
            if name in own and table in ("", self._alias):
                found.add(name)
            elif (
                earlier
                and node.arg_key == "expressions"
                and (earlier.index or 0) < (node.index or 0)
            ):
                found |= self._read_by(earlier, own)
            else:
                found.add(None)
        return found


def _outermost(found: Iterable[Token]) -> Iterator[Token]:
    """Those within no brackets."""
    depth = 0
    for token in found:
        depth += token.token_type == TokenType.L_PAREN
        if not depth:
            yield token
        depth -= token.token_type == TokenType.R_PAREN
