"""A pivot's figures laid out: its levels in order, its totals, and a word on what was cut."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from basketlift.exploring.natural_order import natural_order
from basketlift.exploring.results import CrossTable
from basketlift.project.operations import Pivot
from basketlift.words import counted

MISSING = "(missing)"
_CUT = -1
_TOTAL = re.compile(r"\b(sum|count|count_if|approx_count_distinct)\s*\(", re.IGNORECASE)
_RATIO = re.compile(r"/\s*[^\d\s]|divide", re.IGNORECASE)

Cells = Mapping[tuple[int | None, ...], float | None]
"""By the positions of their levels in each side's `kept`: -1 for those cut, and None for all."""


class Side(NamedTuple):
    column: str
    kept: list[str]
    cut: int
    """The number of further levels."""


def is_a_total(value: str) -> bool:
    """Whether the aggregate grows with the rows. The largest averages are often of the fewest."""
    return bool(_TOTAL.search(value)) and not _RATIO.search(value)


def cross_table(
    name: str, settings: Pivot, cells: Cells, down: Side, across: Side | None = None
) -> CrossTable:
    def cell(row: int | None, column: int | None) -> float | None:
        value = cells.get((row, column) if across else (row,))
        return value if value is not None and math.isfinite(value) else None

    rows = _in_order(down, [cell(at, None) for at in range(len(down.kept))])
    columns: dict[int, str] = {}
    if across:
        columns = _in_order(across, [cell(None, at) for at in range(len(across.kept))])
    single = {
        (row_at, column_at): value
        for row_at, row in enumerate(rows)
        for column_at, column in enumerate(columns or [None])
        if _CUT not in (row, column) and (value := cell(row, column)) is not None
    }
    body = [(label, [cell(row, column) for column in columns]) for row, label in rows.items()]
    row_totals, total = [cell(row, None) for row in rows], cell(None, None)
    column_totals = [cell(None, column) for column in columns]
    sides = [side for side in (down, across) if side]
    measure = "rows" if settings.value == "count(*)" else settings.value
    return CrossTable(
        name=name,
        title=f"{measure} of {settings.table} by {' and '.join(side.column for side in sides)}",
        down=down.column,
        across=list(columns.values()),
        rows=body,
        row_totals=row_totals,
        column_totals=column_totals,
        total=total,
        adds_up=all(_sum_to(parts, total) for parts in (row_totals, column_totals) if parts),
        largest=max(single, key=single.__getitem__, default=None),
        cuts=[_cut_note(side, settings) for side in sides if side.cut],
    )


def _in_order(side: Side, totals: list[float | None]) -> dict[int, str]:
    """Names without an order of their own go by their totals. What is missing or cut comes last."""
    places = {level: at for at, level in enumerate(side.kept)}
    named = [level for level in side.kept if level != MISSING]
    largest_first = sorted(named, key=lambda level: (-(totals[places[level]] or 0), level))
    levels = (natural_order(named) or largest_first) + [MISSING] * (MISSING in places)
    are_days = all(level.endswith(" 00:00:00") for level in named)
    ordered = {places[v]: v.removesuffix(" 00:00:00") if are_days else v for v in levels}
    return ordered | ({_CUT: f"({counted(side.cut, 'other')})"} if side.cut else {})


def _sum_to(parts: list[float | None], total: float | None) -> bool:
    return math.isclose(sum(filter(None, parts)), total or 0, rel_tol=1e-9, abs_tol=1e-9)


def _cut_note(side: Side, settings: Pivot) -> str:
    which = "largest totals" if is_a_total(settings.value) else "most rows"
    return (
        f"of the {len(side.kept) + side.cut:,} values of {side.column}, the {len(side.kept)} with "
        f"the {which} are shown. The rest are pooled, and count in the totals"
    )
