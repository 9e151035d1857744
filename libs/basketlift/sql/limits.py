"""A query held against what a database accepts."""

from sqlglot import exp

from basketlift.sql.dialects import Dialect
from basketlift.sql.refusal import NoSql

_HEADING_BYTES = 2000
"""Left for the comment above the query."""


def within_limits(select: exp.Select, dialect: Dialect) -> str:
    """Its text, which is indented if there is room for that."""
    widest = max(len(each.expressions) for each in select.find_all(exp.Select))
    if dialect.most_columns and widest > dialect.most_columns:
        raise NoSql(
            f"For {dialect.title}, whose selects hold {dialect.most_columns:,} columns, this "
            f"scorer of {widest:,}",
            "Train it on fewer inputs, as with `preparation.select`.",
        )
    for is_indented in (True, False):
        sql = dialect.write(select, pretty=is_indented)
        size = len(sql.encode()) + _HEADING_BYTES
        if dialect.most_bytes is None or size <= dialect.most_bytes:
            return sql
    raise dialect.too_long(f"of {size:,} bytes")
