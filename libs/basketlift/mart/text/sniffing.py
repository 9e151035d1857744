"""The encoding and the separator of a text file, from its first bytes."""

import codecs
import re

import chardet
import clevercsv

from basketlift.mart.text.records import SPACES

# Left to choose among all code pages, a detector reads a lone "ü" as Hebrew.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
)
_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 50, 20_000


def sniff_encoding(head: bytes, declared: str | None) -> str:
    """The name of a codec that can start reading anywhere in the file."""
    guess = (
        declared
        or chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=len(head) + 1)["encoding"]
    )
    name = codecs.lookup(guess or "utf-8").name
    if name in ("utf-16", "utf-32"):  # Only the file's first bytes say which order it has.
        return name + ("-be" if head.lstrip(b"\0").startswith(codecs.BOM_UTF16_BE) else "-le")
    return name.removesuffix("-sig")


def opening_text(head: bytes, encoding: str, *, whole: bool) -> str:
    """The complete lines among a file's first bytes. Wrong bytes are left for the full reading."""
    text = head.decode(encoding, errors="replace").removeprefix("\ufeff")
    return text + "\n" if whole else text[: max(text.rfind("\n"), text.rfind("\r")) + 1]


def sniff_newline(text: str) -> str:
    """The character at which a large file can be cut into lines."""
    return "\r" if "\r" in text and "\n" not in text[:-1] else "\n"


def sniff_separator(text: str) -> tuple[str, bool]:
    """The character between fields, and whether a quote inside quotes follows a backslash."""
    if stated := re.match(r'"?sep=(.)', text, re.IGNORECASE):
        return stated[1], False
    lines = [
        line for line in text[:_SAMPLE_CHARACTERS].replace("\0", "").splitlines() if line.strip()
    ]
    lines = lines[:_SAMPLE_LINES]
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=_SEPARATORS)
    if dialect and dialect.delimiter:
        return dialect.delimiter, dialect.escapechar == "\\"
    return (SPACES if _is_aligned(lines) else ","), False


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces separate columns here, rather than the words of a single one."""
    widths = {len(line.split()) for line in lines}
    has_numbers = all(re.search(r"(^|\s)-?[\d.]+(\s|$)", line) for line in lines[1:])
    return len(widths) == 1 and widths != {1} and has_numbers
