"""The mart that the sketches suggest: keys, lookups, and which tables are dated facts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

import numpy as np

from basketlift.drafting import names
from basketlift.drafting.columns import Codes, Column, count_distinct, pick, share_varying
from basketlift.drafting.keys import Key, is_unique, natural_key, version_time
from basketlift.drafting.links import Link, find_links
from basketlift.drafting.sketches import Sketch
from basketlift.mart.lookups import brought_names
from basketlift.mart.width import MAX_COLUMNS

_MEMBERS = (names.Kind.PERSON, names.Kind.STAFF, names.Kind.THING, names.Kind.PLACE)
_FEWEST_DAYS, _FEWEST_ACTORS = 3, 20
_DATED_SHARE, _STRAY_SHARE = 0.9, 0.01
_MOST_ROWS_KEYED = 500_000
"""Holding a larger table of facts to its key would slow each load, and nothing needs that key."""


class Lag(NamedTuple):
    time: str
    newest: date
    days: int
    """From then to the day on which features are needed."""


@dataclass(frozen=True, eq=False)
class DraftTable:
    sketch: Sketch
    key: Key
    links: tuple[Link, ...]
    columns: dict[str, Column] = field(repr=False)
    """Its own and those that it looks up, under their names in the mart."""
    is_looked_up: bool
    is_versioned: bool
    time: Column | None = None
    returns: str | None = None
    """The quantity whose negative values are to be left out."""
    lag: Lag | None = None
    """Why a table of events has no `time`."""

    @property
    def name(self) -> str:
        return self.sketch.name

    @property
    def is_events(self) -> bool:
        return self.time is not None and not self.is_versioned

    def owns(self, column: Column) -> bool:
        return column.table == self.name


class Layout:
    def __init__(self, sketches: Sequence[Sketch]) -> None:
        self.links = find_links([sketch for sketch in sketches if sketch.rows])
        self._made: dict[str, DraftTable] = {}
        self._outliving: dict[Sketch, bool] = {}
        self.tables = {sketch.name: self._table(sketch) for sketch in sketches}

    def link_of(self, column: Column) -> Link | None:
        """The lookup that goes by this column, in the table that holds it."""
        for link in self.links:
            if len(link.on) == 1 and link.child.columns[link.on[0]].stored is column.stored:
                return link
        return None

    def kind_of(self, column: Column) -> names.Kind | None:
        """What a column's values stand for, by its own name or the table that it points to."""
        link = self.link_of(column)
        is_count = column.is_number and column.name.endswith("s")
        own = None if is_count else names.kind_of(column.name)
        return own or (self._kind_of_rows(link.parent, link.key) if link else None)

    def _kind_of_rows(self, sketch: Sketch, key: Key) -> names.Kind | None:
        if len(key) != 1:
            return None
        if kind := names.kind_of(sketch.name) or names.kind_of(key[0]):
            return kind
        is_personal = any(map(names.PERSONAL.search, sketch.columns))
        return names.Kind.PERSON if is_personal and not self._records_visits(sketch) else None

    def _is_dimension(self, sketch: Sketch, key: Key) -> bool:
        return self._kind_of_rows(sketch, key) in _MEMBERS and not names.ENDING.search(sketch.name)

    def _records_visits(self, sketch: Sketch) -> bool:
        """Admissions tell a patient's sex too. Theirs are dated rows to which someone returns."""
        day = event_time(sketch)
        if not day or names.JOINED.search(day.name) or self._outlives_its_date(sketch):
            return False
        linked = {link.on[0] for link in self.links if link.child is sketch}
        return any(
            _FEWEST_ACTORS <= column.distinct < column.filled
            for name, column in sketch.columns.items()
            if names.kind_of(name) is names.Kind.PERSON
            or (name in linked and not names.kind_of(name))
        )

    def _table(self, sketch: Sketch) -> DraftTable:
        if sketch.name not in self._made:
            self._made[sketch.name] = self._make(sketch)
        return self._made[sketch.name]

    def _make(self, sketch: Sketch) -> DraftTable:
        links, columns = self._joined(sketch)
        incoming = [link for link in self.links if link.parent is sketch]
        key = incoming[0].key if incoming else ()
        is_versioned = bool(key) and not is_unique(sketch, key)
        if not key and sketch.rows <= _MOST_ROWS_KEYED:
            key = natural_key(sketch, [name for link in links for name in link.on])
        table = DraftTable(sketch, key, links, columns, bool(incoming), is_versioned)
        if is_versioned:
            return replace(table, time=sketch.columns[str(version_time(sketch, key[0]))])
        time = self._time(table)
        if time and incoming and not _can_date_lookups(time, incoming):
            time = None
        return replace(table, time=time, returns=None if incoming else _returns(sketch))

    def _joined(self, sketch: Sketch) -> tuple[tuple[Link, ...], dict[str, Column]]:
        """The lookups that the mart has room for, and the table's columns with theirs."""
        columns, order, made = dict(sketch.columns), list(sketch.columns), []
        links = (link for link in self.links if link.child is sketch)
        for link in sorted(links, key=lambda link: order.index(link.on[0])):
            theirs, rows = self._table(link.parent).columns, link.parent_rows()
            brought = [name for name in theirs if name not in link.key]
            if len(columns) + len(brought) <= MAX_COLUMNS:
                made.append(link)
                for name, new in brought_names(brought, columns, link.parent.name).items():
                    columns[new] = theirs[name].seen_from(rows, new)
        return tuple(made), columns

    def _time(self, table: DraftTable) -> Column | None:
        """None for a dimension, where a `time` would make versions of its rows."""
        own = event_time(table.sketch)
        if self._is_dimension(table.sketch, table.key):
            return None
        if table.is_looked_up and not self._has_actor(table):
            return None
        if own and not self._only_follows_a_sale(table, own):
            return None if table.is_looked_up and names.JOINED.search(own.name) else own
        inherited = self._header_times(table)
        return max(inherited, key=lambda column: count_distinct(column.days), default=own)

    def _only_follows_a_sale(self, table: DraftTable, day: Column) -> bool:
        """As the day on which a line was shipped does."""
        has_item = any(self.kind_of(c) is names.Kind.THING for c in table.sketch.columns.values())
        is_about_it = names.ASIDE.search(table.name)
        return has_item and bool(names.ASIDE.search(day.name)) and not is_about_it

    def _has_actor(self, table: DraftTable) -> bool:
        """Whether its rows are the doings of someone, as orders are, and campaigns are not."""
        if self._has_person(table):
            return True
        repeating = [
            column
            for column in table.sketch.columns.values()
            if (column.is_text or column.is_integer)
            and _FEWEST_ACTORS <= column.distinct < column.filled
            and self.kind_of(column) not in (names.Kind.THING, names.Kind.PLACE)
            and not names.is_measure(column.name)
        ]
        return bool(repeating) and not self._outlives_its_date(table.sketch)

    def _has_person(self, table: DraftTable) -> bool:
        return any(self.kind_of(c) is names.Kind.PERSON for c in table.sketch.columns.values())

    def _outlives_its_date(self, sketch: Sketch) -> bool:
        """Whether other tables tell of its rows on many days, as sales do of customers."""
        if sketch not in self._outliving:
            shares = (share_varying(days, rows) for days, rows in self._mentions(sketch))
            self._outliving[sketch] = any(share > 0.5 for share in shares)
        return self._outliving[sketch]

    def _mentions(self, sketch: Sketch) -> Iterator[tuple[Codes, Codes]]:
        """For each dated table that reaches this one: its rows' days, and the rows they reach."""
        for link in (link for link in self.links if link.parent is sketch):
            reached = link.parent_rows()
            if time := event_time(link.child):
                yield time.days, reached
            else:
                yield from (
                    (days, pick(reached, rows)) for days, rows in self._mentions(link.child)
                )

    def _header_times(self, table: DraftTable) -> Iterator[Column]:
        """The dates of looked-up tables that could be those of its own rows."""
        for link in table.links:
            # One row for each of the header's, such as its refund, may have come at any time.
            if names.ENDING.search(table.name) or is_unique(table.sketch, link.on):
                continue
            header = self._table(link.parent)
            time = header.time or event_time(header.sketch)
            if not time or header.is_versioned or self._is_dimension(header.sketch, header.key):
                continue
            is_lasting = self._outlives_its_date(header.sketch) and not header.is_events
            # People take part in a campaign or a race from its start, but join an account any time.
            is_occasion = self._has_person(table) and not self._kind_of_rows(
                header.sketch, header.key
            )
            if names.JOINED.search(time.name) or (is_lasting and not is_occasion):
                continue
            seen = (column for column in table.columns.values() if column.stored is time.stored)
            is_partial = not header.sketch.is_whole
            yield from (c for c in seen if is_partial or c.filled_share >= _DATED_SHARE)


