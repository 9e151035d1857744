"""Arithmetic on doubles that all dialects spell alike, and that raises no error in any."""

from collections.abc import Iterable, Sequence
from functools import reduce

from sqlglot import exp

from basketlift.sql.dialects import POSTGRES, Dialect
from basketlift.sql.layout import a_term_a_line
from basketlift.sql.literals import as_double, double

Operand = exp.Expr | float
_LARGEST_EXPONENT = 300.0
"""PostgreSQL raises an error where a result is too small or too large for a double."""
_TERMS_IN_A_ROW = 25
"""Planners recurse into a sum, and a long one overflows their stacks."""


def number(value: Operand) -> exp.Expr:
    return value if isinstance(value, exp.Expr) else double(float(value))


def call(function: str, *arguments: Operand) -> exp.Expr:
    """By this very name. sqlglot would rewrite some functions for the sake of nulls."""
    return exp.Anonymous(this=function, expressions=list(map(number, arguments)))


def plus(left: Operand, right: Operand) -> exp.Expr:
    if _equals(right, 0):
        return number(left)
    return exp.Add(this=number(left), expression=_bracketed(right, exp.Add, exp.Sub))


def minus(left: Operand, right: Operand) -> exp.Expr:
    if _equals(right, 0):
        return number(left)
    return exp.Sub(this=number(left), expression=_bracketed(right, exp.Add, exp.Sub))


def times(left: Operand, right: Operand) -> exp.Expr:
    if _equals(left, 1):
        return number(right)
    return exp.Mul(
        this=_bracketed(left, exp.Add, exp.Sub), expression=_bracketed(right, exp.Binary)
    )


def over(left: Operand, right: Operand) -> exp.Expr:
    if _equals(right, 1):
        return number(left)
    above, below = _bracketed(left, exp.Add, exp.Sub), _bracketed(right, exp.Binary)
    return exp.Div(this=above, expression=below, typed=True)


def total(terms: Sequence[Operand]) -> exp.Expr:
    if len(terms) > _TERMS_IN_A_ROW:
        starts = range(0, len(terms), _TERMS_IN_A_ROW)
        return total([total(terms[start : start + _TERMS_IN_A_ROW]) for start in starts])
    first, *others = [term for term in terms if not _equals(term, 0)] or [0.0]
    found = reduce(plus, others, _bracketed(first, exp.Add))
    return a_term_a_line(found) if isinstance(found, exp.Add) and len(others) > 2 else found


def mean(terms: Sequence[exp.Expr]) -> exp.Expr:
    return terms[0] if len(terms) == 1 else over(total(terms), len(terms))


def within(value: Operand, low: float, high: float) -> exp.Expr:
    """Of a value that is never null."""
    return call("LEAST", call("GREATEST", value, low), high)


def exponential(value: Operand, highest: float = _LARGEST_EXPONENT) -> exp.Expr:
    return call("EXP", within(value, -_LARGEST_EXPONENT, highest))


def signed_log(value: exp.Expr) -> exp.Expr:
    return times(call("SIGN", value), call("LN", plus(1, call("ABS", value))))


def case(branches: Iterable[tuple[exp.Expr, Operand]], default: Operand | None = None) -> exp.Expr:
    """The value of the first branch whose condition holds."""
    ifs = [exp.If(this=condition, true=number(value)) for condition, value in branches]
    if not ifs and default is not None:
        return number(default)
    return exp.Case(ifs=ifs, default=None if default is None else number(default))


def is_null(value: exp.Expr) -> exp.Expr:
    return exp.Is(this=value, expression=exp.Null())


def is_among(value: exp.Expr, choices: Sequence[exp.Expr]) -> exp.Expr:
    if len(choices) == 1:
        return exp.EQ(this=value, expression=choices[0])
    return exp.In(this=value, expressions=list(choices)) if choices else exp.false()


def in_single_precision(value: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Rounded as a prepared matrix is."""
    if not dialect.has_singles:
        return value
    if dialect == POSTGRES:  # This turns into 0 what it would refuse as too small.
        value = minus(plus(value, 1e-25), 1e-25)
    return as_double(exp.Cast(this=value, to=exp.DataType.build("float")))


def _bracketed(value: Operand, *kinds: type) -> exp.Expr:
    return exp.Paren(this=value) if isinstance(value, kinds) else number(value)


def _equals(value: Operand, constant: float) -> bool:
    return not isinstance(value, exp.Expr) and bool(value == constant)
