"""Which columns of one table hold the keys of another, to judge by their names and values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pyarrow.compute as pc

from basketlift.drafting import names
from basketlift.drafting.columns import MISSING, Codes, Column, Numbers, combined, pick
from basketlift.drafting.keys import Key, is_own_id, natural_key, single_keys, version_time
from basketlift.drafting.sketches import Sketch

_MOST_KEYS = 4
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
    keys = {sketch: single_keys(sketch)[:_MOST_KEYS] for sketch in sketches}
    versioned = {sketch: _versioned_keys(sketch) for sketch in sketches}
    candidates = [
        link
        for child, parent in permutations(sketches, 2)
        for key in keys[parent] + versioned[parent]
        for link in _links_to(child, parent, key)
    ]
    candidates = [link for link in candidates if not _is_in_doubt(link, candidates)]
    links: list[Link] = []
    for link in sorted(candidates, key=_preference):
        if _fits(link, links):
            links.append(link)
    for link in _composite_links(sketches, links):
        # The table with the wider key brings whatever its parts look up.
        brought = {other.parent for other in links if other.child is link.parent}
        others = [
            other
            for other in links
            if not (
                other.child is link.child and other.parent in brought and other.on[0] in link.on
            )
        ]
        links = [*others, link] if _fits(link, others) else links
    return links


def reached(sketch: Sketch, links: Sequence[Link]) -> set[Sketch]:
    """The table, and all that it looks up by any path."""
    found, waiting = {sketch}, [sketch]
    while waiting:
        child = waiting.pop()
        parents = {link.parent for link in links if link.child is child} - found
        found |= parents
        waiting += parents
    return found


def _versioned_keys(sketch: Sketch) -> list[Column]:
    return [
        column
        for column in sketch.columns.values()
        if 1 < column.distinct < column.filled
        and not column.is_date
        and (is_own_id(sketch, column.name) or column is next(iter(sketch.columns.values())))
        and version_time(sketch, column.name)
    ]


def _links_to(child: Sketch, parent: Sketch, key: Column) -> Iterator[Link]:
    for column in child.columns.values():
        if column.is_date != key.is_date or not column.distinct:
            continue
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
    if not names.subject(column.name) or names.is_measure(column.name):
        return False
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


def _is_in_doubt(link: Link, links: Sequence[Link]) -> bool:
    """Whether numbers alone speak for it, and as loudly for another reading."""
    if link.is_named or not link.child.columns[link.on[0]].is_integer:
        return False
    keys = link.parent.columns[link.key[0]]
    return any(
        other.child is link.child
        and other.on == link.on
        and other.parent is not link.parent
        and other.parent.columns[other.key[0]].distinct <= keys.distinct
        and other.found >= link.found
        for other in links
    )


def _preference(link: Link) -> tuple[object, ...]:
    """Of two tables with one row a key, that with the outcome, or else the smaller, looks up."""
    key = link.parent.columns[link.key[0]]
    has_outcome = any(
        names.rank(name, names.OUTCOME[:2]) is not None for name in link.child.columns
    )
    is_dated = any(column.is_date for column in link.parent.columns.values())
    return (
        not link.is_named,
        not has_outcome or (is_dated and link.found < _UNNAMED_OVERLAP),
        -round(link.found, 2),
        not is_own_id(link.parent, key.name),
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
    return link.child not in reached(link.parent, links)


def _composite_links(sketches: Sequence[Sketch], links: Sequence[Link]) -> Iterator[Link]:
    """To tables with a key of several columns, from those that have columns of the same names."""
    for parent in sketches:
        children = [s for s in sketches if len(s.columns.keys() & parent.columns.keys()) > 1]
        if len(children) < 2 or any(link.parent is parent for link in links):
            continue
        key = natural_key(parent, [link.on[0] for link in links if link.child is parent])
        for child in children:
            if child is not parent and len(key) > 1 and child.columns.keys() >= set(key):
                rows = Link(child, key, parent, key, 0, is_named=True).parent_rows()
                found = float((rows != MISSING).mean())
                if found >= _UNNAMED_OVERLAP:
                    yield Link(child, key, parent, key, found, is_named=True)
