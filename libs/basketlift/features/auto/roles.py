"""What each column of an event table is good for, going by its name and its values."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import groupby
from typing import NamedTuple

from basketlift.features.auto import measures, names
from basketlift.features.auto.counts import Counts, counts_of, is_a_rate
from basketlift.features.auto.profiles import Profile
from basketlift.features.suitability import is_identifier
from basketlift.features.sweeps import DAY

_PASSING = 0.2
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
    """Numbers that are not summed: an order's freight on its lines, a balance, a course's day."""
    traits: list[str]
    """Varying numbers that describe a thing that was paid for, such as its stock level."""
    scales: list[str]
    """Varying numbers that may be marks, which one moment's rows do not add up."""
    counts: Counts | None
    reading: str | None
    """The number that holds measurements of several kinds, such as a laboratory's."""
    reading_kind: str | None
    """The label that says what it measured."""


def roles_of(profile: Profile, columns: Columns, dated: bool) -> Roles:
    kinds, own = columns.kinds, columns.own
    filled = [c for c in kinds if profile.levels(c) > 1 and profile.filled(c) >= _LEAST_FILLED]
    dates = [column for column in filled if kinds[column] == "date"]
    later = [column for column in dates if dated and profile.share_later(column) > 0.1]
    endings = list(filter(names.is_an_ending, later))
    recorded = [c for c in later if c in own and (c in endings or not names.PLANNED.search(c))]
    ended = max(recorded, key=lambda c: (c in endings, profile.share_later(c)), default=None)

    def promise(column: str) -> tuple[int, ...]:
        by_name = -len(names.AMOUNT.findall(column)), not names.PRICE.search(column)
        is_a_flag = kinds[column] == "number" and profile.levels(column) <= 2
        return is_a_flag, column not in columns.wanted, column not in own, *by_name

    plain = [c for c in filled if c not in dates and not _is_the_calendar(c, profile, columns)]
    usable = sorted(plain, key=promise)
    doubted = [column for column in usable if dated and column not in columns.trusted]
    telling = [c for c in doubted if c in own and _tells_of_any(c, profile, columns, recorded)]
    changed = [c for c in doubted if c in telling or _changes_later(c, columns, endings)]
    # A date with a neutral name settles only the columns whose values go with it.
    late = [column for column in changed if column in own] if ended in endings else telling
    on_time = [column for column in usable if column not in changed]
    fixed = [column for column in on_time if column in profile.fixed]
    changing = [column for column in on_time if column not in fixed]
    numbers, labels = _part(changing, profile, columns)
    is_shared = cache(lambda number: _is_shared(number, profile, columns, dated))
    # Two numbers that go closely together are both tried, as their ratio may tell most.
    counts = counts_of(
        profile, [c for c in changing if _may_count(c, columns) and not is_shared(c)]
    )
    rates = _rates(numbers, counts, profile, columns) if dated and counts else []
    shared = [column for column in numbers if column in rates or is_shared(column)]
    shared.sort(key=lambda column: _says_where_or_when(column, profile))
    varying = Part([column for column in numbers if column not in shared], labels)
    reading, reading_kind = _reading(varying, profile, columns)
    if reading and reading_kind:
        varying = _beside_a_reading(varying, reading, reading_kind, profile, columns.wanted)
    equals = (list(each) for _, each in groupby(varying.numbers, promise))
    ordered = [column for each in equals for column in measures.most_telling_first(profile, each)]
    return Roles(
        varying=Part(ordered, varying.labels),
        fixed=_part(fixed, profile, columns),
        late=_part(late, profile, columns),
        ended=ended,
        unsafe=[column for column in changed if column not in late],
        shared=shared,
        traits=_traits(ordered, columns),
        scales=[c for c in ordered if not names.is_paid(c) and measures.is_a_scale(profile, c)],
        counts=counts,
        reading=reading,
        reading_kind=reading_kind,
    )


def _may_count(name: str, columns: Columns) -> bool:
    return name in columns.own and _is_a_measure(name, columns) and not names.is_paid(name)


def _rates(numbers: list[str], counts: Counts, profile: Profile, columns: Columns) -> list[str]:
    plain = [c for c in numbers if c not in columns.wanted and not names.is_added_up(c)]
    return [column for column in plain if is_a_rate(profile, column, counts)]


def _traits(numbers: list[str], columns: Columns) -> list[str]:
    """Where a row has no amount of its own, a looked-up one stands in, as a film's length does."""
    if not any(names.is_paid(column) for column in numbers if column in columns.own):
        return []
    return [c for c in numbers if c not in {*columns.own, *columns.wanted} and not names.is_paid(c)]


