"""What the names of tables and columns say about their part in a mart."""

import re
from enum import Enum
from functools import cache

_ID_WORDS = "id|key|code|cd|no|nr|num|nbr|number|nummer|ref|uuid|guid|sk|pk|fk"
_FILLERS = re.compile(
    rf"{_ID_WORDS}|dim|fact|fct|tbl|stg|raw|data|dataset|table|master|header|unique|[a-z]"
)
_GLUED_ID = re.compile(r"(?<=[a-z]{3})(id|key|code|no|nr|num|number|nummer)$")
_ENDS_LIKE_ONE = re.compile(r"(paid|valid|void|fluid|liquid|hybrid|rapid|acid|casino|turkey)$")


class Kind(Enum):
    """What an id stands for. The values are patterns for the last word of its name."""

    PERSON = (
        "cust(omer)?|cliente?|kund(en?)?|klant|household|hh|hshd|member|mbr|user|usr|shopper|buyer"
        "|subscriber|patient|student|learner|donor|guest|passenger|player|visitor|borrower|person"
        "|people|consumer|reader|listener|viewer|rider|tenant|policyholder|patron|applicant|contact"
    )
    ACCOUNT = "account|acct|konto|card|email|msisdn|policy|contract|subscription|loan|company"
    STAFF = "employee|emp|staff|cashier|agent|rep|clerk|doctor|physician|provider|teacher|operator"
    THING = (
        "product|prod|item|article|artikel|produkt|produit|producto|sku|upc|ean|stock|material|part"
        "|book|movie|film|track|drug|medication|(sub)?category|brand|coupon|promotion|currency"
    )
    PLACE = (
        "store|shop|branch|site|location|region|territory|city|country|state|geography|warehouse"
        "|zip|postal|channel|supplier|vendor|merchant|manufacturer|shipper|clinic|till|terminal"
    )
    BASKET = (
        "basket|order|invoice|transaction|txn|trans|receipt|ticket|cart|bill|session|visit|purchase"
        "|encounter|booking|claim|bon|beleg|bestell(ung)?|auftrags?|rechnungs?|commande|pedido"
    )


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({pattern})s?\d*(_|$)")


