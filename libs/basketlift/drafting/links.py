"""Which columns of one table hold the keys of another, to judge by their names and values."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pyarrow.compute as pc

from basketlift.drafting import names
from basketlift.drafting.columns import MISSING, Codes, Column, Numbers, combined, pick
from basketlift.drafting.keys import Key, is_own_id, natural_key, single_keys, version_time
from basketlift.drafting.sketches import Sketch

_MOST_KEYS, _MOST_ROLES = 4, 3
_NEARLY_ALL = 0.99
_NAMED_OVERLAP, _UNNAMED_OVERLAP = 0.3, 0.9
_FEWEST_TEXTS, _FEWEST_NUMBERS, _FEWEST_COUNTED = 3, 8, 25
_LONG_TEXT = 4
_SPARSE = 0.5
_FAR_FROM_ZERO = 1000


@dataclass(frozen=True, eq=False)
class Link:
    child: Sketch
    on: Key
    parent: Sketch
    key: Key
    found: float
    """The share of the child's different values that the parent has."""
    is_named: bool
    """Whether the names agree too."""

    def parent_rows(self) -> Codes:
        """For each row of the child, the parent's last row with its key."""
        sides = []
        for own, theirs in zip(self.on, self.key, strict=True):
            column, key = self.child.columns[own], self.parent.columns[theirs]
            sides.append(np.concatenate([key.codes, pick(_places(column, key), column.codes)]))
        keys, wanted = np.split(combined(sides), [self.parent.rows])
        row_of = np.full(max(keys.max(initial=0), wanted.max(initial=0)) + 1, MISSING)
        row_of[keys[keys != MISSING]] = np.flatnonzero(keys != MISSING)
        return pick(row_of, wanted)


def find_links(sketches: Sequence[Sketch]) -> list[Link]:
    """Lookups that can stand together: one key a table, one table a column, and no circle."""
    keys = {sketch: _keys_to_look_up(sketch) for sketch in sketches}
    candidates = [
        link
        for child, parent in permutations(sketches, 2)
        for key in keys[parent]
        for link in _links_to(child, parent, key)
    ]
    links: list[Link] = []
    for link in sorted(_without_doubtful(candidates), key=_preference):
        if _fits(link, links):
            links.append(link)
    for link in _composite_links(sketches, tuple(links)):
        if _fits(link, links):
            links.append(link)
    return [link for link in links if not _is_implied(link, links)]


def _is_implied(link: Link, links: Sequence[Link]) -> bool:
    """Whether a lookup by more columns brings the same rows along."""
    wider = (
        other
        for other in links
        if other.child is link.child and set(link.on) < set(other.on) and other.found >= _NEARLY_ALL
    )
    return any(link.parent in _reached(other.parent, links) for other in wider)


def _reached(sketch: Sketch, links: Sequence[Link]) -> set[Sketch]:
    """The table, and all that it looks up by any path."""
    found, waiting = {sketch}, [sketch]
    while waiting:
        child = waiting.pop()
        parents = {link.parent for link in links if link.child is child} - found
        found |= parents
        waiting += parents
    return found


def _keys_to_look_up(sketch: Sketch) -> list[Column]:
    """To look up the refund of an order would show it on the day of the order."""
    first = next(iter(sketch.columns.values()), None)
    versioned = [
        column
        for column in sketch.columns.values()
        if 1 < column.distinct < column.filled
        and not column.is_date
        and (is_own_id(sketch, column.name) or column is first)
        and version_time(sketch, column.name)
    ]
    keys = single_keys(sketch)[:_MOST_KEYS] + versioned
    is_ending = names.ENDING.search(sketch.name)
    return [key for key in keys if not is_ending or is_own_id(sketch, key.name)]


