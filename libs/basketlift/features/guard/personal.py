"""Whether a column identifies people, by its names and by its values."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from ipaddress import ip_address
from typing import NamedTuple

from basketlift.features.guard.common_names import COMMON_NAMES

_PEOPLE = (
    "customer|cust|client|contact|user|member|person|people|patient|employee|staff|holder|owner|"
    "subscriber|recipient|buyer|shopper|donor|guest|passenger|student|applicant|lead|prospect|"
    "spouse|visitor|borrower|cardholder"
)
_ABOUT_PEOPLE = re.compile(rf"(^|_)({_PEOPLE})s?(_|$)")
_THINGS = re.compile(
    r"version|product|brand|model|item|city|town|county|state|region|store|colou?r|sku|barcode"
)
_WHOLE = re.compile(r"^(\d+)\.0+$")
_SMALL_NUMBER = re.compile(r"-?\d{1,5}(\.\d+)?(E-\d+)?")
_STREETS = (
    "street|st|road|rd|avenue|ave|av|drive|dr|lane|ln|boulevard|blvd|way|court|ct|place|pl|circle|"
    "cir|terrace|close|crescent|square|highway|hwy|parkway|pkwy|trail|gardens"
)
_FEW, _MOST, _MANY, _SOME = 10, 0.9, 0.5, 0.25


class Identifier(NamedTuple):
    words: str
    named: str
    """A pattern for the end of a column's name."""
    is_possible: Callable[[str], object]
    """Whether a value could be one. With the name, that is enough: `email` may hold yes and no."""
    is_evident: Callable[[str], object]
    """Whether a value is one by its look alone."""
    evident_share: float = _MANY


def _matches(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.IGNORECASE).search


def _digits(value: str) -> str:
    return re.sub(r"\D", "", value)


def _is_long_code(value: str) -> bool:
    return len(_digits(value)) >= 7 and not re.search(r"\.\d*[1-9]$|^\d{4}-\d\d-\d\d", value)


def _is_phone(value: str) -> bool:
    number = re.sub(r"\s*(x|ext\.?)\s*\d+$", "", value)
    marked = r"^\+|\(\d+\)|^(\d{1,3}[-. ])?\d{3}[-. ]\d{3}[-. ]\d{4}$|^0\d{1,4}[ /-]\d|^07\d{9}$"
    is_plain = re.fullmatch(r"\+?[\d\s()./-]+", number) and 9 <= len(_digits(number)) <= 15
    return bool(is_plain and re.search(marked, number))


