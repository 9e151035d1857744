"""Numbers as people write them: 1,234.50, 1.234,50 €, (12), 12-, 5%."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.values.cleaning import NO_TEXT, keep_matches, matches
from basketlift.project.tables import COMMA, POINT

NUMBER_FORMATS = (POINT, COMMA)

DECIMAL = pa.decimal128(28, 8)
PLAIN_INTEGER = r"-?\d{1,18}"

_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
_UNIT = rf"(?:US|[RAC])?\p{{Sc}}|%|(?:{_CURRENCY_CODES}) | (?:{_CURRENCY_CODES}|kr\.?|zł|Kč)"
_PLAIN = r"-?(?:\d+\.?\d*|\.\d+)"


def _pattern(thousands: str, point: str) -> str:
    mark = f"[{thousands}'’ ]"
    western, indian = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+", r"[1-9]\d?(?:,\d\d)+,\d{3}"
    point = re.escape(point)
    # An exponent needs a point or a sign beside it: 12E4 is as likely a product code.
    fraction = rf"(?:{point}\d+[eE][-+]?\d{{1,3}}|[eE][-+]\d{{1,3}}|{point}\d*)?"
    return rf"[-+]?(?:(?:\d+|{western}|{indian}){fraction}|{point}\d+)"


_PATTERNS = {POINT: _pattern(",", "."), COMMA: _pattern(".", ",")}


def plain_numbers(texts: pa.Array, number_format: str) -> pa.Array:
    """Each text as a program would write its number, or null if it is no number in this format."""
    if number_format == POINT and pc.all(matches(texts, _PLAIN)).as_py():
        return texts
    numbers = keep_matches(_bare(texts), _PATTERNS[number_format])
    if number_format == POINT:
        return pc.replace_substring_regex(numbers, r"^\+|[,'’ ]", "")
    return pc.replace_substring(pc.replace_substring_regex(numbers, r"^\+|[.'’ ]", ""), ",", ".")


def _bare(texts: pa.Array) -> pa.Array:
    """The texts without their unit, and with any kind of minus as a leading hyphen."""
    texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "\u2212", "-")
    texts = pc.replace_substring_regex(texts, rf"^([-(]?)(?:{_UNIT}) ?", r"\1")
    texts = pc.replace_substring_regex(texts, rf" ?(?:{_UNIT})([-)]?)$", r"\1")
    return pc.replace_substring_regex(texts, r"^(?:\((.+)\)|(.+)-)$", r"-\1\2")


def units(texts: pa.Array) -> set[str]:
    """The currency and percent signs that stand beside these numbers."""
    marked = texts.filter(pc.match_substring_regex(texts, _UNIT))
    found = pc.extract_regex(marked, f"(?P<unit>{_UNIT})").field("unit")
    return {unit.strip() for unit in pc.unique(found).to_pylist()}


def to_numbers(plain: pa.Array) -> pa.Array:
    """Plain numbers as doubles; null for those too large for one."""
    numbers = plain.cast(pa.float64())
    return pc.if_else(pc.is_finite(numbers), numbers, None)


def to_integers(plain: pa.Array) -> pa.Array:
    """Plain numbers as integers; null for those with a fraction or with too many digits."""
    if pc.all(matches(plain, PLAIN_INTEGER)).as_py():
        return plain.cast(pa.int64())
    digits = keep_matches(pc.replace_substring_regex(plain, r"\.0*$", ""), r"-?\d{1,19}")
    wide = digits.cast(pa.decimal128(19, 0))
    fits = pc.less_equal(pc.abs(wide), pa.scalar(2**63 - 1))
    exact = pc.if_else(fits, digits, NO_TEXT).cast(pa.int64())
    # What is left may have an exponent. A double holds every digit of those below 2^53.
    numbers = plain.cast(pa.float64())
    whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 2.0**53))
    return pc.coalesce(exact, pc.if_else(whole, numbers, None).cast(pa.int64()))


def to_decimals(plain: pa.Array) -> pa.Array:
    """Plain numbers as exact decimals, rounded to eight places; null from 10^19 on."""
    size = pc.abs(plain.cast(pa.float64()))
    held = pc.and_(pc.less(size, 1e19), pc.less_equal(pc.binary_length(plain), 30))
    plain = pc.if_else(pc.less(size, 1e-9), "0", pc.if_else(held, plain, NO_TEXT))
    return pc.round(plain.cast(pa.decimal256(70, 45)), DECIMAL.scale).cast(DECIMAL)
