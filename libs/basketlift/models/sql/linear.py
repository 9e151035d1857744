"""Linear terms under a link."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from basketlift.models.forms.linear import Linear, Regression
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import Operand, case, in_single_precision, times, total
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.links import finite, linked
from basketlift.models.sql.prepared import Prepared, Value, flag, value_of
from basketlift.models.sql.sheet import Stage
from basketlift.models.sql.totals import Total, Totals
from basketlift.sql.literals import as_double, double


def linear(form: Linear | Regression, x: Sequence[Prepared], draft: Draft) -> list[exp.Expr]:
    if isinstance(form, Linear) and form.binarised:
        x = list(map(_binarised, x))
    margins = [
        draft.sheet.define(Stage.MARGINS, "linear terms", dot(x, slopes, intercept, draft))
        for slopes, intercept in zip(form.slopes.T, finite(form.intercepts), strict=True)
    ]
    return linked(margins, form.link, draft.sheet)


def dot(x: Sequence[Prepared], slopes: Array, intercept: float, draft: Draft) -> exp.Expr:
    terms: list[Operand] = [as_double(double(intercept))]
    weights: dict[tuple[Totals, str], dict[int, float]] = defaultdict(dict)
    for at in np.flatnonzero(slopes).tolist():
        prepared, slope = x[at], float(slopes[at])
        if isinstance(prepared, Total):
            weights[prepared.totals, prepared.scale][prepared.number] = slope
        elif prepared.condition:
            terms.append(case([(prepared.condition, slope)], 0))
        else:
            terms.append(times(slope, rounded(prepared, draft)))
    return total(terms + [totals.weighted(own, scale) for (totals, scale), own in weights.items()])


def rounded(prepared: Value, draft: Draft) -> exp.Expr:
    """Large slopes that cancel each other would magnify the difference."""
    if prepared.is_whole or prepared.is_exact:
        return prepared.value
    return in_single_precision(prepared.value, draft.dialect)


def _binarised(prepared: Prepared) -> Prepared:
    is_flag = prepared.scale == "flags" if isinstance(prepared, Total) else prepared.condition
    return prepared if is_flag else flag(value_of(prepared).value > 0)
