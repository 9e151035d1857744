"""What users' Spark SQL says, read with sqlglot and without a session.

Spark accepts more than sqlglot does. Where parsing fails, the answers come from the bare words,
and err on the side of reading too much.
"""

import logging
import re
from collections.abc import Collection
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError, TokenError
from sqlglot.tokens import Token, TokenType

from basketlift.errors import ProjectError, suggest

DIALECT = "spark"
_OPENS_A_QUERY = {"select", "with", "from", "values", "table", "("}
_WRITES = re.compile(r"\b(insert (into|overwrite)|merge (into|with)|delete from|update .* set)\b")

# sqlglot warns of each statement that it cannot parse, which here is no fault.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def bare(sql: str) -> str:
    return sql.strip().rstrip(";")


@cache
def parsed(sql: str) -> exp.Expr | None:
    """The syntax tree, which is shared and must not be changed, or None if there is none."""
    try:
        tree = sqlglot.parse_one(bare(sql), dialect=DIALECT)
    except (SqlglotError, RecursionError):
        return None
    return None if tree.find(exp.Command) else tree


def tokens(sql: str) -> list[Token]:
    try:
        return sqlglot.tokenize(sql, dialect=DIALECT)
    except TokenError:
        found = re.finditer(r"\w+|\S", sql)
        return [Token(TokenType.VAR, m[0], start=m.start(), end=m.end() - 1) for m in found]


def words(sql: str) -> list[str]:
    """Names, keywords and signs in lower case. Comments are gone, and text keeps its quotes."""
    return [
        repr(token.text) if token.token_type == TokenType.STRING else token.text.lower()
        for token in tokens(sql)
    ]


def tables_named(sql: str, name: str, known: Collection[str]) -> list[str]:
    """Those of the `known` tables that table `name` is derived from. Only a query is accepted."""
    tree, spelled = parsed(sql), words(sql)
    if not isinstance(tree, exp.Query):
        if not spelled or spelled[0] not in _OPENS_A_QUERY or _WRITES.search(" ".join(spelled)):
            raise ProjectError(
                f"tables.{name}.sql is not a query.", "Write one SELECT over other tables."
            )
        return sorted(set(spelled) & set(known) - {name})
    named = {
        table.name.lower()
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier) and not table.db
    }
    local = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for unknown in sorted(named - local - set(known)):
        raise ProjectError(
            f"tables.{name}.sql: there is no table '{unknown}'.", suggest(unknown, known)
        )
    return sorted((named & set(known)) - (local & {name}))


def columns_read(expression: str) -> list[str]:
    """The names in an expression or a condition that may be columns."""
    if (tree := parsed(expression)) is None:
        spelled = words(expression)
        followed = zip(spelled, [*spelled[1:], ""], strict=False)
        names = [word for word, after in followed if word.isidentifier() and after != "("]
    else:
        names = [column.parts[0].name.lower() for column in tree.find_all(exp.Column)]
    return list(dict.fromkeys(names))


def reads_other_rows(expression: str) -> bool:
    """Whether an expression holds a window or a subquery."""
    spelled, tree = set(words(expression)), parsed(expression)
    if tree is None:
        return bool(spelled & {"over", "select", "from", "table"})
    return tree.find(exp.Window, exp.Select, exp.Table) is not None or "table" in spelled
