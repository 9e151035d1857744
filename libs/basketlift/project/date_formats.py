"""The `format` of a date column, in Spark's letters (dd/MM/yyyy) or strftime's (%d/%m/%Y)."""

import re
from functools import cache

COUNTED_FORMATS = ("spreadsheet", "epoch_seconds", "epoch_millis")

_MONTH_NAME = (
    r"(?P<month_name>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_FRACTION = r"(?P<fraction>\d{1,6})\d*"
_ZONE = r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+](?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)"
_HALF = r"(?P<half>[ap])\.?m\.?"
# Oracle and DB2 put points between the parts of a time, and SAS a colon before it.
_ANY_TIME = (
    r"(?:(?:T|,? +(?:at |- )?|[-:_])(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    rf"(?:[:.](?P<second>\d\d)(?:[.,:]{_FRACTION})?)? ?(?:{_HALF})? ?{_ZONE}?)?"
)
_PARTS = {
    "yyyy|%Y": r"(?P<year>\d{4})",
    "yy|%y": r"(?P<short_year>\d\d)",
    "MMMM?|%[bB]": _MONTH_NAME,
    "MM?|%-?m": r"(?P<month>\d\d?)",
    "dd?|%-?d": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "HH?|hh?|%[HI]": r"(?P<hour>\d\d?)",
    "mm|%M": r"(?P<minute>\d\d)",
    "ss|%S": r"(?P<second>\d\d)",
    "S+|%f": _FRACTION,
    "a|%p": _HALF,
    "X+|x+|Z+|%z": _ZONE,
    "E+|%[aA]": _WEEKDAY,
    " ": r"[,.]? +",
    "'?T'?": "T",
}


@cache
def date_pattern(date_format: str) -> str:
    """A regular expression with a named group for each part of the date.

    A format that names a day but no hour takes any usual time of day after the date. Raises
    ValueError for a format that cannot be understood.
    """
    tokens = re.findall("|".join([*_PARTS, "."]), date_format)
    pieces = [_piece(token, date_format) for token in tokens]
    if all(piece.startswith("(?P<") for piece in pieces) and _MONTH_NAME not in pieces:
        # With nothing between the parts, only their width tells them apart.
        pieces = [piece.replace(r"\d\d?", r"\d\d") for piece in pieces]
    pattern = "".join(pieces)
    if "year>" not in pattern or len(set(re.findall(r"<\w+>", pattern))) < pattern.count("(?P<"):
        raise ValueError(f"'{date_format}' must name the year, and no part twice: try dd/MM/yyyy")
    if "<minute>" in pattern and "<hour>" not in pattern:
        raise ValueError(f"'{date_format}' has minutes but no hour: the month is MM, or %m")
    time = "" if "<hour>" in pattern or "<day>" not in pattern else _ANY_TIME
    return rf"(?i)^(?:{_WEEKDAY},? )?{pattern}{time}$"


def _piece(token: str, date_format: str) -> str:
    for spelling, piece in _PARTS.items():
        if re.fullmatch(spelling, token):
            return piece
    if token == "%" or (token.isascii() and token.isalpha()):
        raise ValueError(f"'{token}' in '{date_format}' is no part of a date: try dd/MM/yyyy")
    return re.escape(token)