def _links_to(child: Sketch, parent: Sketch, key: Column) -> Iterator[Link]:
    for column in child.columns.values():
        if column.is_date != key.is_date or not column.distinct:
            continue
        if key.distinct < key.filled * _NEARLY_ALL and column.distinct == column.filled:
            continue  # It is the versions that belong to this row.
        is_named = _names_agree(child, column, parent, key)
        if not is_named and not _could_link_unnamed(column, parent, key):
            continue
        shared = int((_places(column, key) != MISSING).sum())
        found = shared / column.distinct
        if is_named:
            # The opening of a large table may hold none of the keys that are asked for.
            is_unseen = not parent.is_whole and is_own_id(parent, key.name)
            holds = is_unseen or shared >= _NAMED_OVERLAP * min(column.distinct, key.distinct)
        elif column.is_integer and key.is_integer:
            holds = found >= _UNNAMED_OVERLAP and _numbers_tell(child, column, key)
        else:
            holds = found >= _UNNAMED_OVERLAP and _texts_tell(column)
        if holds:
            yield Link(child, (column.name,), parent, (key.name,), found, is_named)


def _places(column: Column, key: Column) -> Codes:
    """For each level of the column, its place among those of the key."""
    alike = column.levels.type == key.levels.type
    ours, theirs = (column.levels, key.levels) if alike else (column.ids, key.ids)
    return pc.index_in(ours, theirs).fill_null(MISSING).to_numpy().astype(np.int64)


def _names_agree(child: Sketch, column: Column, parent: Sketch, key: Column) -> bool:
    repeats = column.distinct < column.filled
    if key.is_date:
        is_calendar = key is next(iter(parent.columns.values())) or is_own_id(parent, key.name)
        return repeats and is_calendar and (column.name == key.name or names.is_id(column.name))
    if names.is_measure(column.name):
        return False
    if not names.subject(column.name):
        # Each table has its own `id`, but for one that repeats it, or only adds an outcome.
        is_labels = len(child.columns) == 2 and _has_outcome(child)
        is_borrowed = is_labels or column.distinct < column.filled / 2
        return column.name == key.name and names.is_id(key.name) and is_borrowed
    is_id = names.is_id(key.name) or is_own_id(parent, key.name)
    if column.name == key.name:
        return is_id or bool(names.kind_of(key.name)) or (repeats and key.is_text)
    about = key.name if names.subject(key.name) else parent.name
    return is_id and (
        names.is_about(column.name, about) or names.is_about(column.name, parent.name)
    )


def _could_link_unnamed(column: Column, parent: Sketch, key: Column) -> bool:
    ours = names.kind_of(column.name)
    theirs = names.kind_of(key.name) or names.kind_of(parent.name)
    people = {names.Kind.PERSON, names.Kind.ACCOUNT}
    are_other_kinds = ours and theirs and ours != theirs and {ours, theirs} != people
    return (
        (column.is_text or column.is_integer)
        and _UNNAMED_OVERLAP * column.distinct <= key.distinct
        and not (are_other_kinds and column.is_integer)
        and not any(c.is_integer and names.is_measure(c.name) for c in (column, key))
    )


def _texts_tell(column: Column) -> bool:
    """Whether texts that are all among the keys must be keys. Short digits are mere numbers."""
    is_long = np.median(np.asarray(pc.utf8_length(column.ids))) >= _LONG_TEXT
    is_telling = is_long or not pc.all(pc.utf8_is_digit(column.ids)).as_py()
    repeats = column.distinct < column.filled
    return column.distinct >= (_FEWEST_TEXTS if is_telling and repeats else _FEWEST_COUNTED)


