"""One tree whose splits may go many ways."""

from collections.abc import Sequence

from sqlglot import exp

from basketlift.models.forms.multiway import Branch, MultiwayTree
from basketlift.models.sql.arithmetic import case, is_among, number
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.prepared import Prepared, value_of
from basketlift.models.sql.sheet import Stage
from basketlift.sql.literals import as_double, whole


def multiway(form: MultiwayTree, x: Sequence[Prepared], draft: Draft) -> list[exp.Expr]:
    outputs = range(len(form.root.value)) if form.many else [-1]
    trees = [as_double(_below(form.root, x, output)) for output in outputs]
    return [draft.sheet.define(Stage.MARGINS, "leaf", tree) for tree in trees]


def _below(branch: Branch, x: Sequence[Prepared], output: int) -> exp.Expr:
    """A level that a split never saw gets the value of the node above it."""
    if branch.split is None:
        return number(branch.value[output])
    code = value_of(x[branch.split.column]).value
    ways = [
        (is_among(code, list(map(whole, group))), _below(child, x, output))
        for group, child in zip(branch.split.groups, branch.children, strict=True)
    ]
    return case(ways, branch.value[output])
