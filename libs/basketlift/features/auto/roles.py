"""What each column of an event table is good for, going by its name and its values."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from basketlift.features.auto.profiles import Profile
from basketlift.features.suitability import is_identifier

_CODED = re.compile(r"(^|_)(no|nr|num|number|code|zip|postcode|sku|upc|ean|type|category|via)$")
_CALENDAR = re.compile(r"(^|_)(year|quarter|month|week|weekday|dow)$")
_AMOUNT = re.compile(r"amount|revenue|sales|spend|value|total|score|points")
_PRICE = re.compile(r"price|paid|fee|cost|quantity|qty")
_ENDING = re.compile(
    r"(^|_)(end|ended|until|clos|ship|deliver|discharg|dischtime|resol|paid|repaid|return|cancel|"
    r"complet|finish|settl|default|updat|modif|last|outtime|stop)"
)
_STATE = re.compile(
    r"(^|_)(status|outcome|resolution|final|closed|resolved|repaid|returned|refunded|cancell?ed|"
    r"defaulted|outstanding|recovered|recoveries)(_|$)"
)
_ACCRUED = re.compile(r"(^|_)(state|result|paid|default|late|balance|duration|stay|los|count)(_|$)")
_STOCK = re.compile(r"(^|_)(in_stock|on_hand|on_order|inventory_level|stock_(qty|quantity))(_|$)")
"""In a table that is looked up, these are today's figures and follow later sales."""
_FOLLOWS_TIME, _SAME_NUMBER, _LEAST_FILLED = 0.95, 0.98, 0.02


class Roles(NamedTuple):
    """Each list has the most promising column first."""

    numbers: list[str]
    labels: list[str]
    """Text and ids that vary between an entity's events."""
    traits: list[str]
    """Text that does not."""
    ended: str | None
    """The date at which a row was finished, if that comes after its time."""
    late_numbers: list[str]
    late_labels: list[str]
    """These two are filled in or changed after a row's time."""


def roles_of(
    profile: Profile,
    kinds: Mapping[str, str | None],
    own: Collection[str],
    ids: Collection[str],
    wanted: Collection[str],
    is_updated: bool,
) -> Roles:
    """`kinds` are number, category or date. `own` columns came by no lookup, and the label reads
    the `wanted` ones. A table `is_updated` if it has a key, by which a row may be written again.
    """
    varying = [c for c in kinds if profile.levels(c) > 1 and profile.filled(c) >= _LEAST_FILLED]
    varying = [c for c in varying if c in own or c in wanted or not _STOCK.search(c)]
    dates = [c for c in varying if kinds[c] == "date"]
    endings = [c for c in dates if c in own and _ENDING.search(c) and profile.share_later(c) > 0.1]
    ended = max(endings, key=profile.share_later, default=None)

    def is_late(column: str) -> bool:
        if column in wanted or not (ended or is_updated):
            return False
        if _STATE.search(column) and column in own:
            return True
        return any(
            column in own and (_ACCRUED.search(column) or profile.tells_whether_filled(column, end))
            for end in endings
        )

    def promise(column: str) -> tuple[int, ...]:
        by_name = -len(_AMOUNT.findall(column)), not _PRICE.search(column)
        return column not in wanted, column not in own, *by_name

    late = [column for column in varying if column not in dates and is_late(column)]
    usable = sorted((column for column in varying if column not in dates), key=promise)
    counted = [c for c in usable if kinds[c] == "number" and not _CALENDAR.search(c)]
    measured = [c for c in counted if not (c in ids or is_identifier(c) or _CODED.search(c))]
    coded = [c for c in usable if kinds[c] == "category" or (c in counted and c not in measured)]
    on_time = [column for column in coded if column not in late]
    has_history = profile.occasions_an_entity > 1.2
    fixed = [c for c in on_time if has_history and profile.is_fixed_within(c, profile.entities)]
    return Roles(
        numbers=_different_numbers(profile, [column for column in measured if column not in late]),
        labels=_different_labels(profile, [column for column in on_time if column not in fixed]),
        traits=_different_labels(profile, [c for c in fixed if kinds[c] == "category"]),
        ended=ended,
        late_numbers=[column for column in measured if column in late],
        late_labels=[column for column in coded if column in late],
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
