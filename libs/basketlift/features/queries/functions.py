"""Spark's functions that can be given the same meaning in every dialect."""

from collections.abc import Callable

from sqlglot import exp

from basketlift.features.queries import coercion
from basketlift.features.queries.clock import DAY, Clock, whole_spans
from basketlift.features.queries.coercion import Untranslatable, alike, as_date, expect, number
from basketlift.features.queries.templates import call, extreme, is_known, joined, only_if, sql
from basketlift.features.queries.values import NUMBERS, Kind, Value, as_label, log10

Function = Callable[..., Value]
"""It takes the clock, and a value for each argument."""
_INT = (10, 0)
_HOUR = DAY // 24


def _plain(template: str, kind: Kind, *takes: str) -> Function:
    """Of the arguments `a`, `b` and `c`, which have the types that it `takes`."""

    def function(clock: Clock, *values: Value) -> Value:
        if len(values) != len(takes):
            raise Untranslatable(f"a call with {len(values)} arguments in place of {len(takes)}")
        arguments = (_argument(v, taken, clock) for v, taken in zip(values, takes, strict=True))
        return Value(sql(template, **dict(zip("abc", arguments, strict=False))), kind, _INT)

    return function


def _argument(value: Value, taken: str, clock: Clock) -> exp.Expr:
    if taken == "date":
        return as_date(value, clock).expression
    if taken == "day":
        return clock.day(as_date(value, clock))
    if taken == "wall":
        return clock.on_the_wall(clock.moment(coercion.as_instant(value, clock)))
    return number(value) if taken == "double" else expect(value, taken)


def _one_of(write: Callable[[list[exp.Expr]], exp.Expr], *kinds: str) -> Function:
    """Its result is one of its arguments."""

    def function(clock: Clock, *values: Value) -> Value:
        same = alike(values, clock)
        arguments = [expect(each, *kinds) if kinds else each.expression for each in same]
        return same[0]._replace(expression=write(arguments))

    return function


def _if(clock: Clock, condition: Value, *values: Value) -> Value:
    yes, no = alike(values, clock)
    holds = expect(condition, "boolean")
    choice = sql("CASE WHEN c THEN a ELSE b END", c=holds, a=yes.expression, b=no.expression)
    return yes._replace(expression=choice)


def _nullif(clock: Clock, value: Value, other: Value) -> Value:
    a, b = (each.expression for each in coercion.comparable([value, other], clock))
    unless = sql("CASE WHEN a = b THEN NULL ELSE x END", a=a, b=b, x=value.expression)
    return value._replace(expression=unless)


def _round(clock: Clock, value: Value, places: Value | None = None) -> Value:
    """Spark rounds the digits that a double is written with, and halves away from 0."""
    if places is not None and not (
        isinstance(places.expression, exp.Literal) and places.kind == "whole"
    ):
        raise Untranslatable("round to anything but a constant number of places")
    kept = int(places.expression.name) if places else 0
    if value.kind == "whole":
        return value
    if value.kind == "decimal":
        (digits, before), kept = value.digits, min(kept, value.digits[1])
        rounded = sql("ROUND(x, places)", x=value.expression, places=kept)
        return Value(rounded, "decimal", (digits - before + 1 + kept, kept))
    written = "CAST(CAST(x AS TEXT) AS DECIMAL(38, 20))"
    template = f"CASE WHEN ABS(x) < 1e17 THEN CAST(ROUND({written}, places) AS DOUBLE) ELSE x END"
    return Value(sql(template, x=number(value), places=kept), "double")


def _whole(function: str) -> Function:
    def rounded(clock: Clock, value: Value) -> Value:
        if value.kind == "whole":
            return value
        whole = sql(f"CAST({function}(x) AS BIGINT)", x=expect(value, *NUMBERS))
        if value.kind == "decimal":
            return Value(whole, "decimal", (value.digits[0] - value.digits[1] + 1, 0))
        return Value(whole, "whole")

    return rounded


def _log10(clock: Clock, value: Value) -> Value:
    is_positive = sql("x > 0", x=number(value))
    return Value(only_if(is_positive, log10(number(value), clock.dialect)), "double")


def text_of(clock: Clock, value: Value) -> exp.Expr:
    expect(value, "text", "whole", "boolean", "date")
    return as_label(value, clock.dialect)


def _concat(clock: Clock, first: Value, *others: Value) -> Value:
    return Value(joined([text_of(clock, each) for each in (first, *others)]), "text")


def _substring(clock: Clock, text: Value, *span: Value) -> Value:
    numbers = [each.expression for each in span]
    is_constant = all(isinstance(each, exp.Literal) and each.is_int for each in numbers)
    if not is_constant or len(span) not in (1, 2) or numbers[0].name == "0":
        raise Untranslatable("substring with anything but constants from 1 up")
    return Value(call("SUBSTRING", [expect(text, "text"), *numbers]), "text")


