"""From margins to scores."""

from sqlglot import exp

from basketlift.models.forms.links import Link
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import (
    call,
    exponential,
    minus,
    over,
    plus,
    times,
    total,
    within,
)
from basketlift.models.sql.sheet import Sheet, Stage


def finite(intercepts: Array) -> Array:
    """That of a class which training never saw is minus infinity."""
    return intercepts.astype(float).clip(-1e30, 1e30)


def linked(margins: list[exp.Expr], link: Link, sheet: Sheet) -> list[exp.Expr]:
    if link == "softmax":
        return softmax(margins, sheet)
    if link == "logit":
        return [over(1, plus(1, exponential(times(-1, margin)))) for margin in margins]
    if link == "log":
        return [exponential(margin, 50) for margin in margins]
    return [within(margin, 0, 1) for margin in margins] if link == "share" else margins


def softmax(margins: list[exp.Expr], sheet: Sheet) -> list[exp.Expr]:
    margins = [sheet.define(Stage.SCORES, "margin", margin) for margin in margins]
    highest = sheet.define(Stage.SCORES, "highest margin", call("GREATEST", *margins))
    return shares([exponential(minus(margin, highest)) for margin in margins], sheet)


def shares(weights: list[exp.Expr], sheet: Sheet) -> list[exp.Expr]:
    weights = [sheet.define(Stage.SCORES, "odds", weight) for weight in weights]
    whole = sheet.define(Stage.SCORES, "all odds", total(weights))
    return [over(weight, whole) for weight in weights]
