"""Runs a query on a sample of the mart, and holds its scores against the model's own."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from basketlift.engine.failures import message_of
from basketlift.errors import DataRefused
from basketlift.scoring.query.writing import Query
from basketlift.sql.dialects import SPARK

TOLERANCE = 1e-6
"""Where scores are above 1, as a share of the largest."""
_REMEDY = "No file was written. Score with `basketlift score`, and please report this as a fault."


class Agreement(NamedTuple):
    examples: int
    largest_difference: float


def scores_of(query: Query, tables: Mapping[str, DataFrame]) -> pa.Table:
    """Of a query for DuckDB or Spark."""
    run = _in_spark if query.dialect == SPARK else _in_duckdb
    try:
        return run(query.sql, tables)
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
    except AnalysisException as error:
        cause = message_of(error)
    raise DataRefused(f"The query failed in {query.dialect.title}: {cause[:400]}", _REMEDY)


def _in_duckdb(sql: str, tables: Mapping[str, DataFrame]) -> pa.Table:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        for name, rows in tables.items():
            database.from_arrow(rows.toArrow()).create(f'"{name}"')
        return pa.table(database.sql(sql))


def _in_spark(sql: str, tables: Mapping[str, DataFrame]) -> pa.Table:
    """The session may be the caller's, whose own views must keep their names."""
    spark = next(iter(tables.values())).sparkSession
    with ExitStack() as views:
        named = []
        for name, rows in tables.items():
            rows.createTempView(view := f"basketlift_{uuid.uuid4().hex}")
            views.callback(spark.catalog.dropTempView, view)
            named.append(f"`{name}` AS (SELECT * FROM {view})")
        return spark.sql(f"WITH {', '.join(named)} SELECT * FROM ({sql})").toArrow()


def agreement(expected: pa.Table, found: pa.Table, key: Sequence[str]) -> Agreement:
    """Refuses a query that scores other examples than the model, or any of them otherwise."""
    ours, theirs = _by_key(expected, key), _by_key(found, key)
    if not ours:
        raise DataRefused(
            "No example is eligible on this date, so the query cannot be checked.",
            "Give another `--as-of`.",
        )
    if ours.keys() != theirs.keys() or len(found) != len(expected):
        raise DataRefused(
            f"On a sample of the mart, the query gives {len(found):,} rows for the model's "
            f"{len(expected):,}, and {len(ours.keys() & theirs.keys()):,} keys are in both.",
            _REMEDY,
        )
    scores = np.array([(ours[each], theirs[each]) for each in ours], float)
    differences = np.nan_to_num(np.abs(scores[:, 0] - scores[:, 1]), nan=np.inf)
    is_wrong = differences > TOLERANCE * max(1.0, np.abs(scores[:, 0]).max())
    if is_wrong.any():
        worst = differences.argmax()
        whose = ", ".join(f"{n} {v}" for n, v in zip(key, list(ours)[worst], strict=True))
        raise DataRefused(
            f"On a sample of the mart, the query and the model differ on {is_wrong.sum():,} of "
            f"{len(ours):,} scores. For {whose} they give {scores[worst, 1]:.9g} and "
            f"{scores[worst, 0]:.9g}.",
            _REMEDY,
        )
    return Agreement(len(ours), float(differences.max()))


def _by_key(scores: pa.Table, key: Sequence[str]) -> dict[tuple[object, ...], float | None]:
    keys = zip(*(scores[name].to_pylist() for name in key), strict=True)
    return dict(zip(keys, scores["score"].to_pylist(), strict=True))
