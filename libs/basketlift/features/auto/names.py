"""What the names of a table's columns say of them."""

import re

from basketlift.features.suitability import is_identifier

_CODED = re.compile(r"(^|_)(no|nr|num|number|code|zip|postcode|sku|upc|ean|type|category|via)$")
_NUMBERED_THING = re.compile(
    r"flight|train|route|gate|station|stop|store|shop|branch|site|plot|ward|room|district|region|"
    r"account|invoice|order|ticket|product|item|article|channel|campaign|machine|team|course"
)
CALENDAR = re.compile(
    r"(^|_)(year|quarter|month|week|weekday|dow|date_key|date_id|day_of_(week|month|year))$"
)
PARTS_OF_A_TIME = {"day": (1, 31), "minute": (0, 59), "second": (0, 59)}
"""Where their values keep to these ranges."""
CLOCK = re.compile(r"(^|_)(time|hour|hhmm|hour_of_day)$")
POSITION = re.compile(r"(^|_)(lat|latitude|lon|lng|longitude)$")
_MONEY = re.compile(r"amount|revenue|sales|spend|total")
AMOUNT = re.compile(rf"{_MONEY.pattern}|value|score|points")
PRICE = re.compile(r"price|paid|fee|cost|quantity|qty")
BALANCE = re.compile(r"(^|_)(balance|bal)(_after|_before)?$")
RATE = re.compile(
    r"(^|_)(rate|ratio|pct|percent(age)?|avg|average|mean|median|per|rating|stars|rank|age)(_|$)"
)
_ENDING = re.compile(
    r"(^|_)(end|ended|until|clos|ship|deliver|discharg|dischtime|resol|paid|repaid|return|cancel|"
    r"complet|finish|settl|default|updat|modif|last|outtime|stop)"
)
PLANNED = re.compile(
    r"due|requir|expect|expir|sched|plan|promis|valid|matur|deadline|renew|next|start|begin|"
    r"arriv|depart|check_?(in|out)|travel|appointment|event"
)
"""Dates that lie ahead of their row, and are known with it."""
STATE = re.compile(
    r"(^|_)(status|outcome|resolution|final|closed|resolved|repaid|returned|refunded|cancell?ed|"
    r"default(ed|_flag|$)|(charged?|writ(e|ten))_?off|churned|readmitted|outstanding|recovered|"
    r"recoveries|views|likes|votes|"
    r"(view|answer|comment|like|vote|reply|favou?rite)_count)(_|$)"
)
ACCRUED = re.compile(
    r"(^|_)(state|result|paid|default|late|balance|duration|stay|los|count|score)(_|$)"
)
OF_TODAY = re.compile(
    r"(^|_)(in_stock|on_hand|on_order|inventory_level|stock_(qty|quantity)|"
    r"discontinued|delisted|obsolete|deleted|archived)(_|$)|(^|_)is_(active|available|current)$"
)
"""In a table that is looked up, these are today's figures and follow later sales."""
READING = re.compile(r"((test|lab|numeric)_)?(value|result|reading|measurement|score)(_?num)?")
READING_KIND = re.compile(
    r"(\w+_)?(test|analyte|measure|metric|parameter|sensor|indicator|vital|observation|loinc)"
    r"(_?(name|code|type|id))?"
)


def is_an_ending(date: str) -> bool:
    """Whether a date's name says that it is set or moved after its row was made."""
    return _ENDING.search(date) is not None


def is_a_code(column: str) -> bool:
    return is_identifier(column) or bool(_CODED.search(column) or _NUMBERED_THING.fullmatch(column))


def is_paid(number: str) -> bool:
    return bool(_MONEY.search(number) or PRICE.search(number))


def is_added_up(number: str) -> bool:
    return is_paid(number) or READING.fullmatch(number) is not None
