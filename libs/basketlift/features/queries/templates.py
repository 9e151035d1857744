"""Expressions written as SQL with gaps, which are filled with expressions, never with text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import sqlglot
from sqlglot import exp

from basketlift.sql import literals
from basketlift.sql.names import column, identifier

Part = exp.Expr | int | float | str
"""A Python value stands for its literal."""
_AS_WRITTEN = "as_written_"
_OPERATIONS = (exp.Binary, exp.Unary, exp.Predicate, exp.AtTimeZone, exp.Interval)


def sql(template: str, dialect: str | None = None, /, **parts: Part) -> exp.Expr:
    """Every column of the template is a gap, for the part of that name.

    sqlglot respells functions for each dialect, but not those that are named in lower case.
    """
    holder = exp.Paren(this=_parsed(template, dialect).copy())
    for gap in list(holder.find_all(exp.Column)):
        part = _expression(parts[gap.name])
        gap.replace(exp.Paren(this=part) if _needs_brackets(part, gap.parent) else part)
    filled: exp.Expr = holder.this.pop()
    return filled


def all_of(*conditions: exp.Expr | None) -> exp.Expr | None:
    """Here and below, None is the condition that always holds."""
    given = [each for each in conditions if each is not None]
    return exp.and_(*given, wrap=any(isinstance(c, exp.Or) for c in given)) if given else None


def only_if(condition: exp.Expr | None, value: Part) -> exp.Expr:
    """Otherwise null."""
    if condition is None:
        return _expression(value)
    return sql("CASE WHEN holds THEN x END", holds=condition, x=value)


def is_known(value: exp.Expr) -> exp.Expr:
    test = sql("x IS NULL", x=value)
    test.set("expression", exp.Not(this=exp.Null()))  # sqlglot would write NOT x IS NULL.
    return test


def among(value: exp.Expr, choices: Iterable[Part]) -> exp.Expr:
    test = sql("x IN (0)", x=value)
    test.set("expressions", list(map(_expression, choices)))
    return test


def chosen(value: exp.Expr, results: Iterable[tuple[Part, Part]]) -> exp.Case:
    """The result that goes with the value, or null."""
    branches = [exp.If(this=_expression(a), true=_expression(b)) for a, b in results]
    return exp.Case(this=value.copy(), ifs=branches)


def call(function: str, arguments: Iterable[Part]) -> exp.Expr:
    parts = {f"x{at}": each for at, each in enumerate(arguments)}
    return sql(f"{function}({', '.join(parts)})", **parts)


def joined(texts: Sequence[Part], between: str = "") -> exp.Expr:
    """Null if any is."""
    parts = {f"x{at}": each for at, each in enumerate(texts)}
    return sql((" || glue || " if between else " || ").join(parts), glue=between, **parts)


def extreme(function: str, values: Sequence[exp.Expr]) -> exp.Expr:
    """GREATEST or LEAST of those that are not null, on which the dialects disagree."""
    if len(values) == 1:
        return values[0]
    turns = ([*values[at:], *values[:at]] for at in range(len(values)))
    return call(function, (call("COALESCE", turn) for turn in turns))


def over(
    function: exp.Expr,
    within: Sequence[exp.Expr],
    order: Sequence[exp.Expr] = (),
    nulls_first: bool = False,
) -> exp.Expr:
    keys = [exp.Ordered(this=each.copy(), nulls_first=nulls_first) for each in order]
    ordered = exp.Order(expressions=keys)
    return exp.Window(
        this=function,
        partition_by=[each.copy() for each in within],
        order=ordered if order else None,
    )


def listed(name: str, columns: Sequence[str], rows: Iterable[Sequence[Part]]) -> exp.Values:
    """A table of constants."""
    alias = exp.TableAlias(this=identifier(name), columns=list(map(identifier, columns)))
    tuples = [exp.Tuple(expressions=list(map(_expression, row))) for row in rows]
    return exp.Values(expressions=tuples, alias=alias)


def columns(names: Iterable[str]) -> list[exp.Expr]:
    return [column(name) for name in names]


@cache
def _parsed(template: str, dialect: str | None) -> exp.Expr:
    marked = re.sub(r"\b[a-z][a-z0-9_]*\(", rf"{_AS_WRITTEN}\g<0>", template)
    tree = sqlglot.parse_one(marked, dialect=dialect)
    for function in tree.find_all(exp.Anonymous):
        function.set("this", function.name.removeprefix(_AS_WRITTEN))
    return tree


def _expression(part: Part) -> exp.Expr:
    if isinstance(part, exp.Expr):
        return part.copy()
    if isinstance(part, str):
        return literals.text(part)
    return literals.double(part) if isinstance(part, float) else literals.whole(part)


def _needs_brackets(part: exp.Expr, parent: exp.Expr | None) -> bool:
    if isinstance(part, exp.Paren) or isinstance(parent, exp.Paren):
        return False
    if isinstance(parent, exp.Connector):
        return isinstance(part, exp.Connector) and type(part) is not type(parent)
    is_sum_or_product = isinstance(part, exp.Add | exp.Sub | exp.Mul | exp.Div)
    if is_sum_or_product and isinstance(parent, exp.Predicate):
        return False
    return isinstance(part, _OPERATIONS) and isinstance(parent, _OPERATIONS)
