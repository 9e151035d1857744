"""The databases that a query can be written for, and how each spells it."""

import re
from dataclasses import dataclass
from itertools import groupby

from sqlglot import ErrorLevel, UnsupportedError, exp

from basketlift.errors import ProjectError, suggest
from basketlift.sql.layout import lay_out
from basketlift.sql.refusal import NoSql

# Spark and many clients put a variable in place of `${name}` or `{{ name }}`, even between
# quotes. A backslash depends on a setting in PostgreSQL. sqlglot marks line breaks with `__`.
_UNSAFE = re.compile(r"[\\{\x00-\x1f\x7f-\x9f\u2028\u2029]|_(?=_SQLGLOT)")


@dataclass(frozen=True)
class Dialect:
    name: str
    """Ours, and sqlglot's."""
    title: str
    is_run: bool
    """Whether the tests run its queries."""
    has_singles: bool = True
    """Whether it has 32-bit floats."""
    most_bytes: int | None = None
    """Of a statement."""
    most_columns: int | None = None
    """Of a select list."""

    def write(self, query: exp.Expr, *, pretty: bool = True) -> str:
        """The query as text, in which users' names and values stay text."""
        holder = exp.Paren(this=query.copy())
        for node in list(holder.find_all(exp.Literal, exp.Identifier)):
            if not _UNSAFE.search(str(node.this)):
                continue
            if isinstance(node, exp.Identifier):
                raise NoSql(f"The name {node.this!r}", "Rename it in the mart.")
            node.replace(self._escaped(node.this))
        lay_out(holder, self._generated)
        return self._generated(holder.this.pop(), pretty=pretty)

    def too_long(self, how: str) -> NoSql:
        return NoSql(
            f"For {self.title}, whose statements hold {self.most_bytes:,} bytes, this scorer {how}",
            "Train a smaller model: no forest, and fewer `trees` or `leaves`.",
        )

    def _generated(self, part: exp.Expr, *, pretty: bool = False) -> str:
        try:
            return part.sql(
                self.name, copy=False, pretty=pretty, unsupported_level=ErrorLevel.RAISE
            )
        except UnsupportedError as error:
            raise NoSql(f"For {self.title}, a part ({error})", "Choose another dialect.") from None

    def _escaped(self, value: str) -> exp.Expr:
        if self.name not in ("duckdb", "postgres"):
            spelled = _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", value)
            return exp.Var(this="'" + spelled.replace("'", "\\'") + "'")
        if "\0" in value and self.name == "postgres":
            raise NoSql(f"The text {value!r}", "PostgreSQL has no NUL: remove it in the mart.")
        unsafe = {found.start() for found in _UNSAFE.finditer(value)}
        parts: list[str] = []
        for is_unsafe, run in groupby(enumerate(value), lambda each: each[0] in unsafe):
            signs = "".join(sign for _, sign in run)
            if is_unsafe:
                parts += [f"CHR({ord(sign)})" for sign in signs]
            else:
                parts.append("'" + signs.replace("'", "''") + "'")
        return exp.Var(this=f"({' || '.join(parts)})")


DUCKDB = Dialect("duckdb", "DuckDB", is_run=True)
POSTGRES = Dialect("postgres", "PostgreSQL", is_run=True, most_columns=1664)
SPARK = Dialect("spark", "Spark SQL", is_run=True)
SNOWFLAKE = Dialect("snowflake", "Snowflake", is_run=False, has_singles=False, most_bytes=1_000_000)
BIGQUERY = Dialect(
    "bigquery",
    "BigQuery",
    is_run=False,
    has_singles=False,
    most_bytes=1_000_000,
    most_columns=10_000,
)
DIALECTS = {each.name: each for each in (DUCKDB, POSTGRES, SPARK, SNOWFLAKE, BIGQUERY)}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise ProjectError(f"There is no dialect '{name}'.", suggest(name, DIALECTS))
    return DIALECTS[name]
