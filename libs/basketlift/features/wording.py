"""Plain words for features, which people read in each row's reasons."""

import re
import textwrap

from basketlift.project.periods import Duration
from basketlift.words import plural_of

RATE_DAYS = 30
_LONGEST_SQL = 60
_UNITS = {"d": "day", "w": "week", "mo": "month"}


def words(name: str) -> str:
    return name.replace("_", " ")


def thing(column: str) -> str:
    """What one of a column's values is, as in `basket_id`: basket."""
    return words(re.sub(r"(?<=.)_(id|key|number|no|nr|code|name)$", "", column))


def plural(column: str) -> str:
    one = thing(column)
    return one if _is_plural(one) else plural_of(one)


def events_of(table: str) -> str:
    """What a table's rows are, as in `sales`, or `web log events`."""
    return words(table) if _is_plural(table) else f"{words(table)} events"


def event_of(table: str) -> str:
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|s$", "", re.sub(r"ies$", "y", events_of(table)))


def length(window: Duration) -> str:
    """As in "the last 6 months", or "the next week"."""
    unit = _UNITS[window.unit]
    return unit if window.count == 1 else f"{window.count} {unit}s"


def span(window: Duration) -> str:
    return "the whole history" if window.endless else f"the last {length(window)}"


def during(window: Duration, dated: bool) -> str:
    """For means, extremes and shares."""
    return "" if not dated else " so far" if window.endless else f" in {span(window)}"


def brief(sql: str) -> str:
    """A condition or an expression on one line, short enough for a title."""
    return textwrap.shorten(sql, _LONGEST_SQL, placeholder=" ...")


def _is_plural(name: str) -> bool:
    return re.search(r"[^siu]s$", name) is not None
