"""The named steps of one query: its common table expressions."""

from collections.abc import Iterable

from sqlglot import exp

from basketlift.sql.dialects import POSTGRES, Dialect
from basketlift.sql.names import Names, identifier


class Steps:
    def __init__(self, dialect: Dialect, tables: Iterable[str] = ()) -> None:
        """No step takes the name of one of the `tables`, which it would hide."""
        self.dialect = dialect
        self.added: list[exp.CTE] = []
        self._names = Names(tables)

    def add(self, wish: str, query: exp.Query, *, once: bool = False) -> str:
        """The name by which later steps read it.

        PostgreSQL copies a step's expressions into each place that uses them, unless it is to be
        worked out `once`.
        """
        return self.define(self.reserve(wish), query, once=once)

    def reserve(self, wish: str) -> str:
        """The name of a step that others are to read before it can be defined."""
        return self._names.new(wish)

    def define(self, name: str, query: exp.Query, *, once: bool = False) -> str:
        is_kept = once and self.dialect == POSTGRES
        alias = exp.TableAlias(this=identifier(name))
        self.added.append(exp.CTE(this=query, alias=alias, materialized=is_kept or None))
        return name

    def before(self, last: exp.Select) -> exp.Select:
        """The whole query. It takes the steps over, rather than copy them."""
        if self.added:
            last.set("with_", exp.With(expressions=list(self.added)))
        return last
