"""Names of tables and columns, which stay names whatever they hold."""

import re
from collections.abc import Iterable

from sqlglot import exp
from sqlglot.dialects import BigQuery, DuckDB, Postgres, Redshift, Snowflake, Spark

_PLAIN = re.compile(r"_?[a-z][a-z0-9_]*")
_LONGEST_STEM = 56
"""PostgreSQL cuts names at 63 bytes, and a number may have to follow."""
_KEYWORDS = {
    word.lower()
    for dialect in (BigQuery, DuckDB, Postgres, Redshift, Snowflake, Spark)
    for phrase in (*dialect.tokenizer_class.KEYWORDS, *dialect.generator_class.RESERVED_KEYWORDS)
    for word in phrase.split()
} | {
    *("columns", "generated"),
    *("account", "collation", "concurrently", "connection", "current_path", "current_role"),
    *("database", "gscluster", "increment", "issue", "lambda", "organization", "pivot_longer"),
    *("pivot_wider", "system_user", "trigger", "try_cast", "unpack", "whenever"),
}


def identifier(name: str) -> exp.Identifier:
    """Quoted unless it is a plain word that none of the dialects reserves."""
    return exp.Identifier(this=name, quoted=not _PLAIN.fullmatch(name) or name in _KEYWORDS)


def column(name: str, of: str | None = None) -> exp.Column:
    return exp.Column(this=identifier(name), table=identifier(of) if of else None)


def table(name: str, alias: str | None = None) -> exp.Table:
    known_as = exp.TableAlias(this=identifier(alias)) if alias else None
    return exp.Table(this=identifier(name), alias=known_as)


def aliased(value: exp.Expr, name: str) -> exp.Alias:
    return exp.Alias(this=value, alias=identifier(name))


class Names:
    """Gives out short, plain names, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}

    def new(self, wish: str) -> str:
        """As near to `wish` as may be, which is any text."""
        stem = re.sub(r"[^a-z0-9]+", "_", wish.lower()).strip("_")
        stem = stem if _PLAIN.fullmatch(stem) else f"x_{stem}"
        name = stem = stem[:_LONGEST_STEM].rstrip("_")
        number = 1
        while name in self._taken or name in _KEYWORDS:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
