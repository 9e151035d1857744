"""A small table's export without Spark, whose start would take nine tenths of the time."""

import operator
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from basketlift.project.sql import DIALECT
from basketlift.workspace.export_files import Outgoing, write_file
from basketlift.workspace.export_order import order_of, shown
from basketlift.workspace.names import SCORES

_Operators = dict[type[exp.Expr], Callable[[pc.Expression, Any], pc.Expression]]
_JUNCTIONS: _Operators = {exp.And: operator.and_, exp.Or: operator.or_}
_COMPARISONS: _Operators = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_WHOLE, _FRACTION = re.compile(r"\d{1,15}"), re.compile(r"\d{1,7}\.\d{1,8}")


class _LeftToSpark(Exception):
    """A condition that Arrow might read otherwise than Spark does."""


def export_small(
    rows: pa.Table, name: str, file: Path, where: str | None, timezone: str
) -> str | None:
    """Returns what was written, in words, or None if the condition takes Spark."""
    try:
        wanted = _condition(sqlglot.parse_one(where, DIALECT), rows) if where else pc.scalar(True)
    except (SqlglotError, _LeftToSpark):
        return None
    which = ""
    if name == SCORES:
        latest = pc.max(rows["as_of"])
        wanted, which = wanted & (pc.field("as_of") == latest), f" as of {latest}"
    rows = rows.filter(wanted)
    if order := order_of(name, rows.column_names):
        rows = rows.sort_by(order)
    rows = rows.select(shown(rows.column_names))
    local = pa.schema(
        field.with_type(pa.timestamp("us", timezone))
        if pa.types.is_timestamp(field.type)
        else field
        for field in rows.schema
    )
    write_file(file, name, Outgoing(rows.schema, rows.cast(local).to_batches(10_000), len(rows)))
    return f"{len(rows):,} rows{which}"


def _condition(node: exp.Expr, rows: pa.Table) -> pc.Expression:
    """Flags, and columns compared with plain numbers or text, under AND, OR and NOT."""
    if isinstance(node, exp.Paren):
        return _condition(node.this, rows)
    if isinstance(node, exp.Not):
        return ~_condition(node.this, rows)
    if junction := _JUNCTIONS.get(type(node)):
        return junction(_condition(node.this, rows), _condition(node.expression, rows))
    if compare := _COMPARISONS.get(type(node)):
        value = _value(node.expression, _column(node.this, rows))
        return compare(pc.field(node.this.name), value)
    if pa.types.is_boolean(_column(node, rows).type):
        return pc.field(node.name)
    raise _LeftToSpark


def _column(node: exp.Expr, rows: pa.Table) -> pa.ChunkedArray:
    if not isinstance(node, exp.Column) or node.table or node.name not in rows.column_names:
        raise _LeftToSpark
    return rows[node.name]


def _value(node: exp.Expr, column: pa.ChunkedArray) -> str | float:
    """Spark holds NaN greater than any number, and converts between types in its own way."""
    if isinstance(node, exp.Literal) and node.is_string:
        if pa.types.is_string(column.type) and not {"'", "\\"} & set(node.name):
            return node.name
    elif isinstance(node, exp.Literal):
        if pa.types.is_integer(column.type) and _WHOLE.fullmatch(node.name):
            return int(node.name)
        is_plain = _WHOLE.fullmatch(node.name) or _FRACTION.fullmatch(node.name)
        if is_plain and pa.types.is_float64(column.type) and not pc.any(pc.is_nan(column)).as_py():
            return float(node.name)
    raise _LeftToSpark
