"""What users' Spark SQL says, read with sqlglot and without a session.

Spark accepts more than sqlglot does. Where parsing fails, the answers come from the bare words,
and err on the side of reading too much.
"""

import logging
import re
from collections.abc import Collection, Iterator
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError, TokenError
from sqlglot.tokens import Token, TokenType

from basketlift.errors import ProjectError, suggest

DIALECT = "spark"
_OPENS_A_QUERY = {"select", "with", "from", "values", "table", "("}
_WRITES = re.compile(r"\b(insert (into|overwrite)|merge (into|with)|delete from|update .* set)\b")
_NOW, _TODAY = "CAST({0} AS TIMESTAMP)", "CAST({0} AS DATE)"
_CLOCK_FUNCTIONS = {
    "current_date": _TODAY,
    "curdate": _TODAY,
    "current_timestamp": _NOW,
    "now": _NOW,
    "localtimestamp": "CAST({0} AS TIMESTAMP_NTZ)",
    "unix_timestamp": "unix_timestamp({0})",
    "current_time": "to_time(date_format({0}, 'HH:mm:ss'))",
}
_CLOCK_KEYWORDS = {"current_date", "current_timestamp", "current_time"}
_CLOCK_TEXTS = {
    "'now'": _NOW,
    "'today'": _TODAY,
    "'yesterday'": "date_sub({0}, 1)",
    "'tomorrow'": "date_add({0}, 1)",
}
_TIME_TYPES = {"date", "timestamp", "timestamp_ltz", "timestamp_ntz"}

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


def reads_the_clock(expression: str) -> bool:
    return any(_clock_readings(expression))


def with_clock_at(expression: str, moment: str) -> str:
    """The expression, with a column's moment for `current_date()` and its kin.

    Only those words are replaced, since SQL written out by sqlglot may mean something else.
    """
    for start, stop, replacement in reversed(list(_clock_readings(expression))):
        expression = expression[:start] + replacement.format(moment) + expression[stop:]
    return expression


def _clock_readings(expression: str) -> Iterator[tuple[int, int, str]]:
    """Where each starts and stops, and what stands for it."""
    found, spelled = tokens(expression), ["", "", *words(expression.lower()), "", ""]
    for at, token in enumerate(found):
        caller, before, word, *after = spelled[at : at + 5]
        if word in _CLOCK_FUNCTIONS and after == ["(", ")"]:
            yield token.start, found[at + 2].end + 1, _CLOCK_FUNCTIONS[word]
        elif word in _CLOCK_KEYWORDS and before != "." and after[0] != "(":
            yield token.start, token.end + 1, _CLOCK_FUNCTIONS[word]
        elif word in _CLOCK_TEXTS and before in _TIME_TYPES:
            yield found[at - 1].start, token.end + 1, f"CAST({_CLOCK_TEXTS[word]} AS {before})"
        elif word in _CLOCK_TEXTS:
            is_cast = after[0] in ("as", "::") and after[1] in _TIME_TYPES
            if is_cast or (before == "(" and caller.removeprefix("to_") in _TIME_TYPES):
                yield token.start, token.end + 1, _CLOCK_TEXTS[word]


def reads_other_rows(expression: str) -> bool:
    """Whether an expression holds a window or a subquery."""
    spelled, tree = set(words(expression)), parsed(expression)
    if tree is None:
        return bool(spelled & {"over", "select", "from", "table"})
    return tree.find(exp.Window, exp.Select, exp.Table) is not None or "table" in spelled
