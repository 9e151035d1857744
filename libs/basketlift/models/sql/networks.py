"""Networks: a column for each hidden unit, and linear terms of them."""

from collections.abc import Sequence

from sqlglot import exp

from basketlift.models.forms.networks import Network, RadialBasis
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import call, exponential, plus, times, total
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.linear import dot, linear, rounded
from basketlift.models.sql.prepared import Prepared, Value, value_of
from basketlift.models.sql.sheet import Stage
from basketlift.sql.refusal import NoSql

MOST_WEIGHTS = 20_000
"""Each is an expression, and with more the databases take minutes and gigabytes to plan."""


def network(form: Network, x: Sequence[Prepared], draft: Draft) -> list[exp.Expr]:
    _require_few("neural", form.weights)
    for weights, biases in zip(form.weights, form.biases, strict=True):
        sums = [dot(x, own, bias, draft) for own, bias in zip(weights.T, biases, strict=True)]
        x = [_unit(call("GREATEST", each, 0), draft) for each in sums]
    centre, spread = form.scale or (0.0, 1.0)
    return [plus(times(spread, score), centre) for score in linear(form.output, x, draft)]


def radial_basis(form: RadialBasis, x: Sequence[Prepared], draft: Draft) -> list[exp.Expr]:
    _require_few("rbf", [form.centres])
    values = [rounded(value_of(each), draft) for each in x]
    length = draft.sheet.define(Stage.MARGINS, "squares", total([times(v, v) for v in values]))
    units = []
    for centre in form.centres.astype(float):
        distance = plus(length, dot(x, -2 * centre, centre @ centre, draft))
        units.append(_unit(exponential(times(-form.gamma, distance), 0), draft))
    return linear(form.output, units, draft)


def _unit(value: exp.Expr, draft: Draft) -> Value:
    return Value(draft.sheet.define(Stage.MARGINS, "unit", value), is_exact=True)


def _require_few(family: str, weights: Sequence[Array]) -> None:
    if (count := sum(each.size for each in weights)) > MOST_WEIGHTS:
        raise NoSql(
            f"The `{family}` model, with {count:,} weights where a query holds {MOST_WEIGHTS:,},",
            "Train it with fewer `units`, or with `preparation.select`.",
        )
