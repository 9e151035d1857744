"""What happens to a cell's text before it is typed: trimming, then `missing` and `map`."""

import unicodedata
from collections.abc import Iterable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.project.tables import Column

NO_TEXT = pa.scalar(None, pa.string())

# Spark's `trim` knows the plain space only. Exports also leave tabs, no-break and zero-width
# spaces, byte order marks and NULs around a value.
_PADDING = " \t\r\n\x00\x1a\u00a0\u200b\u202f\u3000\ufeff"

_ALWAYS_MISSING = (
    *("", "null", "(null)", "<null>", "\\n", "n/a", "n.a.", "<na>", "-", "--", "–", "—", "?", "."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    *("0000-00-00", "0000-00-00 00:00:00"),
)
# These are matched with their case, because Nan and Nat are people.
_MISSING_AS_SPELLED = ("NaN", "nan", "NAN", "NaT")

# Among numbers and dates these can only mean "no value". Among words they may be a level: NA is
# Namibia, and "None" is an answer to "which pets?".
_MISSING_UNLESS_TEXT = (
    *("na", "none", "nil", "missing", "unknown"),
    *("inf", "-inf", "infinity", "-infinity"),
)


def distinct(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The different texts among the cells, and the position of each cell's text among them.

    Most columns repeat themselves, so every later step works on the first array alone.
    """
    encoded = pc.dictionary_encode(cells)
    return encoded.dictionary, encoded.indices


def blank_out(texts: pa.Array, unwanted: pa.Array) -> pa.Array:
    """The texts, with null wherever `unwanted` is true."""
    return pc.if_else(unwanted, NO_TEXT, texts)


def keep_matches(texts: pa.Array, pattern: str) -> pa.Array:
    """The texts, with null wherever the whole text does not match the pattern."""
    return pc.if_else(matches(texts, pattern), texts, NO_TEXT)


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    """Whether each whole text matches the pattern; null for null."""
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def trim(texts: pa.Array) -> pa.Array:
    """The texts without padding, and with one spelling for letters that look the same."""
    trimmed = pc.utf8_trim(texts, _PADDING)
    if pc.all(pc.string_is_ascii(trimmed)).as_py() is False:
        return pc.replace_substring(normalized(trimmed, "NFC"), "\u00a0", " ")
    return trimmed


def normalized(texts: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """Before version 26, Arrow's own function takes letters apart and never joins them again."""
    may_change = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    if not may_change.true_count:
        return texts
    changed = [unicodedata.normalize(form, text) for text in texts.filter(may_change).to_pylist()]
    return pc.replace_with_mask(texts, may_change, pa.array(changed, texts.type))


def clean(texts: pa.Array, column: Column, *, is_typed: bool = False) -> pa.Array:
    """The texts trimmed and recoded, with null for each spelling of missing.

    A typed source has nulls of its own, so there Null is a surname and "-" a code.
    """
    trimmed = trim(texts)
    if is_typed:
        usual = pc.equal(trimmed, "")
    else:
        lowered = pc.ascii_lower(trimmed)
        usual = pc.or_(among(lowered, _ALWAYS_MISSING), among(trimmed, _MISSING_AS_SPELLED))
    cleaned = blank_out(trimmed, usual)
    if column.map:
        position = pc.index_in(trimmed, pa.array(list(column.map), pa.string()))
        recoded = pa.array(list(column.map.values()), pa.string()).take(position)
        cleaned = pc.if_else(position.is_valid(), recoded, cleaned)
    return blank_out(cleaned, among(trimmed, column.missing)) if column.missing else cleaned


def without_missing_words(texts: pa.Array) -> pa.Array:
    """The texts, with null for the words that mean "no value" in a column that is not text."""
    return blank_out(texts, among(pc.ascii_lower(texts), _MISSING_UNLESS_TEXT))


def means_missing(text: str) -> bool:
    """Whether one text would be a missing value among numbers."""
    return text in _MISSING_AS_SPELLED or text.lower() in (*_ALWAYS_MISSING, *_MISSING_UNLESS_TEXT)


def among(texts: pa.Array, spellings: Iterable[str]) -> pa.Array:
    return pc.is_in(texts, pa.array(list(spellings), pa.string()))
