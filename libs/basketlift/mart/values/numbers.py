"""Numbers as people write them: 1,234.50, 1.234,50 €, (12), 12-, $ -, 5%."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.values.cleaning import NO_TEXT, keep_matches, matches, normalized
from basketlift.project.tables import COMMA, POINT

NUMBER_FORMATS = (POINT, COMMA)

DECIMAL = pa.decimal128(28, 8)
_MOST_DIGITS = 38
PLAIN_INTEGER = r"-?\d{1,18}"

_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
_UNIT = rf"(?:US|[RAC])?\p{{Sc}}|%|(?:{_CURRENCY_CODES}) | (?:{_CURRENCY_CODES}|kr\.?|zł|Kč)"
_PLAIN = r"-?(?:\d+\.?\d*|\.\d+)"
_DIGITS = r"^-?0*(?P<whole>\d*)\.?(?P<fraction>\d*?)0*(?:[eE]\+?(?P<exponent>-?\d+))?$"
_TO_BARE = (
    ("[\u2212\u2013\u2014]", "-"),
    (rf"^([-+(]?) *(?:{_UNIT}) *", r"\1"),
    (rf" *(?:{_UNIT})([-)]?)$", r"\1"),
    # Accountants write a dash for zero, as in "$ -", and for no cents, as in "12,-".
    ("^-$", "0"),
    (r"(\d)[.,]--?$", r"\1"),
    (r"^(?:\( *(.+?) *\)|(.+?) ?-)$", r"-\1\2"),
)


def _pattern(thousands: str, point: str) -> str:
    mark = f"[{thousands}'’ ]"
    western, indian = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+", r"[1-9]\d?(?:,\d\d)+,\d{3}"
    point = re.escape(point)
    # An exponent needs a point or a sign beside it, as 12E4 is as likely a product code. But R
    # writes a round number as 1e3.
    fraction = rf"(?:{point}\d+[eE][-+]?\d{{1,3}}|[eE][-+]\d{{1,3}}|e(?:[3-9]|1\d)|{point}\d*)?"
    return rf"[-+]?(?:(?:\d+|{western}|{indian}){fraction}|{point}\d+)"


_PATTERNS = {POINT: _pattern(",", "."), COMMA: _pattern(".", ",")}


def are_plain(texts: pa.Array) -> bool:
    """Whether all are written as programs write them, which spares the costly patterns."""
    return bool(pc.all(matches(texts, _PLAIN)).as_py())


def plain_numbers(texts: pa.Array, number_format: str, *, scale_percent: bool = True) -> pa.Array:
    """Each text as a program would write its number, or null if it is no number in this format."""
    is_bare = are_plain(texts)
    if is_bare and number_format == POINT:
        return texts
    texts = texts if is_bare else normalized(texts, "NFKC")
    numbers = keep_matches(texts if is_bare else _bare(texts), _PATTERNS[number_format])
    if number_format == POINT:
        plain = pc.replace_substring_regex(numbers, r"^\+|[,'’ ]", "")
    else:
        plain = pc.replace_substring(
            pc.replace_substring_regex(numbers, r"^\+|[.'’ ]", ""), ",", "."
        )
    is_percent = pc.match_substring(texts, "%")
    if not (scale_percent and pc.any(is_percent).as_py()):
        return plain
    # Moving the point keeps 0.7% the very number that 0.007 is, which dividing would not.
    hundredths = pc.binary_join_element_wise(keep_matches(plain, _PLAIN), "e-2", "")
    return pc.if_else(is_percent, hundredths, plain)


def _bare(texts: pa.Array) -> pa.Array:
    """The texts without their unit, and with any kind of minus as a leading hyphen."""
    for pattern, replacement in _TO_BARE:
        if pc.any(pc.match_substring_regex(texts, pattern)).as_py():  # Far quicker than replacing.
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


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


def digits_of(plain: pa.Array) -> tuple[pa.Array, pa.Array]:
    """How many digits each plain number needs before the point, and how many after it."""
    whole, fraction, exponent = pc.extract_regex(plain, _DIGITS).flatten()
    shift = pc.if_else(pc.equal(exponent, ""), "0", exponent).cast(pa.int32())
    before, after = pc.binary_length(whole), pc.binary_length(fraction)
    is_zero = pc.equal(pc.add(before, after), 0)
    before, after = pc.add(before, shift), pc.subtract(after, shift)
    return pc.if_else(is_zero, 0, before), pc.if_else(is_zero, 0, after)


def decimal_type(before: int, after: int) -> pa.DataType:
    """The usual decimal type, or the widest if numbers have more digits than that holds."""
    if before <= DECIMAL.precision - DECIMAL.scale and after <= DECIMAL.scale:
        return DECIMAL
    room = max(0, _MOST_DIGITS - before)
    return pa.decimal128(_MOST_DIGITS, min(max(after, DECIMAL.scale), room))


def to_decimals(plain: pa.Array, stored: pa.DataType) -> pa.Array:
    """Plain numbers as exact decimals; null for those of which a digit would be lost."""
    before, after = digits_of(plain)
    fits = pc.and_(
        pc.less_equal(before, stored.precision - stored.scale), pc.less_equal(after, stored.scale)
    )
    short = pc.replace_substring_regex(plain, r"(\.\d+?)0*([eE].*)?$", r"\1\2")
    short = pc.if_else(matches(short, r"-?[0.]*(?:[eE].*)?"), "0", short)
    return pc.if_else(fits, short, NO_TEXT).cast(pa.decimal256(76, stored.scale)).cast(stored)