def _numbers_tell(child: Sketch, column: Column, key: Column) -> bool:
    """Whether numbers that are all among the keys must be keys. Any count is among 1, 2, 3..."""
    values, keys = np.sort(column.level_numbers), np.sort(key.level_numbers)
    if len(values) < _FEWEST_NUMBERS:
        return False
    keys_between = np.searchsorted(keys, values[-1], "right") - np.searchsorted(keys, values[0])
    if keys_between < _SPARSE * (values[-1] - values[0]):
        return True
    if column.distinct == column.filled or is_own_id(child, column.name):
        return False
    is_far_out = keys[0] >= _FAR_FROM_ZERO
    if is_far_out or names.is_id(column.name):
        return (is_far_out or len(values) >= _FEWEST_COUNTED) and _spans(values, keys, slack=0.15)
    # Counts and waits are mostly small, while ids are used all over their range.
    middle = float(np.searchsorted(keys, np.nanmedian(column.numbers))) / len(keys)
    is_even = len(values) >= _FEWEST_COUNTED and 0.3 < middle < 0.7
    return is_even and _spans(values, keys, slack=0.03)


def _spans(values: Numbers, keys: Numbers, slack: float) -> bool:
    """Whether the values reach from the first key to the last, as a fair draw of them would."""
    by_chance = 4 * max(0, len(keys) - len(values)) / (len(values) + 1)
    room = min(max(by_chance, slack * len(keys)), 0.2 * len(keys))
    unused = max((keys < values[0]).sum(), (keys > values[-1]).sum())
    beyond = ((values < keys[0]) | (values > keys[-1])).sum()
    return bool(unused <= room and beyond <= 1 + slack * len(values) / 3)


def _without_doubtful(links: Sequence[Link]) -> list[Link]:
    """Leaves out those for which only numbers speak, and as loudly for another reading."""
    by_column, by_tables = defaultdict(list), Counter[tuple[Sketch, Sketch, Key]]()
    for link in links:
        by_column[link.child, link.on].append(link)
        by_tables[link.child, link.parent, link.key] += not link.is_named

    def is_doubtful(link: Link) -> bool:
        rivals = (
            other for other in by_column[link.child, link.on] if other.parent is not link.parent
        )
        has_rival = any(o.parent.rows <= link.parent.rows and o.found >= link.found for o in rivals)
        return has_rival or by_tables[link.child, link.parent, link.key] > _MOST_ROLES

    return [
        link
        for link in links
        if link.is_named or not link.child.columns[link.on[0]].is_integer or not is_doubtful(link)
    ]


def _has_outcome(sketch: Sketch) -> bool:
    return any(names.rank(name, names.OUTCOME[:2]) is not None for name in sketch.columns)


def _preference(link: Link) -> tuple[object, ...]:
    """Of two tables with one row a key, that with the outcome, or else the smaller, looks up."""
    key = link.parent.columns[link.key[0]]
    is_dated = any(column.is_date for column in link.parent.columns.values())
    return (
        not link.is_named,
        not _has_outcome(link.child) or (is_dated and link.found < _UNNAMED_OVERLAP),
        -round(link.found, 2),
        not is_own_id(link.parent, key.name),
        _has_outcome(link.parent),
        not names.is_id(key.name),
        link.on != link.key,
    )


def _fits(link: Link, links: Sequence[Link]) -> bool:
    for other in links:
        is_repeat = other.child is link.child and (
            other.parent is link.parent or other.on == link.on
        )
        if is_repeat or (other.parent is link.parent and other.key != link.key):
            return False
    return link.child not in _reached(link.parent, links)


def _composite_links(sketches: Sequence[Sketch], links: Sequence[Link]) -> Iterator[Link]:
    """To tables with a key of several columns, from those that have columns of the same names."""
    for parent in sketches:
        children = [s for s in sketches if len(s.columns.keys() & parent.columns.keys()) > 1]
        is_taken = any(link.parent is parent for link in links)
        if len(children) < 2 or is_taken or names.ENDING.search(parent.name):
            continue
        key = natural_key(parent, [link.on[0] for link in links if link.child is parent])
        for child in children:
            if child is not parent and len(key) > 1 and child.columns.keys() >= set(key):
                rows = Link(child, key, parent, key, 0, is_named=True).parent_rows()
                found = float((rows != MISSING).mean())
                if found >= _UNNAMED_OVERLAP:
                    yield Link(child, key, parent, key, found, is_named=True)
