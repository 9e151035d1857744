"""Small tables that are written out in the query, and its plainest selects."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from basketlift.sql.dialects import BIGQUERY, Dialect
from basketlift.sql.layout import on_one_line, packed
from basketlift.sql.literals import as_double, double
from basketlift.sql.names import column, identifier, table


def listed(
    name: str, columns: Sequence[str], rows: Iterable[Sequence[exp.Expr]], dialect: Dialect
) -> exp.Subquery:
    """In a select of its own, since for BigQuery sqlglot turns the rows into an array."""
    tuples = [exp.Tuple(expressions=list(row)) for row in rows]
    tuples = tuples if dialect == BIGQUERY else list(map(on_one_line, tuples))
    heading = exp.TableAlias(this=identifier("_rows"), columns=list(map(identifier, columns)))
    every = select(columns, [], exp.Values(expressions=tuples, alias=heading))
    return exp.Subquery(this=every, alias=exp.TableAlias(this=identifier(name)))


def doubles(values: Iterable[float], *, is_first_row: bool) -> list[exp.Expr]:
    """The first row settles the types, which would else be PostgreSQL's slow `numeric`."""
    return [as_double(double(each)) if is_first_row else double(each) for each in values]


def select(
    kept: Sequence[str],
    added: Sequence[exp.Expr],
    source: str | exp.Expr,
    joins: Sequence[exp.Join] = (),
    *,
    grouped: int = 0,
) -> exp.Select:
    """The rows are `grouped` by so many of the first columns."""
    places = [exp.Literal.number(at + 1) for at in range(grouped)]
    found = exp.Select(
        expressions=[*map(column, kept), *added],
        from_=exp.From(this=table(source) if isinstance(source, str) else source),
        joins=list(joins),
        group=packed(exp.Group(expressions=places)) if places else None,
    )
    return packed(found)


def joined_by(names: Sequence[str], other: exp.Expr, side: str | None = None) -> exp.Join:
    return exp.Join(this=other, side=side, using=list(map(identifier, names)))
