"""The types in which Spark compares, chooses and calculates, made explicit for other databases."""

from collections.abc import Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from sqlglot import exp

from basketlift.features.queries.clock import Clock
from basketlift.features.queries.templates import sql
from basketlift.features.queries.values import NUMBERS, TIMES, Value, as_number
from basketlift.sql import literals

_MOST_DIGITS, _FEWEST_PLACES = 38, 6


class Untranslatable(Exception):
    """Its text is the part of a user's SQL that means something else elsewhere, or may."""


def expect(value: Value, *kinds: str) -> exp.Expr:
    if value.kind not in (*kinds, "null"):
        raise Untranslatable(f"a value of type {value.kind} where {' or '.join(kinds)} belongs")
    return value.expression


def number(value: Value) -> exp.Expr:
    """As a double."""
    expression = expect(value, *NUMBERS)
    return as_number(value._replace(expression=expression))


def alike(values: Sequence[Value], clock: Clock) -> list[Value]:
    """All in the one type that holds them."""
    typed = [value for value in values if value.kind != "null"]
    kinds = {value.kind for value in typed}
    if "double" in kinds:
        return [Value(number(value), "double") for value in values]
    if kinds == set(TIMES):
        return [as_instant(value, clock) for value in values]
    if kinds == {"whole", "decimal"} or kinds == {"decimal"}:
        places = max(value.digits[1] for value in typed)
        before = max(value.digits[0] - value.digits[1] for value in typed)
        return [Value(value.expression, "decimal", (before + places, places)) for value in values]
    if len(kinds) > 1 or "other" in kinds:
        raise Untranslatable(f"a mix of the types {' and '.join(sorted(kinds))}")
    widest = max(typed or values, key=lambda value: value.digits)
    return [widest._replace(expression=value.expression) for value in values]


def comparable(values: Sequence[Value], clock: Clock) -> list[Value]:
    """As `alike`, where a constant text may stand for a number or a time."""
    like = next((value for value in values if value.kind not in ("text", "null")), None)
    if like is not None:
        values = [read_as(v, like.kind, clock) if v.expression.is_string else v for v in values]
    return alike(values, clock)


def read_as(constant: Value, kind: str, clock: Clock) -> Value:
    text = constant.expression.name
    try:
        if kind == "whole":
            return Value(literals.whole(int(text)), "whole")
        if kind in NUMBERS:
            return Value(literals.as_double(literals.double(float(text))), "double")
        if kind == "date" and "-" in text:
            return Value(literals.day(date.fromisoformat(text)), "date")
        if kind == "instant" and "-" in text:
            moment = datetime.fromisoformat(text)
            zoned = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(clock.zone))
            return Value(literals.instant(zoned), "instant")
    except ValueError:
        pass
    raise Untranslatable(f"the text {text!r} as a value of type {kind}")


def as_instant(value: Value, clock: Clock) -> Value:
    if value.expression.is_string:
        return read_as(value, "instant", clock)
    expect(value, *TIMES)
    return clock.timestamp(clock.moment(value)) if value.kind == "date" else value


def as_date(value: Value, clock: Clock) -> Value:
    if value.expression.is_string:
        return read_as(value, "date", clock)
    if value.kind not in TIMES:
        raise Untranslatable(f"a value of type {value.kind} as a date")
    return value if value.kind == "date" else clock.date_of(clock.day(value))


def calculated(sign: str, left: Value, right: Value) -> Value:
    """A sum, a difference or a product. Spark drops a decimal's places to keep it to 38 digits."""
    kinds = {left.kind, right.kind}
    if "double" in kinds:
        return Value(sql(f"a {sign} b", a=number(left), b=number(right)), "double")
    exact = sql(f"a {sign} b", a=expect(left, *NUMBERS), b=expect(right, *NUMBERS))
    if "decimal" not in kinds:
        return Value(exact, "whole", max(left.digits, right.digits, (10, 0)))
    (p1, s1), (p2, s2) = left.digits, right.digits
    places = s1 + s2 if sign == "*" else max(s1, s2)
    digits = p1 + p2 + 1 if sign == "*" else max(p1 - s1, p2 - s2) + places + 1
    kept = min(max(_MOST_DIGITS - (digits - places), _FEWEST_PLACES), places)
    rounded = exact if kept == places else sql("ROUND(x, places)", x=exact, places=kept)
    return Value(rounded, "decimal", (min(digits, _MOST_DIGITS), kept))


def quotient(left: Value, right: Value) -> Value:
    """Null for a division by zero."""
    kinds = {left.kind, right.kind}
    if "decimal" in kinds and "double" not in kinds:
        raise Untranslatable("a division of decimals (cast one of them to DOUBLE)")
    return Value(sql("a / NULLIF(b, 0)", a=number(left), b=number(right)), "double")