def _days_later(sign: str) -> Function:
    def later(clock: Clock, start: Value, days: Value) -> Value:
        day = clock.day(as_date(start, clock))
        return clock.date_of(sql(f"a {sign} b", a=day, b=expect(days, "whole")))

    return later


def _add_months(clock: Clock, start: Value, months: Value) -> Value:
    return clock.date_of(
        clock.months_later(clock.day(as_date(start, clock)), expect(months, "whole"))
    )


def _hour(clock: Clock, time: Value) -> Value:
    hours = whole_spans(_argument(time, "wall", clock), _HOUR)
    return Value(sql("(x % 24 + 24) % 24", x=hours), "whole", _INT)


def _date_part(part: str) -> Function:
    return _plain(f"CAST(EXTRACT({part} FROM a) AS INT)", "whole", "date")


_LN = _plain("CASE WHEN a > 0 THEN LN(a) END", "double", "double")
_NAN, _INFINITY = "CAST('NaN' AS DOUBLE)", "CAST('Infinity' AS DOUBLE)"
"""What Spark gives where other databases raise an error."""
_POWER = _plain(
    f"CASE WHEN a < 0 AND b <> FLOOR(b) THEN {_NAN} WHEN a = 0 AND b < 0 THEN {_INFINITY} "
    "ELSE POWER(a, b) END",
    "double",
    "double",
    "double",
)
_COALESCE = _one_of(lambda values: call("COALESCE", values))
_LOWER, _UPPER = (_plain(f"{case}(a)", "text", "text") for case in ("LOWER", "UPPER"))
FUNCTIONS: dict[str, Function] = {
    "if": _if,
    "coalesce": _COALESCE,
    "nvl": _COALESCE,
    "ifnull": _COALESCE,
    "nullif": _nullif,
    "isnull": lambda clock, value: Value(sql("x IS NULL", x=value.expression), "boolean"),
    "isnotnull": lambda clock, value: Value(is_known(value.expression), "boolean"),
    "greatest": _one_of(lambda values: extreme("GREATEST", values), *NUMBERS, "date", "instant"),
    "least": _one_of(lambda values: extreme("LEAST", values), *NUMBERS, "date", "instant"),
    "abs": _one_of(lambda values: call("ABS", values), *NUMBERS),
    "sign": _plain("CAST(SIGN(a) AS DOUBLE)", "double", "double"),
    "round": _round,
    "floor": _whole("FLOOR"),
    "ceil": _whole("CEIL"),
    "ceiling": _whole("CEIL"),
    "try_divide": lambda clock, a, b: coercion.quotient(a, b),
    "ln": _LN,
    "log": _LN,
    "log10": _log10,
    "log1p": _plain(
        "CASE WHEN 1 + a = 1 THEN a WHEN a > -1 THEN LN(1 + a) * a / (1 + a - 1) END",
        "double",
        "double",
    ),
    "sqrt": _plain(f"CASE WHEN a < 0 THEN {_NAN} ELSE SQRT(a) END", "double", "double"),
    "exp": _plain(
        f"CASE WHEN a < -745 THEN 0 WHEN a > 709.78 THEN {_INFINITY} ELSE EXP(a) END",
        "double",
        "double",
    ),
    "pow": _POWER,
    "power": _POWER,
    "lower": _LOWER,
    "upper": _UPPER,
    "length": _plain("LENGTH(a)", "whole", "text"),
    "trim": _plain("TRIM(BOTH ' ' FROM a)", "text", "text"),
    "concat": _concat,
    "substring": _substring,
    "substr": _substring,
    "startswith": _plain("SUBSTRING(a, 1, LENGTH(b)) = b", "boolean", "text", "text"),
    "endswith": _plain("RIGHT(a, LENGTH(b)) = b", "boolean", "text", "text"),
    "contains": _plain("POSITION(b IN a) > 0", "boolean", "text", "text"),
    "to_date": lambda clock, value: as_date(value, clock),
    "date": lambda clock, value: as_date(value, clock),
    "year": _date_part("YEAR"),
    "quarter": _date_part("QUARTER"),
    "month": _date_part("MONTH"),
    "day": _date_part("DAY"),
    "dayofmonth": _date_part("DAY"),
    # The first day of 1970 was a Thursday.
    "dayofweek": _plain("(a % 7 + 11) % 7 + 1", "whole", "day"),
    "weekday": _plain("(a % 7 + 10) % 7", "whole", "day"),
    "hour": _hour,
    "datediff": _plain("a - b", "whole", "day", "day"),
    "date_add": _days_later("+"),
    "date_sub": _days_later("-"),
    "add_months": _add_months,
}
