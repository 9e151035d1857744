"""Runs a model's SQL on inputs that are given as plain tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlglot
from scipy import sparse
from sqlglot import exp

from basketlift.models.rows import row_count
from basketlift.models.sql.model import scores_query
from basketlift.sql.inputs import CELL, VALUE, Supplied
from basketlift.sql.names import aliased, column, table
from basketlift.sql.steps import Steps

KEY = ("order", "x")
"""A keyword, and a name that the query might like for itself."""


def tables_of(rows):
    """`given` has the numbers and categories by their places, and `cells_N` a sparse input."""
    count = row_count(rows)
    key = {"order": pa.array(np.arange(count) // 2), "x": pa.array((["a", "b'"] * count)[:count])}
    plain, tables = dict(key), {}
    for at, values in enumerate(rows.values()):
        if sparse.issparse(values):
            cells = values.tocoo()
            whose = {name: each.take(cells.row) for name, each in key.items()}
            filled = {CELL: cells.col, VALUE: cells.data.astype(float)}
            tables[f"cells_{at}"] = pa.table(whose | filled)
        elif isinstance(values, pd.Categorical):
            plain[f"input_{at}"] = pa.array(np.array(values, object), pa.string(), from_pandas=True)
        else:
            plain[f"input_{at}"] = pa.array(values, from_pandas=True)
    return tables | {"given": pa.table(plain)}


def query_of(model, rows, dialect, **names):
    """The query, and the inputs that it asked for."""
    places, asked = {name: at for at, name in enumerate(rows)}, []

    def supply(wanted):
        asked.append(wanted)
        inputs = [aliased(column(f"input_{places[n]}"), to) for n, to in wanted.aliases.items()]
        examples = exp.select(*map(column, KEY), *inputs).from_(table("given"))
        return Supplied(examples, {name: f"cells_{places[name]}" for name in wanted.cells})

    return scores_query(model, KEY, supply, Steps(dialect, ["given"]), **names), asked[0]


def scored(engine, model, rows, dialect=None, **names):
    """In the order of the rows. The text for another `dialect` is translated for the engine."""
    engine.load_all(tables_of(rows))
    query, _ = query_of(model, rows, dialect or engine.dialect, **names)
    if dialect:
        (query,) = sqlglot.transpile(dialect.write(query), dialect.name, engine.dialect.name)
    return engine.run(query).sort_values(list(KEY), ignore_index=True)