def _named_reading(numbers: Iterable[str], labels: Iterable[str]) -> tuple[str, str] | None:
    number = next(filter(names.READING.fullmatch, numbers), None)
    kind = next(filter(names.READING_KIND.fullmatch, labels), None)
    return (number, kind) if number and kind else None


def _is_shared(number: str, profile: Profile, columns: Columns, dated: bool) -> bool:
    is_a_reading = number in columns.own and _named_reading([number], columns.kinds)
    if number in columns.wanted or is_a_reading:
        return False
    is_no_amount = dated and (
        profile.is_shared(number)
        or measures.counts_days(profile, number)
        or _is_a_standing(number, profile)
    )
    return is_no_amount or number in columns.of_headers or _says_where_or_when(number, profile)


def _says_where_or_when(number: str, profile: Profile) -> bool:
    is_a_clock = names.CLOCK.search(number) and measures.is_a_time_of_day(profile, number)
    return bool(is_a_clock or names.POSITION.search(number))


def _is_a_standing(number: str, profile: Profile) -> bool:
    """Instalments carry over too, and are to be added up."""
    if names.BALANCE.search(number) or names.RATE.search(number):
        return True
    return not names.is_added_up(number) and measures.carries_over(profile, number)


def _reading(varying: Part, profile: Profile, columns: Columns) -> tuple[str | None, str | None]:
    """By their names, or else by their values. Money can be added up over any kinds."""
    if by_name := _named_reading(*varying):
        return by_name
    own = [c for c in varying.numbers if c in columns.own and c not in columns.wanted]
    measured = [c for c in own if not names.is_paid(c)]
    return measures.panel_reading(profile, measured, varying.labels) or (None, None)


def _beside_a_reading(
    varying: Part, reading: str, kind: str, profile: Profile, wanted: Collection[str]
) -> Part:
    pooled = {c for c in varying.numbers if measures.has_scales_by_kind(profile, c, kind)}
    spelt = {c for c in varying.labels if measures.spells_out(profile, c, reading, kind)}
    useless = (pooled | spelt) - {reading, *wanted}
    return Part(*([column for column in each if column not in useless] for each in varying))


def _is_the_calendar(column: str, profile: Profile, columns: Columns) -> bool:
    """By its name, or as an id that each day has one of, and that does not come round again."""
    if columns.kinds[column] == "number" and names.CALENDAR.search(column):
        return True
    if (span := names.PARTS_OF_A_TIME.get(column)) and measures.keeps_to(profile, column, *span):
        return True
    is_a_label = is_identifier(column) or columns.kinds[column] == "category"
    if not is_a_label or column in columns.wanted or profile.persistence(column) >= _PASSING:
        return False
    days = (profile.times - profile.times.min()) // DAY
    is_everyones = profile.levels(column) < _PASSING * (profile.occasions.max() + 1)
    return is_everyones and profile.is_fixed_within(column, days)


def _changes_later(column: str, columns: Columns, endings: list[str]) -> bool:
    is_own = column in columns.own
    beside = [ending for ending in endings if (ending in columns.own) == is_own]
    if names.OF_TODAY.search(column) and not is_own and column not in columns.wanted:
        return True
    if not beside:
        # Asking about a column says that it is known at its row's time.
        may_be_rewritten = (columns.is_updated or not is_own) and column not in columns.wanted
        return may_be_rewritten and names.STATE.search(column) is not None
    return bool(names.STATE.search(column) or names.ACCRUED.search(column))


def _tells_of_any(column: str, profile: Profile, columns: Columns, dates: list[str]) -> bool:
    """Whether its values say if one of these later dates has come, or when it will."""
    is_number = columns.kinds[column] == "number"
    return any(
        profile.tells_whether_filled(column, date)
        or (is_number and measures.tells_when(profile, column, date))
        for date in dates
    )


def _is_a_measure(name: str, columns: Columns) -> bool:
    return columns.kinds[name] == "number" and not (name in columns.ids or names.is_a_code(name))


def _part(chosen: list[str], profile: Profile, columns: Columns) -> Part:
    return Part(
        _different_numbers(profile, [name for name in chosen if _is_a_measure(name, columns)]),
        _different_labels(profile, [name for name in chosen if not _is_a_measure(name, columns)]),
    )


def _different_numbers(profile: Profile, columns: Iterable[str], most: int = 30) -> list[str]:
    kept: list[str] = []
    for column in columns:
        if len(kept) == most or profile.correlation(column) >= _FOLLOWS_TIME:
            continue
        if measures.is_a_counter(profile, column):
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
