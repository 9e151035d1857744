"""Columns made from a numeric input."""

from basketlift.models.preparation.numbers import Numbers, Ranges
from basketlift.models.sql.arithmetic import (
    case,
    in_single_precision,
    is_among,
    is_null,
    minus,
    number,
    over,
    signed_log,
    within,
)
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.imputation import filled
from basketlift.models.sql.prepared import Prepared, Value, flag, flags
from basketlift.models.sql.sheet import Stage
from basketlift.sql.literals import whole


def numbers(step: Numbers, draft: Draft) -> list[Prepared]:
    name, (low, high) = step.column, step.bounds
    value = filled(name, step.imputer, draft)
    if step.imputer:
        capped = within(value, low, high)
    else:
        capped = case([(value < number(low), low), (value > number(high), high)], value)
    value = draft.sheet.define(
        Stage.FILLED, f"{name} {'filled' if step.imputer else 'capped'}", capped
    )
    shaped = signed_log(over(value, step.unit)) if step.logged else value
    scaled = over(minus(shaped, step.centre), step.spread)
    is_rounded = scaled is not value and draft.dialect.has_singles
    scaled = in_single_precision(scaled, draft.dialect) if is_rounded else scaled
    prepared = draft.sheet.define(Stage.PREPARED, f"{name} scaled", scaled)
    was_missing = [flag(is_null(draft.input(name)))] * step.flagged
    return [Value(prepared, is_exact=is_rounded, may_be_missing=not step.imputer), *was_missing]


def ranges(step: Ranges, draft: Draft) -> list[Prepared]:
    name, last = step.column, len(step.edges)
    value = draft.sheet.define(Stage.FILLED, f"{name} filled", filled(name, step.imputer, draft))
    below = [(value < number(edge), whole(at)) for at, edge in enumerate(step.edges)]
    found = case([(is_null(value), whole(last + 1)), *below], whole(last))
    code = draft.sheet.define(Stage.PREPARED, f"{name} range", found)
    if step.coding == "codes":
        return [Value(code, is_whole=True)]
    return flags([is_among(code, [whole(at)]) for at in range(last + 2)], step.coding)