def event_time(sketch: Sketch) -> Column | None:
    """The table's own date on which its rows most likely happened."""
    dates = [
        column
        for column in sketch.columns.values()
        if column.is_date
        and column.filled_share >= _DATED_SHARE
        and not names.NO_EVENT.search(column.name)
        and (len(np.unique(np.floor(column.level_numbers))) >= _FEWEST_DAYS or not sketch.is_whole)
    ]

    def doubts(column: Column) -> tuple[bool, ...]:
        is_own = any(word in column.name for word in names.subject(sketch.name))
        return (
            bool(names.JOINED.search(column.name)) and not is_own,
            bool(names.ASIDE.search(column.name)) and not is_own,
            column.filled_share < 1 - _STRAY_SHARE,
            names.is_id(column.name),
            not is_own,
        )

    return min(dates, key=doubts, default=None)


def _can_date_lookups(time: Column, incoming: Sequence[Link]) -> bool:
    """A looked-up table that has a `time` rejects rows without one, and hides each until then."""
    for link in incoming:
        if theirs := event_time(link.child):
            ours = np.append(time.numbers, np.nan)[link.parent_rows()]
            if (theirs.numbers < ours).mean() > _STRAY_SHARE:
                return False
    return time.filled_share >= 1 - _STRAY_SHARE


def _returns(sketch: Sketch) -> str | None:
    """A quantity that is seldom negative. In a ledger of movements, it often is."""
    for column in sketch.columns.values():
        if column.is_number and names.QUANTITY.search(column.name):
            return column.name if 0 < (column.numbers < 0).mean() < 0.2 else None
    return None
