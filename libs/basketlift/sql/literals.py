"""Values as SQL. Each expression serves every dialect."""

import math
from datetime import UTC, date, datetime

from sqlglot import exp


def text(value: str) -> exp.Literal:
    """`Dialect.write` escapes it."""
    return exp.Literal.string(value)


def whole(value: int) -> exp.Literal:
    return exp.Literal(this=str(int(value)), is_string=False)


def double(value: float) -> exp.Expr:
    """With every digit, and with an exponent, without which DuckDB and Spark read a decimal.

    PostgreSQL and Snowflake read an exact number even so, which becomes this double when it meets
    another. Use `as_double` where it may meet none. NaN is null.
    """
    if math.isnan(value):
        return as_double(exp.Null())
    if math.isinf(value):
        return as_double(text("Infinity" if value > 0 else "-Infinity"))
    digits = repr(float(value) + 0.0).removesuffix(".0")
    return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)


def as_double(value: exp.Expr) -> exp.Cast:
    return exp.Cast(this=value, to=exp.DataType.build("double"))


def instant(moment: datetime) -> exp.Cast:
    """The same instant in a session of any time zone. `moment` must have a zone."""
    assert moment.tzinfo is not None
    spelled = moment.astimezone(UTC).isoformat(sep=" ")
    return exp.Cast(this=text(spelled), to=exp.DataType.build("timestamptz"))


def day(value: date) -> exp.Cast:
    return exp.Cast(this=text(value.isoformat()), to=exp.DataType.build("date"))
