"""Mistakes that show only when one section of the project file is held against another."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from basketlift.errors import redact, suggest
from basketlift.project.model import Project
from basketlift.project.tables import Table
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.project.training import Estimate

Place = tuple[str | int, ...]


class Mistake(NamedTuple):
    place: Place
    text: str


def broken_references(project: Project) -> Iterator[Mistake]:
    for place, name in _tables_named(project):
        if name not in project.tables:
            yield Mistake(place, f"There is no table '{name}'. {suggest(name, project.tables)}")
    yield from _lookup_mistakes(project)
    if project.forecast and lacks(project, project.forecast.table, "time"):
        yield Mistake(("forecast", "table"), f"Give table '{project.forecast.table}' a `time`.")
    if (mined := project.sequences) and not mined.order and lacks(project, mined.table, "time"):
        text = f"Give table '{mined.table}' a `time`, or name the column that orders it in `order`."
        yield Mistake(("sequences", "table"), text)
    if project.segments and not (
        project.segments.table or project.target or len(project.tables) == 1
    ):
        yield Mistake(("segments",), "Name the `table` that has one row per entity.")
    if project.target is None:
        for section in sorted(
            project.model_fields_set & {"features", "validation", "models", "campaign"}
        ):
            yield Mistake((section,), "This needs something to predict. Add a `target`.")
        return
    yield from _target_mistakes(project, project.target)
    yield from _money_mistakes(project)
    for name, group in project.features.items():
        for text in group.mistakes(project):
            yield Mistake(("features", name), text)


def _tables_named(project: Project) -> Iterator[tuple[Place, str]]:
    for name, table in project.tables.items():
        yield from ((("tables", name, "lookup", other), other) for other in table.lookup)
    for name, group in project.features.items():
        yield from ((("features", name, key), table) for key, table in group.tables_named().items())
    for key in ("suppress", "carry"):
        yield from ((("campaign", key), name) for name in getattr(project.campaign, key, ()))
    value = project.profit and project.profit.response_value
    if isinstance(value, str) and "." in value:
        yield ("profit", "response_value"), value.partition(".")[0]
    sections: dict[Place, object] = {("baskets",): project.baskets, ("target",): project.target}
    sections |= {("forecast",): project.forecast, ("segments",): project.segments}
    sections |= {("sequences",): project.sequences}
    pivots = project.explore.pivots if project.explore else {}
    sections |= {("explore", "pivots", name): pivot for name, pivot in pivots.items()}
    for place, section in sections.items():
        for key in ("table", "events"):
            if named := getattr(section, key, None):
                yield (*place, key), named


def _lookup_mistakes(project: Project) -> Iterator[Mistake]:
    for name, table in project.tables.items():
        for other, on in table.lookup.items():
            if other in project.tables and len(key := lookup_key(project.tables[other])) != len(on):
                text = f"Name one column for each of {', '.join(key)}, the key of '{other}'."
                place = ("tables", name, "lookup", other)
                yield Mistake(place, text if key else f"Give table '{other}' a `key`.")


def origin_of(table: Table) -> str:
    """The source in a few words that hold no secret and no folder of this machine."""
    if table.is_jdbc:
        return f"{re.split(r'[^a-z0-9]', table.source[0])[1]} {table.jdbc.table or 'query'}"
    files = ", ".join(redact(source).rpartition("/")[2] for source in table.source)
    return files or table.catalog or "SQL"


def lookup_key(table: Table) -> tuple[str, ...]:
    """The columns by which other tables find a row, or the versions of a row."""
    return tuple(column for column in table.key if column != table.time) or table.key


def order_of_sequences(project: Project) -> str | None:
    """The column by which the `sequences` section orders its table."""
    mined = project.sequences
    return (mined.order or project.tables[mined.table].time) if mined else None


def plans_features(project: Project) -> bool:
    """Whether it says `auto`, which is the default for dated examples."""
    if project.features or project.target is None:
        return any(group.is_planned for group in project.features.values())
    return is_dated(project.target)


def is_looked_up(project: Project, name: str) -> bool:
    target = project.target
    if target and plans_features(project) and project.tables[name].key == (target.entity,):
        own = target.events if isinstance(target, EventTarget) else target.table
        if name != own:
            return True
    by_features = [group.looked_up_table() for group in project.features.values()]
    return name in by_features or any(name in table.lookup for table in project.tables.values())


def identity_of(project: Project, name: str) -> tuple[str, ...]:
    """The columns that no two rows share. A dated table that is looked up has a row a version."""
    table = project.tables[name]
    if table.key and table.time and is_looked_up(project, name):
        return tuple(dict.fromkeys((*table.key, table.time)))
    return table.key


def is_dated(target: ColumnTarget | EventTarget) -> bool:
    return isinstance(target, EventTarget) or target.cutoff is not None


def lacks(project: Project, table: str, setting: str) -> bool:
    return table in project.tables and not getattr(project.tables[table], setting)


def _target_mistakes(project: Project, target: ColumnTarget | EventTarget) -> Iterator[Mistake]:
    test = project.validation.test
    if test and test.since and not is_dated(target):
        yield Mistake(
            ("validation", "test", "from"),
            "The examples have no dates. Give the target a `cutoff`, or use `share`.",
        )
    if isinstance(target, ColumnTarget):
        table = project.tables.get(target.table)
        if table and not table.key and (not table.source or table.is_jdbc):
            yield Mistake(("target", "table"), f"Give table '{target.table}' a `key`.")
        return
    yield from _cutoff_mistakes(target)
    if lacks(project, target.events, "time"):
        yield Mistake(("target", "events"), f"Give table '{target.events}' a `time`.")
    if target.rule and (project.baskets is None or project.baskets.table != target.events):
        yield Mistake(("target", "rule"), f"Add `baskets` on table '{target.events}'.")


def _money_mistakes(project: Project) -> Iterator[Mistake]:
    profit = project.profit
    if project.campaign and project.campaign.budget and not (profit and profit.cost):
        yield Mistake(("campaign", "budget"), "This needs a `profit.contact_cost` above 0.")
    is_silence = isinstance(project.target, EventTarget) and project.target.none
    if is_silence and profit and isinstance(profit.response_value, Estimate):
        text = "Staying away leaves no amount to learn from. Name a column, such as past spend."
        yield Mistake(("profit", "response_value"), text)


def _cutoff_mistakes(target: EventTarget) -> Iterator[Mistake]:
    """Offsets can be held against each other on any day."""
    if target.cutoffs is None:
        return
    first, last = target.cutoffs.first, target.cutoffs.last
    are_offsets = [not isinstance(day.value, date) for day in (first, last)]
    if are_offsets[0] != are_offsets[1]:
        return
    now = date(2000, 1, 15)
    if first.resolve(now) > last.resolve(now):
        yield Mistake(("target", "cutoffs"), f"`from`, {first}, is after `to`, {last}. Swap them.")
    elif are_offsets[0] and target.horizon.after(first.resolve(now)) > now:
        text = f"No outcome is known {target.horizon} after {first}. Start `from` further back."
        yield Mistake(("target", "cutoffs"), text)


def event_tables(project: Project) -> list[str]:
    """Those whose events the feature groups read."""
    return [table for group in project.features.values() if (table := group.event_table(project))]
