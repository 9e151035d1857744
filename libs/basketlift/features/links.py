"""How the rows of one table find those of another: by a declared lookup, or by a key's name."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from basketlift.errors import ProjectError, suggest
from basketlift.features.wording import event_of
from basketlift.project.model import Project
from basketlift.project.references import lookup_key

_BARE_KEYS = ("id", "key", "code", "no", "nr", "number", "name")
"""Each table's own, which names nothing in another table."""


class Hop(NamedTuple):
    """The columns `on` of the rows so far name the rows of a table that have the same `key`."""

    table: str
    on: tuple[str, ...]
    key: tuple[str, ...]
    time: str | None = None


class Links:
    def __init__(self, project: Project, columns_of: Callable[[str], Sequence[str]]) -> None:
        self.tables, self.columns_of = project.tables, columns_of

    def key_of(self, table: str) -> tuple[str, ...]:
        return lookup_key(self.tables[table])

    def references(self, child: str, parent: str) -> list[tuple[str, ...]]:
        """The child's columns that name a row of `parent` in each role, the plainest first."""
        key, columns = self.key_of(parent), self.columns_of(child)
        declared = self.tables[child].lookup.get(parent)
        found, names = [declared] if declared else [], []
        if len(key) == 1 and is_bare(key[0]):
            thing = event_of(parent).removesuffix(" event").replace(" ", "_")
            names = [f"{thing}_{key[0]}", f"{parent}_{key[0]}"]
        elif len(key) == 1 and key[0].endswith(("_id", "_key")):
            names = [key[0]]
        elif key:
            found.append(key)
        roles = tuple(f"_{name}" for name in names)
        found += [(name,) for name in (*names, *(c for c in columns if c.endswith(roles)))]
        present = [on for on in dict.fromkeys(found) if set(on) <= set(columns)]
        return [] if child == parent else present

    def to_parent(self, child: str, parent: str) -> Hop | None:
        """The hop from a row to the one row of `parent` that it names."""
        if not (found := self.references(child, parent)):
            return None
        return Hop(parent, found[0], self.key_of(parent), self.tables[parent].time)

    def across(self, table: str, other: str) -> Hop | None:
        """The hop to all rows of `other` that name this row, or the same parent as it does."""
        time = self.tables[other].time
        if back := self.to_parent(other, table):
            return Hop(other, back.key, back.on, time)
        for parent in self.tables:
            ours, theirs = self.to_parent(table, parent), self.to_parent(other, parent)
            if ours and theirs:
                return Hop(other, ours.on, theirs.on, time)
        theirs_too = set(self.columns_of(other))
        shared = [c for c in self.columns_of(table) if c.endswith("_id") and c in theirs_too]
        return Hop(other, (shared[0],), (shared[0],), time) if len(shared) == 1 else None

    def path(self, start: str, via: Sequence[str], place: str, to_many: bool) -> list[Hop]:
        hops = []
        for table, other in zip([start, *via], via, strict=False):
            hop = self.to_parent(table, other) or (self.across(table, other) if to_many else None)
            if hop is None:
                raise ProjectError(
                    f"{place}: no column of {table} is known to match one of {other}.",
                    f"Give {other} a `key` that {table} has too, or give {table} a `lookup`.",
                )
            hops.append(hop)
        return hops


def unknown_tables(project: Project, via: Sequence[str]) -> Iterator[str]:
    for table in via:
        if table not in project.tables:
            yield f"`via`: there is no table '{table}'. {suggest(table, project.tables)}"


def is_bare(column: str) -> bool:
    return column in _BARE_KEYS
