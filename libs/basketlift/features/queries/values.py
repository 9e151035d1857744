"""Expressions with their types, and the conversions that `engine/columns.py` makes in Spark."""

import math
import sys
from typing import Literal, NamedTuple

import pyarrow as pa
from sqlglot import exp

from basketlift.features.queries.templates import sql
from basketlift.sql.dialects import BIGQUERY, POSTGRES, SNOWFLAKE, Dialect
from basketlift.sql.literals import as_double
from basketlift.sql.refusal import NoSql

Kind = Literal["text", "whole", "decimal", "double", "boolean", "date", "instant", "null", "other"]
NUMBERS = ("whole", "decimal", "double")
TIMES = ("date", "instant")
_KINDS: dict[Kind, tuple[str, ...]] = {
    "text": ("string", "large_string"),
    "whole": ("int",),
    "decimal": ("decimal",),
    "double": ("double", "float"),
    "boolean": ("bool",),
    "date": ("date",),
}
_DIGITS_OF_BITS = {8: 3, 16: 5, 32: 10, 64: 20}
_LEAST_SINGLE = 2.0**-150
_IS_WHOLE = "ABS(x) < 9e18 AND x = FLOOR(x)"
_WHOLE_TEXT = "CAST(CAST(x AS BIGINT) AS TEXT)"


class Value(NamedTuple):
    expression: exp.Expr
    kind: Kind
    digits: tuple[int, int] = (20, 0)
    """Of an exact number, its precision and scale as Spark has them."""
    origin: str = "An expression"
    """What a refusal calls it."""


def typed(expression: exp.Expr, stored: pa.DataType, origin: str) -> Value:
    """A column of the mart."""
    kinds = (kind for kind, names in _KINDS.items() if str(stored).startswith(names))
    kind: Kind = "instant" if getattr(stored, "tz", None) else next(kinds, "other")
    value = Value(expression, kind, origin=f"{origin} ({stored})")
    if kind == "decimal":
        return value._replace(digits=(stored.precision, stored.scale))
    if kind == "whole":
        return value._replace(digits=(_DIGITS_OF_BITS[stored.bit_width], 0))
    return value._replace(expression=as_double(expression)) if stored == pa.float32() else value


def wrong_type(value: Value, use: str) -> NoSql:
    return NoSql(f"{value.origin}, used as {use},", "Give it another type under `columns`.")


def as_number(value: Value) -> exp.Expr:
    if value.kind == "double":
        return value.expression.copy()
    if value.kind == "boolean":
        return sql("CAST(CAST(x AS INT) AS DOUBLE)", x=value.expression)
    if value.kind not in (*NUMBERS, "null"):
        raise wrong_type(value, "a number")
    return as_double(value.expression.copy())


def or_zero(value: Value) -> Value:
    """A number or a truth, in which null counts as 0."""
    zero = exp.false() if value.kind == "boolean" else 0
    return value._replace(expression=sql("COALESCE(x, zero)", x=value.expression, zero=zero))


def without_nan(value: Value) -> exp.Expr:
    """As a number. NaN is a missing value, which would else spoil a total."""
    number = as_number(value)
    if value.kind != "double":
        return number
    return sql("CASE WHEN ABS(x) <= most THEN x END", x=number, most=math.inf)


def finite(value: Value) -> exp.Expr:
    """As a number that models read, to which infinity is missing too."""
    number = as_number(value)
    if value.kind != "double":
        return number
    return sql("CASE WHEN ABS(x) <= most THEN x END", x=number, most=sys.float_info.max)


def single(number: exp.Expr) -> exp.Expr:
    """Rounded to 32 bits. PostgreSQL refuses to round a number to 0."""
    rounded = "CASE WHEN ABS(x) > least THEN CAST(CAST(x AS FLOAT) AS DOUBLE) ELSE 0 END"
    return sql(rounded, x=number, least=_LEAST_SINGLE)


def log10(number: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Exact for powers of ten, unlike a logarithm to any base."""
    return sql("LOG(10, x)" if dialect == SNOWFLAKE else "log10(x)", x=number)


def as_label(value: Value, dialect: Dialect) -> exp.Expr:
    if value.kind == "text":
        return value.expression.copy()
    if value.kind == "double":
        return _label_of_double(value.expression, dialect)
    if value.kind == "date" and dialect == POSTGRES:  # A cast obeys the session's DateStyle.
        return sql("TO_CHAR(x, 'YYYY-MM-DD')", dialect.name, x=value.expression)
    if value.kind in ("instant", "other") or (value.kind == "decimal" and dialect == BIGQUERY):
        raise wrong_type(value, "a category")
    return sql("CAST(x AS TEXT)", x=value.expression)


def _label_of_double(number: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Java writes 0.00012 as 1.2E-4."""
    mantissa = "SPLIT_PART(LOWER(CAST(ABS(x) AS TEXT)), 'e', 1)"
    digits = sql(f"TRIM(BOTH '0' FROM REPLACE({mantissa}, '.', ''))", x=number)
    return sql(
        f"""CASE
        WHEN {_IS_WHOLE} THEN {_WHOLE_TEXT}
        WHEN ABS(x) >= 1e-3 AND ABS(x) < 1e7 THEN CAST(x AS TEXT)
        WHEN ABS(x) <= endless THEN CASE WHEN x < 0 THEN '-' ELSE '' END || CASE
            WHEN ABS(x) = endless THEN 'Infinity'
            ELSE SUBSTRING(digits, 1, 1) || '.' || COALESCE(NULLIF(SUBSTRING(digits, 2), ''), '0')
                || 'E' || CAST(CAST(FLOOR(exponent) AS INT) AS TEXT) END
        END""",
        x=number,
        digits=digits,
        exponent=log10(sql("ABS(x)", x=number), dialect),
        endless=math.inf,
    )


def as_id(value: Value, dialect: Dialect) -> exp.Expr:
    """Text that is the same for equal ids of any type."""
    if value.kind not in ("decimal", "double"):
        return as_label(value, dialect)
    exact = "x" if value.kind == "decimal" else "CAST(CAST(x AS TEXT) AS DECIMAL(38, 12))"
    trimmed = f"TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM CAST({exact} AS TEXT)))"
    if value.kind == "decimal" and value.digits[1] == 0:
        return sql("CAST(x AS TEXT)", x=value.expression)
    spelled = f"CASE WHEN {_IS_WHOLE} THEN {_WHOLE_TEXT} WHEN ABS(x) < 1e26 THEN {trimmed} END"
    return sql(spelled, x=value.expression)


def same_id(one: Value, other: Value, dialect: Dialect) -> exp.Expr:
    """An equality with one table on each side, so that a join can hash it."""
    if one.kind == other.kind:
        return sql("a = b", a=one.expression, b=other.expression)
    return sql("a = b", a=as_id(one, dialect), b=as_id(other, dialect))


def by_code_point(text: exp.Expr, dialect: Dialect) -> exp.Expr:
    """For putting in order. Only PostgreSQL follows a language by default."""
    if dialect != POSTGRES:
        return text
    return exp.Collate(this=exp.Paren(this=text), expression=exp.to_identifier("C", quoted=True))


def with_real_division(query: exp.Expr, dialect: Dialect) -> None:
    """Snowflake divides exact numbers to six places. sqlglot itself sees to PostgreSQL."""
    for division in list(query.find_all(exp.Div)) if dialect == SNOWFLAKE else ():
        division.set("this", as_double(division.this))