def _is_card(value: str) -> bool:
    """By Luhn's check digit, which one number in ten passes by chance."""
    if not re.fullmatch(r"[2-6]\d{14,15}", re.sub("[ -]", "", value)):
        return False
    digits = [int(digit) for digit in reversed(_digits(value))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def _is_ip(value: str) -> bool:
    try:
        ip_address(value)
    except ValueError:
        return bool(re.fullmatch(r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}", value, re.IGNORECASE))
    return True


def _is_name(value: str) -> bool:
    parts = re.split(r"[\s,.]+", value.lower().strip(". "))
    are_words = all(re.fullmatch(r"[^\W\d_]+([-'][^\W\d_]+)*", part) for part in parts)
    return are_words and len(parts) <= 4 and not COMMON_NAMES.isdisjoint(parts)


_NAMES = Identifier(
    "people's names",
    r"(first|last|middle|given|family|full|maiden|nick|birth|sur|fore|f|l|vor|nach|"
    rf"({_PEOPLE})s?)_?name|name_(first|last|middle)|prenom|apellidos?",
    _matches(r"[^\W\d_]"),
    _is_name,
    _SOME,
)
_IDENTIFIERS = (
    Identifier(
        "e-mail addresses",
        r"e?_?mail(_?addr(ess)?|_hash)?",
        _matches(r".@|^[0-9a-f]{32,}$"),
        _matches(r"^[^@\s]+@[^@\s]+\.\w+$"),
    ),
    Identifier("IP addresses", r"ip(v[46])?(_?addr(ess)?)?", _is_long_code, _is_ip),
    Identifier(
        "card or account numbers",
        r"(credit_|debit_)?card(_?(number|num|no|nr))?|cc_?num(ber)?|pan|iban|account_(number|no)",
        _is_long_code,
        lambda value: _is_card(value) or re.match(r"[A-Z]{2}\d\d( ?[A-Z\d]{4}){3,7}", value),
        _MOST,
    ),
    Identifier(
        "national numbers",
        r"(ssn|nino|sin|bsn|cpf|pesel|aadhaar|passport|social_security|national_(id|insurance)|"
        r"national|nhs|tax_id|licen[cs]e)(_?(number|num|no|nr))?",
        lambda value: len(_digits(value)) >= 6 and "." not in value[-3:],
        _matches(r"^(\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|[A-Z]{2}( ?\d\d){3} ?[A-D])$"),
        _MOST,
    ),
    Identifier(
        "phone numbers",
        r"(\w*phone|mob(ile)?|cell|tel|telefon\w?|handy|whatsapp|sms|contact|fax|msisdn)"
        r"(_?(number|num|no|nr|home|work))?",
        lambda value: _is_long_code(value) or _is_phone(value),
        _is_phone,
    ),
    Identifier(
        "street addresses",
        r"(addr(ess)?|street|strasse|adresse)(_?(line|name))?",
        _matches(rf"\d.*[^\d.]|[^\d.-].*\d|\w ({_STREETS})\.?$|stra(ss|ß)e|^rue "),
        _matches(
            rf"^\d+\w?,? .+ ({_STREETS})\b\.?($|,|\n| (apt|suite|unit|#|[NSEW]{{1,2}}\b))"
            r"|^\d+,? (rue|avenue|boulevard) |^(calle|via|rua|ul\.) \D+\d+|^p\.? ?o\.? box \d+"
            r"|(stra(ss|ß)e|str\.|weg|platz|allee|gasse|straat|gatan) \d+"
        ),
        _SOME,
    ),
    _NAMES,
)


def personal_evidence(
    names: Collection[str], tables: Collection[str], values: Sequence[str | None]
) -> str | None:
    """Why the values identify people, in words that hold none of them.

    `names` and `tables` are the column's own, and those that it is worked out from.
    """
    different = {_WHOLE.sub(r"\1", value.strip()) for value in values if value} - {""}
    # Two values that fill a column are a flag, but a column may be filled for few people.
    is_flag = len(different) < 3 and sum(map(bool, values)) > _FEW
    if is_flag or all(map(_SMALL_NUMBER.fullmatch, different)):
        return None
    if any(map(_ABOUT_PEOPLE.search, tables)) and "name" in names and len(different) > _FEW:
        names = [*names, "customer_name"]
    for identifier in _IDENTIFIERS:
        if evidence := _evidence(identifier, names, different):
            return f"personal: {evidence}"
    if _are_long_numbers(different, sum(map(bool, values))) and not _is_of_a_thing(names):
        return "personal: its values are long numbers that never repeat, as phone numbers are"
    return None


def _are_long_numbers(different: set[str], filled: int) -> bool:
    """Of one length, which an amount of so many digits would not keep to."""
    lengths = Counter(len(value) for value in different if re.fullmatch(r"\d{9,12}", value))
    return filled >= 3 * _FEW and max(lengths.values(), default=0) >= _MOST * filled


def _is_of_a_thing(names: Collection[str]) -> bool:
    """Products and places are called after people too, and versions look like addresses."""
    return any(_THINGS.search(name) and not _ABOUT_PEOPLE.search(name) for name in names)


def _evidence(identifier: Identifier, names: Collection[str], values: set[str]) -> str | None:
    def share(test: Callable[[str], object]) -> float:
        return sum(bool(test(value)) for value in values) / len(values)

    if (identifier is _NAMES or identifier.is_evident is _is_ip) and _is_of_a_thing(names):
        return None
    is_named = any(re.search(rf"(^|_)({identifier.named})_?\d*$", name) for name in names)
    if is_named and share(identifier.is_possible) >= _MANY:
        return f"by its name, it holds {identifier.words}"
    if identifier is _NAMES and len(values) < _FEW:
        return None
    evident = share(identifier.is_evident)
    if evident >= identifier.evident_share:
        return f"{evident:.0%} of its different values look like {identifier.words}"
    return None
