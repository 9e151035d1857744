"""Ensembles of binary trees: a few splits as conditions, and many as a table."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from basketlift.models.forms.descent import LEAF
from basketlift.models.forms.trees import Ensemble, Nodes
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import number, over, plus, total
from basketlift.models.sql.arrays import SPELLINGS
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.links import finite, linked
from basketlift.models.sql.prepared import Prepared
from basketlift.models.sql.sheet import Stage
from basketlift.models.sql.splits import as_case
from basketlift.sql.literals import as_double
from basketlift.sql.refusal import NoSql

MOST_CONDITIONS = 250
"""Spark compiles no more into one method, and DuckDB gives each its own buffers."""
_LEAST_BYTES_OF_A_SPLIT = 30


def ensemble(form: Ensemble, x: Sequence[Prepared], draft: Draft) -> list[exp.Expr]:
    if form.median_weights is not None:
        raise NoSql(
            "The weighted median of `adaboost` for a number", "Choose `boosting`, and train again."
        )
    nodes, dialect = form.nodes, draft.dialect
    conditions = np.count_nonzero(nodes.columns != LEAF) * nodes.values.shape[1]
    if dialect.most_bytes and conditions * _LEAST_BYTES_OF_A_SPLIT > dialect.most_bytes:
        raise dialect.too_long(f"with trees of {conditions:,} splits")
    is_table = dialect.name in SPELLINGS and conditions > MOST_CONDITIONS
    totals = draft.trees.add(nodes, x) if is_table else _as_conditions(nodes, x, draft)
    given = np.zeros(len(totals)) if form.intercepts is None else form.intercepts
    margins = [plus(over(t, form.divisor), at) for t, at in zip(totals, finite(given), strict=True)]
    return linked(margins, form.link, draft.sheet)


def _as_conditions(nodes: Nodes, x: Sequence[Prepared], draft: Draft) -> list[exp.Expr]:
    by_output = defaultdict(list)
    for root, slot in zip(nodes.roots.tolist(), nodes.slots.tolist(), strict=True):
        for place in range(nodes.values.shape[1]):

            def leaf(values: Array, place: int = place) -> exp.Expr:
                return number(values[place])

            by_output[slot + place].append(as_case(nodes, root, x, leaf))
    totals = [as_double(total(by_output[output])) for output in range(max(by_output) + 1)]
    return [draft.sheet.define(Stage.MARGINS, "leaves", each) for each in totals]
