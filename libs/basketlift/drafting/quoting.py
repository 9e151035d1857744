"""Names and values from the data, written so that they stay text in SQL and in YAML."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

from sqlglot.dialects.spark import Spark

_SQL_WORDS = {word.lower() for word in Spark.Tokenizer.KEYWORDS} | {"user", "session_user"}
_YAML_WORDS = {"null", "true", "false", "yes", "no", "on", "off"}
_PLAIN = re.compile(r"[^\W\d][\w ./*=<>()'-]*(?<! )|\d+(d|w|mo)")

Setting = str | int | float | bool | tuple["Setting", ...] | Mapping[str, "Setting"]


def sql_name(name: str) -> str:
    """The mart's names hold only letters, digits and _, but may be keywords or numbers."""
    is_plain = re.fullmatch(r"[a-z][a-z0-9_]*", name) and name not in _SQL_WORDS
    return name if is_plain else f"`{name}`"


def sql_text(value: str) -> str:
    """`${NAME}` would be replaced from the environment, by the project file and by Spark."""
    escaped = "".join(
        _escaped(c, also="$") for c in value.replace("\\", "\\\\").replace("'", "\\'")
    )
    return f"'{escaped}'"


def yaml_value(value: Setting) -> str:
    """In one line."""
    if isinstance(value, Mapping):
        pairs = (f"{yaml_value(key)}: {yaml_value(inner)}" for key, inner in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(yaml_value, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN.fullmatch(value) and value.lower() not in _YAML_WORDS and value[0] != "_":
        return value
    escaped = "".join(map(_escaped, value.replace("\\", "\\\\").replace('"', '\\"')))
    return f'"{escaped}"'


def comment(text: str) -> str:
    """One line, whatever breaks the text holds."""
    return "# " + "".join(c if c.isprintable() else " " for c in text).rstrip()


def source_path(path: Path, beside: Path, *, is_glob: bool) -> str:
    """The path from the project's folder, in which `~` and `${NAME}` mean only themselves."""
    written = os.path.relpath(path, beside)
    if "${" in written:
        folder, name = os.path.split(written)
        literal = os.path.join(glob.escape(folder), name if is_glob else glob.escape(name))  # noqa: PTH118
        written = literal.replace("${", "[$]{")
    return f"./{written}" if written.startswith(("~", "jdbc:")) else written


def _escaped(character: str, also: str = "") -> str:
    """Spark SQL and YAML share these escapes."""
    if character.isprintable() and character not in also:
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
