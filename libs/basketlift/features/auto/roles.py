"""What each column of an event table is good for, going by its name and its values."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from basketlift.features.auto.profiles import Profile
from basketlift.features.suitability import is_identifier

_CODED = re.compile(r"(^|_)(no|nr|num|number|code|zip|postcode|sku|upc|ean|type|category|via)$")
_CALENDAR = re.compile(r"(^|_)(year|quarter|month|week|weekday|dow|date_key|date_id)$")
_AMOUNT = re.compile(r"amount|revenue|sales|spend|value|total|score|points")
_PRICE = re.compile(r"price|paid|fee|cost|quantity|qty")
_ENDING = re.compile(
    r"(^|_)(end|ended|until|clos|ship|deliver|discharg|dischtime|resol|paid|repaid|return|cancel|"
    r"complet|finish|settl|default|updat|modif|last|outtime|stop)"
)
_STATE = re.compile(
    r"(^|_)(status|outcome|resolution|final|closed|resolved|repaid|returned|refunded|cancell?ed|"
    r"default(ed|_flag|$)|(charged?|writ(e|ten))_?off|churned|readmitted|outstanding|recovered|"
    r"recoveries|views|likes|votes|"
    r"(view|answer|comment|like|vote|reply|favou?rite)_count)(_|$)"
)
_ACCRUED = re.compile(
    r"(^|_)(state|result|paid|default|late|balance|duration|stay|los|count|score)(_|$)"
)
_STOCK = re.compile(r"(^|_)(in_stock|on_hand|on_order|inventory_level|stock_(qty|quantity))(_|$)")
"""In a table that is looked up, these are today's figures and follow later sales."""
_READING = re.compile(r"((test|lab|numeric)_)?(value|result|reading|measurement|score)(_?num)?")
_READING_KIND = re.compile(
    r"(\w+_)?(test|analyte|measure|metric|parameter|sensor|indicator|vital|observation|loinc)"
    r"(_?(name|code|type|id))?"
)
_FOLLOWS_TIME, _SAME_NUMBER, _LEAST_FILLED = 0.95, 0.98, 0.02


class Columns(NamedTuple):
    """What is known of a table's columns before its values are read."""

    kinds: Mapping[str, str | None]
    """Number, category or date."""
    own: Collection[str]
    """Those that came by no lookup."""
    ids: Collection[str] = ()
    wanted: Collection[str] = ()
    """Those that the label reads."""
    trusted: Collection[str] = ()
    is_updated: bool = False
    """Whether the table has a key, by which a row may be written again."""
    of_headers: Collection[str] = ()
    """Those of an order, a loan or the like, which each of its rows repeats."""


class Part(NamedTuple):
    """Each list has the most promising column first."""

    numbers: list[str]
    labels: list[str]
    """Text and ids."""

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.labels]


class Roles(NamedTuple):
    varying: Part
    fixed: Part
    """The same in all of an entity's events."""
    late: Part
    """Known once a row has `ended`."""
    ended: str | None
    """The date at which a row was finished, if that comes after its time."""
    unsafe: list[str]
    """Changed after a row's time, and nobody knows when."""
    shared: list[str]
    """Numbers that several rows repeat, as lines do an order's freight. They are not summed."""

    @property
    def reading(self) -> str | None:
        """The number that holds measurements of several kinds, such as a laboratory's."""
        return next(filter(_READING.fullmatch, self.varying.numbers), None)

    @property
    def reading_kind(self) -> str | None:
        """The label that says what it measured."""
        kinds = filter(_READING_KIND.fullmatch, self.varying.labels)
        return next(kinds, None) if self.reading else None


def is_an_ending(date: str) -> bool:
    """Whether a date's name says that it is set or moved after its row was made."""
    return _ENDING.search(date) is not None


def roles_of(profile: Profile, columns: Columns, dated: bool) -> Roles:
    kinds, own = columns.kinds, columns.own
    filled = [c for c in kinds if profile.levels(c) > 1 and profile.filled(c) >= _LEAST_FILLED]
    dates = [column for column in filled if kinds[column] == "date"]
    endings = [c for c in dates if dated and is_an_ending(c) and profile.share_later(c) > 0.1]
    ended = max(
        (column for column in endings if column in own), key=profile.share_later, default=None
    )

    def promise(column: str) -> tuple[int, ...]:
        by_name = -len(_AMOUNT.findall(column)), not _PRICE.search(column)
        is_a_flag = kinds[column] == "number" and profile.levels(column) <= 2
        return is_a_flag, column not in columns.wanted, column not in own, *by_name

    plain = [c for c in filled if c not in dates and not _is_the_calendar(c, kinds[c])]
    usable = sorted(plain, key=promise)
    changed = [c for c in usable if dated and _changes_later(c, profile, columns, endings)]
    late = [column for column in changed if ended and column in own]
    on_time = [column for column in usable if column not in changed]
    fixed = [column for column in on_time if column in profile.fixed]
    numbers, labels = _part([column for column in on_time if column not in fixed], profile, columns)
    shared = [
        c
        for c in numbers
        if c not in columns.wanted and (c in columns.of_headers or (dated and profile.is_shared(c)))
    ]
    return Roles(
        varying=Part([column for column in numbers if column not in shared], labels),
        fixed=_part(fixed, profile, columns),
        late=_part(late, profile, columns),
        ended=ended,
        unsafe=[column for column in changed if column not in late],
        shared=shared,
    )


def _is_the_calendar(column: str, kind: str | None) -> bool:
    return kind == "number" and _CALENDAR.search(column) is not None


def _changes_later(column: str, profile: Profile, columns: Columns, endings: list[str]) -> bool:
    is_own = column in columns.own
    beside = [ending for ending in endings if (ending in columns.own) == is_own]
    if column in columns.trusted:
        return False
    if _STOCK.search(column) and not is_own and column not in columns.wanted:
        return True
    if not beside:
        # Asking about a column says that it is known at its row's time.
        may_be_rewritten = (columns.is_updated or not is_own) and column not in columns.wanted
        return may_be_rewritten and _STATE.search(column) is not None
    if _STATE.search(column) or _ACCRUED.search(column):
        return True
    # A product's end goes with its category, and does not settle it.
    return is_own and any(profile.tells_whether_filled(column, ending) for ending in beside)


def _part(names: list[str], profile: Profile, columns: Columns) -> Part:
    def is_a_measure(name: str) -> bool:
        is_a_code = name in columns.ids or is_identifier(name) or _CODED.search(name)
        return columns.kinds[name] == "number" and not is_a_code

    return Part(
        _different_numbers(profile, filter(is_a_measure, names)),
        _different_labels(profile, [name for name in names if not is_a_measure(name)]),
    )


def _different_numbers(profile: Profile, columns: Iterable[str], most: int = 30) -> list[str]:
    kept: list[str] = []
    for column in columns:
        if len(kept) == most or profile.correlation(column) >= _FOLLOWS_TIME:
            continue
        if all(profile.correlation(column, other) < _SAME_NUMBER for other in kept):
            kept.append(column)
    return kept


def _different_labels(profile: Profile, columns: Iterable[str], most: int = 30) -> list[str]:
    """Of columns with the same levels, one that people can read rather than an id."""
    columns, kept = list(columns), list[str]()
    for column in sorted(columns, key=is_identifier):
        if len(kept) < most and not any(profile.are_alike(column, other) for other in kept):
            kept.append(column)
    return [column for column in columns if column in kept]
