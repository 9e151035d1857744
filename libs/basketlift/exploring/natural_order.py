"""The order in which people expect levels: 2 before 10, and March before April."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_SCALES = [
    *(names.split() for names in (_MONTHS, _DAYS)),
    *([name[:3] for name in names.split()] for names in (_MONTHS, _DAYS)),
    ["spring", "summer", "autumn", "fall", "winter"],
    ["xxs", "xs", "s", "m", "l", "xl", "xxl"],
    ["very low", "low", "medium", "high", "very high"],
    ["small", "medium", "large"],
    ["false", "true"],
]
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DIGITS = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)([km]\b)?")
_BELOW = re.compile(r"<|≤|under |below |less than |up to ")
_ABOVE = re.compile(r">|≥|over |above |more than ")
_MOST_WITHOUT_DIGITS = 0.34


def natural_order(levels: Sequence[str]) -> list[str] | None:
    """None for names that have no order of their own."""
    lowered = {level.lower() for level in levels}
    key: Callable[[str], Any]
    if all(map(_NUMBER.fullmatch, levels)):
        key = float
    elif scale := next((scale for scale in _SCALES if lowered <= set(scale)), None):
        return sorted(levels, key=lambda level: scale.index(level.lower()))
    elif sum(not _DIGITS.search(level) for level in levels) <= _MOST_WITHOUT_DIGITS * len(levels):
        # Only beside thousands is an m taken for millions, and not for months or metres.
        has_thousands = any(unit == "k" for level in lowered for _, unit in _DIGITS.findall(level))
        key = partial(_by_its_numbers, units={"k": 1e3, "m": 1e6} if has_thousands else {})
    else:
        return None
    return sorted(levels, key=key)


def _by_its_numbers(level: str, units: Mapping[str, float]) -> tuple[Any, ...]:
    """For bands such as "under 15K" and "15-24K", dates, "Jan 2024", and codes such as "Q2"."""
    text = level.lower()
    side = -1 if _BELOW.match(text) else 1 if _ABOVE.match(text) else 0
    text = _ABOVE.sub("", _BELOW.sub("", text)) if side else text
    found = list(_DIGITS.finditer(text))
    if not found:
        return True, text
    opening = text[: found[0].start()].strip(" -$€£")
    numbers = _amounts(found, units)
    for months in _SCALES[0], _SCALES[2]:
        if opening in months:
            opening, numbers = "", [*numbers, months.index(opening)]
    return False, opening, numbers[0], side, numbers[1:], text


def _amounts(found: Sequence[re.Match[str]], units: Mapping[str, float]) -> list[float]:
    """The last unit holds for the 15 of "15-24K" too, but not for the 500 of "500-1K"."""
    written = [(float(each[1].replace(",", "")), each[2]) for each in found]
    last, last_unit = written[-1]
    return [
        number * units.get(unit or (last_unit if number <= last else ""), 1)
        for number, unit in written
    ]
