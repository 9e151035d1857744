"""Names and values from the data, written so that they stay text in SQL."""

import re

from sqlglot.dialects.spark import Spark

_SQL_WORDS = {word.lower() for word in Spark.Tokenizer.KEYWORDS} | {"user", "session_user"}


def sql_name(name: str) -> str:
    """The mart's names hold only letters, digits and _, but may be keywords or numbers."""
    is_plain = re.fullmatch(r"[a-z][a-z0-9_]*", name) and name not in _SQL_WORDS
    return name if is_plain else f"`{name}`"


def sql_text(value: str) -> str:
    """`${NAME}` would be replaced from the environment, by the project file and by Spark."""
    text = "".join(escaped(c, also="$") for c in value.replace("\\", "\\\\").replace("'", "\\'"))
    return f"'{text}'"


def escaped(character: str, also: str = "") -> str:
    """Spark SQL and YAML share these escapes."""
    if character.isprintable() and character not in also:
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
