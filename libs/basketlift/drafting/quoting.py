"""Names and values from the data, written so that they stay text in YAML."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

from basketlift.project.quoting import escaped

_YAML_WORDS = {"null", "true", "false", "yes", "no", "on", "off"}
_PLAIN = re.compile(r"[^\W\d][\w ./*=<>()'-]*(?<! )|\d+(d|w|mo)")

Setting = str | int | float | bool | tuple["Setting", ...] | Mapping[str, "Setting"]


def yaml_value(value: Setting) -> str:
    """In one line."""
    if isinstance(value, Mapping):
        pairs = (f"{yaml_value(key)}: {yaml_value(inner)}" for key, inner in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(yaml_value, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN.fullmatch(value) and value.lower() not in _YAML_WORDS and value[0] != "_":
        return value
    text = "".join(map(escaped, value.replace("\\", "\\\\").replace('"', '\\"')))
    return f'"{text}"'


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
