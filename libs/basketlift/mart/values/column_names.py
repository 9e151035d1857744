"""What a column's name plainly says about its values."""

import re

from basketlift.project.tables import Table

_IDENTIFIER = re.compile(
    r"(^|_)(id|key|code|no|nr|number|sku|upc|ean|zip|postcode|invoice|order|account|phone)$"
)
# Such as sales_per_day and revenue_to_date, but not valid_to_date.
_QUANTITY = re.compile(
    r"(^|_)(per|by|days|count|num|sum|total|amount|qty)_.*(?<!_date)$|(^|_)per_"
    r"|(?<!valid)(?<!effective)(?<!eff)(?<!active)(?<!period)_to_?date$"
    r"|_(last|this|next|prev|prior)_(day|week|month|period)$|_(diff|delta)$"
)
_NO_DATE = "candi|man|vali|consoli|accommo|liqui|se|to_?"
_DATE = re.compile(
    rf"^(?!(.*_)?({_NO_DATE})date$)(?!(.*_)?update$).*(date|datum|timestamp)$|(^|_)to_date$"
    r"|(^|_)(dt|ts|dob|datetime)$|(?<!add)_(at|on)$|^day$|^(date|dt)_(of_.*|[a-z]+ed)$"
)
_WHEN = re.compile(
    r"(^|_)(date|dt|datum|fecha|data)_|datekey$|^c\d+$|^(first_|last_)?([a-z]+ed|due|seen|paid)$"
    r"|(^|_)(day|week|month|period|time|from|until|since|start|end|born|birth|birthday|expiry"
    r"|expires|expiration|maturity|update|fecha|ymd|yyyymmdd|valid_to|effective_to|[a-z]{2}dat)$"
)
_PAST = re.compile(
    r"birth|born|(^|_)(dob|bday|bdate)($|_)|geburt|naissance|nacimiento|nascita|nascimento"
)
_FUTURE = re.compile(r"expir|matur|renew|retire|(^|_)(exp|due|ends?|until|to|thru)($|_)")


def is_identifier(name: str, table: Table) -> bool:
    """Whether a column names things, to judge by its own name or by its use."""
    joined = [column for columns in table.lookup.values() for column in columns]
    return name != table.time and bool(_IDENTIFIER.search(name) or name in (*table.key, *joined))


def is_code(name: str) -> bool:
    """Whether 250.1 and 250.10 are two things under this name, as in icd_code."""
    return bool(re.search(r"(^|_)(id|code|sku)$", name)) and not _QUANTITY.search(name)


def says_date(name: str) -> bool:
    """Whether even a count of days or seconds is a date under this name, as in order_date."""
    return bool(_DATE.search(name)) and not _QUANTITY.search(name)


def allows_date(name: str) -> bool:
    """Whether 20240115 is a date under this name, as in `joined`, or in a file without names."""
    return says_date(name) or (bool(_WHEN.search(name)) and not _QUANTITY.search(name))


def years_ahead(name: str) -> int:
    """How far past this year a two-digit year may lie."""
    return 0 if _PAST.search(name) else 40 if _FUTURE.search(name) else 10
