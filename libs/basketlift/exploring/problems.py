"""The mart's faults and its columns' oddities as one ranked list, each with its remedy."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from basketlift.exploring.oddities import Kind, Oddity, Roles
from basketlift.exploring.results import Problem
from basketlift.mart.audits import TableRecord
from basketlift.project.model import Project
from basketlift.project.quoting import sql_name
from basketlift.project.tables import Table
from basketlift.project.target import EventTarget

Counted = Mapping[str, list[tuple[Oddity, int]]]
"""For each table, its oddities with the number of rows that have them."""

_REJECTED, _UNMATCHED, _MINOR = 10, 9, 3
_DECLARE = "If it means no value, declare it as the extract spells it"
_DROP = "If such rows are wrong, keep them out"


class _Rule(NamedTuple):
    gravity: int
    """Highest where figures come out wrong, and nothing else says so."""
    advice: str
    least_share: float = 0.0
    """In fewer of the rows than this, it moves no figure."""


_RULES = {
    Kind.PLACEHOLDER: _Rule(8, f"It is taken at face value. {_DECLARE}"),
    Kind.TEXT_AMONG_NUMBERS: _Rule(8, "It makes the whole column text. Declare it as missing"),
    Kind.NEEDED: _Rule(7, "Have it filled in the extract, or keep such rows out"),
    Kind.EMPTY: _Rule(6, "Ask for it to be filled. If nobody needs it, let the extract drop it"),
    Kind.OUTLIERS: _Rule(6, f"They pull totals and means. {_DROP}"),
    Kind.NEGATIVE: _Rule(5, f"Returns and corrections may be meant. {_DROP}"),
    Kind.SPELLINGS: _Rule(
        5, "Each counts as a level of its own. If they are one, join them", 0.001
    ),
    Kind.ZERO: _Rule(4, _DECLARE),
    Kind.PATTERN: _Rule(4, _DROP, 0.001),
    Kind.PLACEHOLDER_WORD: _Rule(3, f"Models take it as one more level. {_DECLARE}"),
    Kind.GAP: _Rule(2, f"Models cope with gaps. {_DROP}"),
    Kind.KEY: _Rule(1, "If it identifies a row, say so, and repeated rows will be caught"),
}


class _Weighed(NamedTuple):
    problem: Problem
    gravity: int

    @property
    def weight(self) -> float:
        """Even one wrong row counts for half as much as all."""
        share = max(self.problem.columns.values()) / self.problem.among
        return self.gravity * (1 + math.sqrt(share))


def roles_of(project: Project, name: str, record: TableRecord) -> Roles:
    table, target = project.tables[name], project.target
    needed = {c: f"gets nothing from {other}" for other, on in table.lookup.items() for c in on}
    if (sequences := project.sequences) and sequences.table == name:
        needed |= dict.fromkeys((*sequences.entity, sequences.item), "is in no sequence")
    if (baskets := project.baskets) and baskets.table == name:
        needed |= dict.fromkeys((*baskets.basket, baskets.item), "is in no basket")
    if target and target.entity:
        own = target.events if isinstance(target, EventTarget) else target.table
        needed |= {target.entity: "counts for nobody"} if own == name else {}
    identifying = frozenset((*table.key, *needed))
    needed |= {table.time: "falls in no period"} if table.time else {}
    return Roles(
        has_key=bool(table.key),
        identifying=identifying,
        looked_up=frozenset(record.looked_up),
        optional=frozenset(c for c, column in table.columns.items() if column.optional),
        needed=needed,
    )


def ranked_problems(
    project: Project, records: Mapping[str, TableRecord], rows: Mapping[str, int], found: Counted
) -> list[Problem]:
    """The gravest first. Each more of a kind counts for less, so that none crowds out the rest."""
    weighed = [
        each
        for name, table in project.tables.items()
        for each in (
            *_of_the_load(name, table, records[name]),
            *_of_columns(name, table, rows[name], found[name]),
        )
    ]
    seen: Counter[str] = Counter()
    places = []
    for each in sorted(weighed, key=lambda each: -each.weight):
        places.append(
            (each.problem.is_minor, -each.weight * 0.8 ** seen[each.problem.advice], each)
        )
        seen[each.problem.advice] += 1
    return [each.problem for *_, each in sorted(places, key=lambda place: place[:2])]


def _of_the_load(name: str, table: Table, record: TableRecord) -> Iterator[_Weighed]:
    """Rows that fail the project's own `checks` have been dealt with."""
    for reason, rows in record.reasons.items():
        if not reason.startswith("check: "):
            subject = reason.partition(": ")[0]
            setting = f"columns.{subject}" if subject in record.settled else "separator"
            setting = "key" if subject == "key" else setting
            advice = (
                f"They are in no figure. Read them in `rejects/{name}`, then have the extract "
                f"corrected, or change `tables.{name}.{setting}`"
            )
            words, read = f"rejected ({reason})", record.total("read")
            problem = Problem(
                table=name, words=words, columns={"": rows}, among=read, advice=advice
            )
            yield _Weighed(problem, _REJECTED)
    for other, on in table.lookup.items():
        if rows := record.orphans.get(other, 0):
            advice = (
                f"Add the missing rows to `tables.{other}.source`, or recode old keys in "
                f"`tables.{name}.columns.{on[0]}.map`"
            )
            words, columns = f"no match in {other}", {", ".join(on): rows}
            problem = Problem(
                table=name, words=words, columns=columns, among=record.rows, advice=advice
            )
            yield _Weighed(problem, _UNMATCHED)


