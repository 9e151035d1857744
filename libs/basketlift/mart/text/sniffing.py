"""The separator of a delimited file, from its first lines."""

import re

import clevercsv

from basketlift.mart.text.records import SPACES
from basketlift.mart.text.ruled import RULER

_SEPARATORS = (",", ";", "\t", "|")
_HIVE_SEPARATOR = "\x01"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 50, 20_000


def sniff_separator(text: str) -> tuple[str, bool]:
    """The character between fields, and whether a quote inside quotes follows a backslash."""
    if stated := re.match(r'"?sep=(.)', text, re.IGNORECASE):
        return stated[1], False
    if _HIVE_SEPARATOR in text.partition("\n")[0]:
        return _HIVE_SEPARATOR, False
    lines = [
        line for line in text[:_SAMPLE_CHARACTERS].replace("\0", "").splitlines() if line.strip()
    ]
    lines = [line for line in lines[:_SAMPLE_LINES] if not re.fullmatch(RULER, line)]
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=_SEPARATORS)
    if dialect and dialect.delimiter:
        return dialect.delimiter, dialect.escapechar == "\\"
    return (SPACES if _is_aligned(lines) else ","), False


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces separate columns here, rather than the words of a single one."""
    widths = {len(line.split()) for line in lines}
    has_numbers = all(re.search(r"(^|\s)-?[\d.]+(\s|$)", line) for line in lines[1:])
    return len(widths) == 1 and widths != {1} and has_numbers