MEASURE = _words(
    "qty|quantity|count|cnt|unit|amount|amt|total|sum|price|cost|value|age|year|yr|month|week|day"
    "|hour|hr|minute|second|duration|score|rating|rank|level|size|weight|height|length|percent|pct"
    "|point|line|seq|sequence|position|tenure|balance|income|discount|menge|anzahl"
)
LINE = re.compile(r"(^|_)(line(_?item)?|seq|sequence|pos|position)(_?(no|nr|num|number|id))?$")
QUANTITY = re.compile(r"(^|_)(quantity|qty|units|menge|anzahl)(_ordered|_sold)?$")
PRICE = re.compile(r"price|preis|prix|precio")
EXTENDED = re.compile(r"total|extended|gesamt|(^|_)line_")
"""Prices of a whole line, not of one unit."""
DISCOUNTED = re.compile(r"discount|pct|percent")
OUTLET = re.compile("store|shop|branch|till|terminal")
DISCOUNT = re.compile(r"^discount(_pct|_rate)?$")
MONEY = (
    re.compile(r"(^|_)(sales?|net|line)_?(amount|amt|value|total)(_|$)"),
    _words("revenue|sale|spend|spent|turnover|umsatz"),
    _words("amount|amt|betrag|montant|importe|total|paid|payment_value|dollar|euro|eur|usd|gbp"),
    _words("charge|fee|fare|cost"),
)
"""Sums of money, the likeliest to be what a customer pays first."""
NOT_SPENT = _words(
    "tax|vat|disc|discount|freight|shipping|refund|standard|product|unit|qty|quantity|item|count"
    "|time|minute|second|day|hour|point|balance|limit"
)
CATEGORY = (
    re.compile(r"(?<!sub)(?<!sub_)(categor|kategor)|warengruppe"),
    _words("department|dept|genre|family|group|class|subject|topic|specialty|diagnosis"),
    _words("subcategory|sub_category|type|kind|brand|action|event"),
)
"""Groupings, the likeliest to be worth a question first."""
GOODS = _words(Kind.THING.value)
WORTH = _words("price|value|sale|revenue|count|cnt")
NO_LEVEL = re.compile(r"\W*(other|unknown|misc\w*|none|n/?a|coupon\W.*|postage|manual)?\W*", re.I)
"""Values that name no real category."""
LABEL = (_words("name|title|label|bezeichnung"), _words("description|desc|descr"))
OUTCOME = (
    re.compile(r"^(y|target|label|outcome)$"),
    re.compile(
        r"^(is_|has_|was_)?(churn(ed)?|attrition|exited|bad|fraud(ulent)?|respon(se|ded)|bought"
        r"|purchased?|conver(sion|ted)|redeemed|subscribed|admit(ted)?|readmitted|survived|spam"
        r"|no_?show|cancell?ed|returned|fail(ed|ure)|defaulted|clicked|lapsed|renewed)"
        r"(_flag|_label|_ind|_yn)?$|^target_|_target$"
    ),
    re.compile(r"^(class|default(_.*)?|visit(ed)?|left)$"),
)
"""Outcomes, the surest first. Beside `y`, a `default` is an earlier one, and an input."""
SLOW_OUTCOME = re.compile(
    r"(is_|has_|was_)?(bad|default(ed)?|churn(ed)?|lapsed|renewed|readmitted|returned)"
    r"(_flag|_label|_ind|_yn)?"
)
"""Outcomes that are filled in long after the date of their row."""
PERSONAL = re.compile(r"birth|(^|_)(dob|gender|sex|e_?mail|surname|(first|last)_?name)(_|$)")
"""Columns that a table of people has."""
NO_EVENT = re.compile(r"birth|born|(^|_)dob(_|$)|geburt|naissance|expir|valid|effective")
"""Dates on which nothing happened to the row."""
ASIDE = re.compile(
    r"ship|deliver|requir|updat|modif|load|extract|cancel|clos|discharg|return|liefer"
    r"|schedul|booked|(^|_)(due|end|until|to|last|etl)(_|$)"
)
"""Dates that follow the one on which a row happened, or that only announce it."""
JOINED = re.compile(r"sign_?up|join|regist|first|since|launch|release|hire|install|publish")
"""Dates on which a member of a dimension began."""
ENDING = re.compile(
    r"return|refund|cancel|(^|_)review|(^|_)rating|outcome|status|default|churn|complaint"
)
"""Tables that are filled in some time after the rows that they are about."""
YEAR = re.compile(r"((fiscal|school|academic|tax|report(ing)?)_)?(year|yr|season|jahr)(_?id)?")
"""The year that a row is about, and not that of a birth or a model."""
PART_OF_A_YEAR = re.compile(r"(quarter|month|week|day|term|semester)(_?(id|no|num|number))?")
ANY_FOLDER = re.compile("data|raw|(extract|export|input|table|file|csv)s?|parquet")
VERSION = re.compile(r"valid_?(from|since|start)|effective|^eff_|^(start|from|as_of)(_?date|_dt)?$")


@cache
def is_id(name: str) -> bool:
    words = name.split("_")
    is_marked = re.fullmatch(f"{_ID_WORDS}|sku|upc|ean", words[-1]) or words[0] in ("id", "fk")
    return bool(is_marked or (_GLUED_ID.search(name) and not _ENDS_LIKE_ONE.search(name)))


@cache
def subject(name: str) -> tuple[str, ...]:
    """What a name is about: `dim_customers`, `customer_id` and `c_customerkey` say `customer`."""
    bare = _GLUED_ID.sub("", name) if is_id(name) else name
    return tuple(_singular(word) for word in bare.split("_") if not _FILLERS.fullmatch(word))


def _singular(word: str) -> str:
    return re.sub(r"(?<=ch|sh|ss)es$|(?<![su])s$", "", re.sub("(?<!mov)ies$", "y", word))


@cache
def kind_of(name: str) -> Kind | None:
    last = "".join(subject(name)[-1:])
    return next((kind for kind in Kind if re.fullmatch(kind.value, last)), None)


def is_about(name: str, other: str) -> bool:
    """Whether two names end in the same subject, as `ship_to_cust_no` and `customers` do."""
    ours, theirs = subject(name), subject(other)
    return bool(ours and theirs) and _abbreviates(*sorted((ours[-1], theirs[-1]), key=len))


def _abbreviates(short: str, long: str) -> bool:
    return short == long or (len(short) >= 3 and long.startswith(short))


def is_measure(name: str) -> bool:
    return bool(MEASURE.search(name)) and not is_id(name)


def rank(name: str, patterns: tuple[re.Pattern[str], ...]) -> int | None:
    """The place of the first pattern that the name fits."""
    return next((at for at, pattern in enumerate(patterns) if pattern.search(name)), None)
