"""Counts, numbers and lists as they stand in a sentence."""

import math
import re
from collections.abc import Sequence

_MOST_PLACES = 12
_TOO_LONG = 1e18
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def plural_of(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if re.search(r"(s|x|ch|sh)$", noun) else f"{noun}s"


def counted(count: float, one: str, many: str | None = None) -> str:
    """As in "1 entity" and "2 entities". With a verb, give both: "row has", "rows have"."""
    shown = f"{count:z,.0f}"
    return f"{shown} {one if shown == '1' else many or plural_of(one)}"


def figure(value: float | None, digits: int = 4, *, grouped: bool = True) -> str:
    """So many significant digits, or all before the point, and never `1e+06`."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if abs(value) >= _TOO_LONG:
        leading, power = f"{value:.1e}".split("e+")
        return f"{leading} × 10{power.translate(_RAISED)}"
    whole_digits = math.floor(math.log10(abs(value) or 1)) + 1
    places = min(max(digits - whole_digits, 0), _MOST_PLACES)
    text = f"{value:z{',' * grouped}.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def share(part: float | None) -> str:
    """A percentage that is never rounded to none or to all."""
    if part is None or math.isnan(part):
        return "–"
    if 0 < part < 0.001:
        return "under 0.1%"
    if 0.999 < part < 1:
        return "over 99.9%"
    is_near_an_end = 0 < part < 0.0995 or 0.99 < part < 1
    return f"{part:.{1 if is_near_an_end else 0}%}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """As in "a, b and c", or "a, b, c and 12 more"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
