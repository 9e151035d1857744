"""Questions about an outcome that a table records already."""

from dataclasses import dataclass

import numpy as np

from basketlift.drafting import names
from basketlift.drafting.columns import Column
from basketlift.drafting.layout import DraftTable
from basketlift.drafting.quoting import Setting
from basketlift.project.target import ColumnTarget
from basketlift.tasks.binary import Binary
from basketlift.tasks.contract import MAX_CLASSES, OutcomeColumn

_FEWEST_ROWS = 30


@dataclass(frozen=True)
class Question:
    words: str
    target: dict[str, Setting]


def named_outcomes(table: DraftTable, *, surely: bool = False) -> list[Question]:
    """The columns whose names say that they are outcomes. Each is kept from predicting another."""
    columns = list(table.sketch.columns.values())
    patterns = names.OUTCOME[:2] if surely else names.OUTCOME
    ranks = {c: rank for c in columns if (rank := names.rank(c.name, patterns)) is not None}
    ranks = {column: rank for column, rank in ranks.items() if _suits(column)}
    surest = [column for column in ranks if ranks[column] == min(ranks.values())]

    def others(outcome: Column) -> list[Column]:
        at = columns.index(outcome)
        beside = columns[max(0, at - 1) : at + 2]
        return [c for c in ranks if c is not outcome and (c in surest or c in beside)]

    return [_question(table, column, others(column)) for column in surest]


def placed_outcome(table: DraftTable) -> list[Question]:
    """Where no name tells, the outcome tends to stand last or first."""
    linked = {name for link in table.links for name in link.on}
    columns = [c for c in table.sketch.columns.values() if c.name not in (*table.key, *linked)]
    if len(columns) < 3:
        return []
    first, last = columns[0], columns[-1]
    likeliest_first = [
        *(column for column in (last, first) if column.distinct == 2),
        *(column for column in columns[:-3:-1] if names.WORTH.search(column.name)),
        *(column for column in (last, first) if column.is_text),
        last,
    ]
    suited = [
        column for column in likeliest_first if _suits(column) and not names.is_id(column.name)
    ]
    return [_question(table, column, []) for column in suited[:1]]


def dated_outcome(
    table: DraftTable, column: Column, entity: str, cutoff: str, until: str
) -> Question:
    """Asked of each row on its own date."""
    asked = _question(table, column, [], is_dated=True)
    dating: dict[str, Setting] = {"entity": entity, "cutoff": cutoff, "until": until}
    advice = "Set `until` to the time that it takes to be known."
    return Question(f"{asked.words} {advice}", asked.target | dating)


def flagged_level(column: Column) -> int | None:
    """Of two levels, the one that says yes, or else the rarer."""
    if column.distinct != 2:
        return None
    yes = _yes(column)
    return column.ids.to_pylist().index(yes) if yes else int(np.argmin(column.counts))


def _yes(column: Column) -> str | None:
    target = ColumnTarget(table=column.table, column=column.name)
    task = Binary.of_column(OutcomeColumn(target, column.ids.to_pylist(), column.is_number))
    return task.positive[0] if task and task.positive else None


def _suits(column: Column) -> bool:
    is_classes = column.distinct <= min(MAX_CLASSES, column.filled // 5)
    return (
        column.filled >= _FEWEST_ROWS
        and column.distinct > 1
        and not column.is_date
        and (column.is_number or is_classes)
    )


def _question(
    table: DraftTable, column: Column, others: list[Column], *, is_dated: bool = False
) -> Question:
    target: dict[str, Setting] = {"table": table.name, "column": column.name}
    words = f"What will {column.name} be?"
    if (level := flagged_level(column)) is not None:
        value = column.ids[level].as_py()
        words = (
            f"Whose {column.name} will be {value}? {column.counts[level] / column.filled:.0%} are."
        )
        if not _yes(column):
            target["positive"] = value
    if others:
        target["exclude"] = tuple(other.name for other in others)
    if column.filled == table.sketch.rows and table.sketch.is_whole and not is_dated:
        words += " To get a list, add rows in which it is empty."
    return Question(words, target)
