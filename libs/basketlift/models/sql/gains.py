"""Each treatment's gain over the control, as a weighted sum of other forms' predictions."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from basketlift.models.forms.gains import Gains
from basketlift.models.forms.plain import Plain
from basketlift.models.sql.arithmetic import times, total
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.prepared import Prepared, Value
from basketlift.models.sql.sheet import Stage
from basketlift.sql.literals import as_double, double

Outputs = Callable[[Plain, Sequence[Prepared], Draft], list[exp.Expr]]


def gains(form: Gains, x: Sequence[Prepared], draft: Draft, outputs: Outputs) -> list[exp.Expr]:
    terms: list[list[exp.Expr]] = [[as_double(double(each))] for each in form.intercepts]
    for part, by_flags in zip(form.parts, form.weights, strict=True):
        for flags, weights in zip(form.flags, by_flags, strict=True):
            arm = [Value(as_double(double(each)), is_exact=True) for each in flags]
            (predicted,) = outputs(part, [*x, *arm], draft)
            outcome = draft.sheet.define(Stage.SCORES, "outcome", predicted)
            for own, weight in zip(terms, weights, strict=True):
                own += [times(weight, outcome)] if weight else []
    return list(map(total, terms))
