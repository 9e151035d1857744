"""What stands in for a missing value."""

from sqlglot import exp

from basketlift.models.preparation.imputation import Constant, Imputer, Predicted
from basketlift.models.sql.arithmetic import call, number, total
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.prepared import Value
from basketlift.models.sql.splits import as_case
from basketlift.sql.literals import text
from basketlift.sql.refusal import NoSql


def filled(name: str, imputer: Imputer | None, draft: Draft) -> exp.Expr:
    """The input, with a stand-in if there is one."""
    match imputer:
        case None | Constant(value=None):
            return draft.input(name)
        case Constant(value=str(level)):
            return call("COALESCE", draft.input(name), text(level))
        case Constant(value=float() | int() as value):
            return call("COALESCE", draft.input(name), value)
        case Predicted():
            return call("COALESCE", draft.input(name), _predicted(imputer, draft))
    raise NoSql(
        f"`impute: {imputer.method}`, which fills {name},",
        "Choose another `preparation.impute`, and train again.",
    )


def _predicted(imputer: Predicted, draft: Draft) -> exp.Expr:
    trees, nodes, levels = imputer.trees, imputer.trees.nodes, imputer.levels
    x = [
        Value(draft.input(name), is_exact=levels is None, may_be_missing=True)
        for name in imputer.numbers
    ]
    if levels is not None:
        (root,) = nodes.roots
        return as_case(nodes, root, x, lambda shares: text(levels[shares.argmax()]))
    leaves = [as_case(nodes, root, x, lambda values: number(values[0])) for root in nodes.roots]
    return total([*leaves, 0.0 if trees.intercepts is None else trees.intercepts[0]])
