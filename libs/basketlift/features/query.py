"""The open examples and their inputs, as SQL over the mart's tables.

It gives what `stages/score.py` builds in Spark, and needs no session itself.
"""

from collections.abc import Mapping
from datetime import date

import pyarrow as pa

from basketlift.features.plan import FeaturePlan
from basketlift.features.queries.examples import Examples
from basketlift.features.queries.selects import named, select
from basketlift.features.queries.values import (
    Value,
    as_label,
    as_number,
    finite,
    with_real_division,
)
from basketlift.project.model import Project
from basketlift.project.references import identity_of
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.sql.inputs import Supplied, Wanted
from basketlift.sql.names import column
from basketlift.sql.refusal import NoSql
from basketlift.sql.steps import Steps


def examples_query(
    plan: FeaturePlan,
    project: Project,
    schemas: Mapping[str, pa.Schema],
    as_of: date | None,
    wanted: Wanted,
    steps: Steps,
) -> Supplied:
    """`as_of` is that of the scores. Timed rows are hidden only from the project's, if it has one.

    Numbers are finite or null, and cells are rounded to 32 bits.
    """
    _require_one_row_a_key(plan, project)
    # Scores are dated today where nothing says how far the data goes, but that closes no example.
    is_known = isinstance(plan.target, EventTarget) or project.as_of or plan.event_tables
    examples = Examples(plan, project, schemas, as_of if is_known else None, steps)
    inputs, earlier = {each.column: each for each in plan.inputs}, len(steps.added)
    built, shown = list(examples.key), list(map(named, examples.key, plan.key))
    for name, alias in wanted.aliases.items():
        value, inner = examples.value(name), examples.names.new(name)
        if inputs[name].kind == "category":
            built.append(named(as_label(value, steps.dialect), inner))
            shown.append(named(column(inner), alias))
        else:
            built.append(named(as_number(value), inner))
            may_be_infinite = value.kind == "double"
            number = finite(Value(column(inner), "double")) if may_be_infinite else column(inner)
            shown.append(named(number, alias))
    cells = {
        name: plan.groups[inputs[name].group].sql_cells(places or {0}, examples)
        for name, places in wanted.cells.items()
    }
    examples.write()
    source = steps.add("inputs", select(built, examples.step, *examples.joins), once=True)
    for step in steps.added[earlier:]:
        with_real_division(step, steps.dialect)
    return Supplied(select(shown, source), cells)


def _require_one_row_a_key(plan: FeaturePlan, project: Project) -> None:
    """The query's steps meet by the key, and would add up the versions of a row."""
    is_versioned = not {*identity_of(project, plan.table)} <= {*plan.key}
    if isinstance(plan.target, ColumnTarget) and is_versioned:
        raise NoSql(
            f"A target in {plan.table}, which has several versions for one key,",
            "Add the table's `time` to its `key`, and train again.",
        )