def _of_columns(
    name: str, table: Table, rows: int, found: list[tuple[Oddity, int]]
) -> Iterator[_Weighed]:
    """Columns that have the same thing wrong make one problem."""
    alike = defaultdict(list)
    for oddity, count in found:
        if count and oddity.kind in _RULES:
            alike[oddity.kind, oddity.words].append((oddity, count))
    for (kind, words), members in alike.items():
        rule, columns = _RULES[kind], {oddity.column: count for oddity, count in members}
        problem = Problem(
            table=name,
            words=words,
            columns=columns,
            among=rows,
            advice=rule.advice,
            settings={f"tables.{name}.{k}": v for k, v in _settings(table, rows, members).items()},
            is_minor=rule.gravity <= _MINOR or max(columns.values()) < rule.least_share * rows,
        )
        yield _Weighed(problem, rule.gravity)


def _settings(table: Table, rows: int, members: list[tuple[Oddity, int]]) -> dict[str, Any]:
    """They keep what the project file has in the same place."""
    settings: dict[str, Any] = {}
    unwanted = []
    for oddity, _ in members:
        place, declared = f"columns.{oddity.column}", table.column(oddity.column)
        if oddity.kind is Kind.EMPTY:
            settings[f"{place}.optional"] = True
        elif oddity.kind is Kind.KEY:
            settings["key"] = oddity.column
        elif oddity.spellings:
            settings[f"{place}.map"] = {**declared.map, **oddity.spellings}
        elif oddity.values:
            settings[f"{place}.missing"] = [*declared.missing, *oddity.values]
            if oddity.kind is Kind.TEXT_AMONG_NUMBERS:
                settings[f"{place}.type"] = "number"
        else:
            unwanted.append(oddity)
    if not unwanted:
        return settings
    # A check keeps a record of the rows, but too many of them would stop the load.
    if 2 * sum(count for _, count in members) <= table.max_rejects * rows:
        return {f"checks.{o.column}_{o.kind.name.lower()}": _without(o) for o in unwanted}
    conditions = [*filter(None, [table.where]), *map(_without, unwanted)]
    is_alone = len(conditions) == 1
    return {"where": " AND ".join(each if is_alone else f"({each})" for each in conditions)}


def _without(oddity: Oddity) -> str:
    """SQL that is true of all other rows, those without a value too."""
    column = sql_name(oddity.column)
    if oddity.kind in (Kind.GAP, Kind.NEEDED):
        return f"{column} IS NOT NULL"
    return f"({oddity.where}) IS NOT TRUE"
