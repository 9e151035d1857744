"""The columns of a prepared matrix, as the forms read them."""

from dataclasses import dataclass

from sqlglot import exp

from basketlift.models.preparation.coding import Coding
from basketlift.models.sql.arithmetic import case
from basketlift.models.sql.totals import Total
from basketlift.sql.literals import as_double, whole


@dataclass(frozen=True)
class Value:
    value: exp.Expr
    is_whole: bool = False
    is_exact: bool = False
    """Else the matrix would have it rounded to single precision."""
    may_be_missing: bool = False
    condition: exp.Expr | None = None
    """Of a flag, which is 1 where this holds. It is no column, as there may be thousands."""


Prepared = Value | Total


def flag(condition: exp.Expr) -> Value:
    return Value(as_double(case([(condition, whole(1))], whole(0))), True, condition=condition)


def flags(conditions: list[exp.Expr], coding: Coding) -> list[Prepared]:
    """From the condition of each level or range."""
    return [flag(each) for each in conditions[coding == "flags_but_first" :]]


def value_of(prepared: Prepared) -> Value:
    return prepared if isinstance(prepared, Value) else Value(prepared.as_column())
