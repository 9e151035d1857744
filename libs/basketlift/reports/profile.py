"""The profile in words, for the terminal and for its page."""

import math
import statistics
from collections.abc import Mapping

from basketlift.drafting.quoting import yaml_value
from basketlift.exploring.columns import is_dated, is_number
from basketlift.exploring.fields import DESCRIBED
from basketlift.exploring.oddities import is_code
from basketlift.exploring.results import (
    ColumnProfile,
    CrossTable,
    ExploreResult,
    Problem,
    RankedField,
)
from basketlift.mart.audits import TableRecord
from basketlift.project.model import Project
from basketlift.reports.pages import number, percent, render
from basketlift.reports.tables import PAPER_WIDTH, column_width
from basketlift.tasks.contract import Task
from basketlift.words import counted, figure, listed, share

LEADING = 5
"""So many problems open the page."""


def page(
    project: Project, result: ExploreResult, records: Mapping[str, TableRecord], task: Task | None
) -> str:
    is_rate = bool(task and (task.counts_responses or task.classes))
    return render(
        "explore.html",
        project=project.name,
        facts=result,
        records=records,
        settings=project.tables,
        leading=leading(result),
        fields=field_groups(result.ranking),
        is_uplift=bool(task and task.arms),
        outcome="uplift" if task and task.arms else "rate" if is_rate else "mean",
        mean=(lambda value: percent(value, 1)) if is_rate else figure,
        say=_WORDS,
    )


def leading(result: ExploreResult) -> list[Problem]:
    return [problem for problem in result.problems if not problem.is_minor][:LEADING]


def summary(result: ExploreResult) -> list[str]:
    shown = leading(result)
    lines = [f"{subject(each)}: {each.words}, in {extent(each)}" for each in shown]
    more = len(result.problems) - len(shown)
    lines = lines or ["nothing in the tables needs action"]
    return lines + [f"the page has {counted(more, 'lesser problem')}"] * bool(more)


def subject(problem: Problem) -> str:
    columns = list(filter(None, problem.columns))
    return f"{listed(columns, 3)} in {problem.table}" if columns else problem.table


def extent(problem: Problem) -> str:
    least, most = min(problem.columns.values()), max(problem.columns.values())
    if least == problem.among > 1:
        return f"all {counted(least, 'row')}"
    count = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    return f"{count} of {counted(problem.among, 'row')}"


def setting_lines(problem: Problem) -> list[str]:
    return [f"{key}: {yaml_value(value)}" for key, value in problem.settings.items()]


def field_groups(ranking: list[RankedField]) -> list[tuple[RankedField, list[str]]]:
    """The leading fields, each with the titles of its copies."""
    leaders = [field for field in ranking if field.copy_of is None][:DESCRIBED]
    return [(one, [f.title for f in ranking if f.copy_of == one.column]) for one in leaders]


def value_range(column: ColumnProfile) -> str:
    ends = [end for end in (column.least, column.greatest) if end is not None]
    if is_number(column.type):
        ends = [amount(column, float(end), 7) for end in ends]
    elif is_dated(column.type):
        are_days = all(end.endswith(" 00:00:00") for end in ends)
        ends = [end[:10] if are_days else end[:19] for end in ends]
    return " to ".join(dict.fromkeys(ends))


def amount(column: ColumnProfile, value: float | None, digits: int = 4) -> str:
    """Keys and years have no thousands."""
    is_year = "year" in column.name.split("_") and abs(value or 0) < 3000
    return figure(value, digits, grouped=not (is_code(column.name) or is_year))


def level_size(part: float, rows: int, sampled: int) -> str:
    """A share, or the rows themselves where they are few and were all seen."""
    return counted(part * rows, "row") if part < 0.01 and sampled == rows else share(part)


def pivot_places(pivot: CrossTable) -> int:
    """The decimal places of all its figures: enough for three digits of a typical one."""
    cells = [cell for _, cells in pivot.rows for cell in cells] or pivot.row_totals
    sizes = [abs(cell) for cell in cells if cell]
    if all(size == round(size) for size in sizes):
        return 0
    typical = statistics.median(sizes)
    return 0 if typical >= 1000 else min(max(2, 2 - math.floor(math.log10(typical))), 8)


def pivot_blocks(pivot: CrossTable) -> list[list[int]]:
    """A wide pivot goes on below, so that no column is off the edge. Every block has the totals."""
    places = pivot_places(pivot)
    grand = [number(total, places) for total in (*pivot.row_totals, pivot.total)]
    labels = [label for label, _ in pivot.rows]
    room = PAPER_WIDTH - column_width(pivot.down, labels) - column_width("Total", [], grand)
    blocks: list[list[int]] = [[]]
    used = 0.0
    for at, heading in enumerate(pivot.across):
        values = (*(cells[at] for _, cells in pivot.rows), pivot.column_totals[at])
        width = column_width(heading, [], [number(value, places) for value in values])
        if len(blocks[-1]) > 1 and used + width > room:
            blocks, used = [*blocks, []], 0.0
        blocks[-1].append(at)
        used += width
    return blocks


def pivot_finding(pivot: CrossTable) -> str:
    if pivot.largest is None:
        return "it has no figures"
    row, column = pivot.largest
    label, cells = pivot.rows[row]
    value = cells[column] if cells else pivot.row_totals[row]
    where = f"row {label}, column {pivot.across[column]}" if cells else label
    parts = [cell for _, cells in pivot.rows for cell in cells] or pivot.row_totals
    is_a_part = pivot.adds_up and min(filter(None, parts), default=0) > 0
    of_all = (
        f", {share(value / pivot.total)} of the total"
        if is_a_part and value and pivot.total
        else ""
    )
    return f"the largest figure is {number(value, pivot_places(pivot))}{of_all}: {where}"


_WORDS = {
    each.__name__: each
    for each in (
        *(subject, extent, setting_lines, value_range, amount, level_size),
        *(pivot_places, pivot_blocks, pivot_finding),
    )
}
