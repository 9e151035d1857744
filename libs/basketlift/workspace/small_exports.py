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

from basketlift.errors import ProjectError, suggest
from basketlift.project.quoting import sql_name
from basketlift.project.sql import DIALECT
from basketlift.words import counted
from basketlift.workspace.export_files import Outgoing, write_file
from basketlift.workspace.export_order import AS_USUAL, Arrangement
from basketlift.workspace.local_delta import PlainFiles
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
    table: PlainFiles,
    name: str,
    file: Path,
    where: str | None,
    timezone: str,
    arrangement: Arrangement = AS_USUAL,
) -> str | None:
    """Returns what was written, in words. If the condition takes Spark, no row is read."""
    schema = table.arrow_schema
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    shown, order = arrangement.shown(schema.names), arrangement.order(name, schema.names, nested)
    try:
        wanted = _condition(sqlglot.parse_one(where, DIALECT), schema) if where else pc.scalar(True)
    except (SqlglotError, _LeftToSpark):
        return None
    rows, which = table.to_arrow(), ""
    if name == SCORES:
        latest = pc.max(rows["as_of"])
        wanted, which = wanted & (pc.field("as_of") == latest), f" as of {latest}"
    rows = _sorted(rows.filter(wanted), order).select(shown)
    local = pa.schema(
        field.with_type(pa.timestamp("us", timezone))
        if pa.types.is_timestamp(field.type)
        else field
        for field in rows.schema
    )
    write_file(file, name, Outgoing(rows.schema, rows.cast(local).to_batches(10_000), len(rows)))
    return f"{counted(len(rows), 'row')}{which}"


def _sorted(rows: pa.Table, order: list[tuple[str, str]]) -> pa.Table:
    """Missing values come last either way, and NaN is one of them."""
    keys = {
        column: pc.if_else(rows[column].is_null(nan_is_null=True), None, rows[column])
        for column, _ in order
    }
    return rows.take(pc.sort_indices(pa.table(keys), order)) if order else rows


def _condition(node: exp.Expr, schema: pa.Schema) -> pc.Expression:
    """Flags, and columns compared with plain numbers or text, under AND, OR and NOT."""
    if isinstance(node, exp.Paren):
        return _condition(node.this, schema)
    if isinstance(node, exp.Not):
        return ~_condition(node.this, schema)
    if junction := _JUNCTIONS.get(type(node)):
        return junction(_condition(node.this, schema), _condition(node.expression, schema))
    if compare := _COMPARISONS.get(type(node)):
        field = _field(node.this, schema)
        column = pc.field(field.name)
        comparison = compare(column, _value(node.expression, field.type))
        # Spark holds NaN greater than any number.
        meets_nan = pa.types.is_floating(field.type) and isinstance(node, exp.GT | exp.GTE)
        return comparison | column.is_nan() if meets_nan else comparison
    if pa.types.is_boolean((field := _field(node, schema)).type):
        return pc.field(field.name)
    raise _LeftToSpark


def _field(node: exp.Expr, schema: pa.Schema) -> pa.Field:
    if not isinstance(node, exp.Column) or node.table:
        raise _LeftToSpark
    if (name := node.name.lower()) in schema.names:
        return schema.field(name)
    if sql_name(name) != name:  # Such as `user`, which Spark reads as a function.
        raise _LeftToSpark
    raise ProjectError(f"--where: there is no column '{node.name}'.", suggest(name, schema.names))


def _value(node: exp.Expr, kind: pa.DataType) -> str | float:
    """Spark converts between types in its own way."""
    if isinstance(node, exp.Literal) and node.is_string:
        if pa.types.is_string(kind) and not {"'", "\\"} & set(node.name):
            return node.name
    elif isinstance(node, exp.Literal):
        if pa.types.is_integer(kind) and _WHOLE.fullmatch(node.name):
            return int(node.name)
        is_plain = _WHOLE.fullmatch(node.name) or _FRACTION.fullmatch(node.name)
        if is_plain and pa.types.is_float64(kind):
            return float(node.name)
    raise _LeftToSpark
