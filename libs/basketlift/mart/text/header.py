"""Finding the column names among the first rows of a file, below any titles."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from basketlift.mart.values.cleaning import means_missing
from basketlift.project.fields import snake_case

ROWS_SEARCHED = 60

_VALUE = re.compile(r"[-+(]?[$€£]? ?\d[\d.,:/ T-]*[%)€]?|-?\.\d+|-?[\d.]+[eE][-+]?\d+")
# A year or a month is a fair name for a column of a wide table.
_PERIOD = re.compile(r"(19|20)\d\d(-\d\d)?")
REMARK = re.compile(r"# |#$|//|```|sep=", re.IGNORECASE)
_TOTAL = re.compile(
    r"(grand |sub-? ?)?totals?( general| général)?:?|sum:?|summe:?|gesamt(summe|ergebnis)?:?",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[^\w]*(\d[\d.,' ]*)?[^\w]*")


@dataclass(frozen=True)
class Header:
    """The names of a file's columns, and where its data starts."""

    names: tuple[str, ...]
    rows: int
    """The rows before the data: titles and the header itself."""
    titles: int = 0
    unnamed: frozenset[str] = frozenset()
    guessed_absent: bool = False
    headings: tuple[str, ...] = ()
    """The names as the file spells them."""


def find_header(
    rows: list[list[str]], setting: bool | tuple[str, ...] | None, skip: int | None
) -> Header:
    """The header of a file that starts with these rows, none of them blank."""
    expected = setting is None or setting is True
    start = min(skip, len(rows) - 1) if skip is not None else _first_table_row(rows, expected)
    row, below = rows[start], rows[start + 1 :]
    if isinstance(setting, tuple):
        repeated = tuple(snake_case(cell) for cell in row if cell) == setting
        return Header(setting, start + repeated, start)
    if setting is False or (setting is None and _is_data(row, below)):
        width = Counter(len(row) for row in rows[start:]).most_common(1)[0][0]
        names = tuple(f"c{position + 1}" for position in range(width))
        return Header(names, start, start, guessed_absent=setting is None)
    names = unique_names(row)
    unnamed = frozenset(name for name, cell in zip(names, row, strict=True) if not cell)
    return Header(names, start + 1, start, unnamed, headings=tuple(row))


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell)


def has_values(row: list[str]) -> bool:
    return any(_VALUE.fullmatch(cell) and not _PERIOD.fullmatch(cell) for cell in row)


def _first_table_row(rows: list[list[str]], header_expected: bool) -> int:
    """The position of the first row that is neither a title nor a remark."""
    usual_filled = sorted(_filled(row) for row in rows)[len(rows) // 2]
    usual_width = sorted(len(row) for row in rows)[len(rows) // 2]

    def is_title(row: list[str]) -> bool:
        if len(row) < usual_width:
            return 2 * _filled(row) <= max(usual_filled, 2) or bool(REMARK.match(row[0]))
        lone = _filled(row) == 1 and usual_filled > 1 and bool(row[0])
        return header_expected and lone and not has_values(row)

    table = [position for position, row in enumerate(rows) if not is_title(row)] or [0]
    data = next((position for position in table if has_values(rows[position])), None)
    if data is None or not header_expected:
        return table[0]
    first, *others = [position for position in table if position < data] or [data]
    # Group names, or "Region: North", may stand above the header. They name fewer columns,
    # even without the first, which a header may leave to the row names.
    for position in others[:5]:
        names_more = _filled(rows[first][1:]) < _filled(rows[position][1:])
        if names_more and _is_heading(rows, position, data):
            return position
    return _past_details(rows, first, usual_filled)


def _is_heading(rows: list[list[str]], position: int, data: int) -> bool:
    """Whether a row has words above all the numbers of the first row of data."""
    row = rows[position]
    numeric = [at for at, cell in enumerate(rows[data]) if _VALUE.fullmatch(cell)]
    return all(at < len(row) and re.search(r"[^\W\d]{2}", row[at]) for at in numeric) and not any(
        cell and means_missing(cell) for cell in row
    )


def _past_details(rows: list[list[str]], first: int, usual_filled: int) -> int:
    """Skip rows such as "Exported,2024-01-31,,," if a full row of names follows them."""
    for position in range(first, len(rows)):
        if _filled(rows[position]) > 2 or usual_filled <= 2:
            named = has_values(rows[first]) and not has_values(rows[position])
            return position if named else first
    return first


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row has numbers or dates just where the rows below it have them."""
    numeric = [
        cell
        for position, cell in enumerate(row)
        if not means_missing(cell)
        and _mostly_values([other[position] for other in below if position < len(other)])
    ]
    values = [cell for cell in numeric if _VALUE.fullmatch(cell)]
    if len(values) == len(numeric):
        return has_values(values)
    # A word among them may be a stray value, unless they count the columns, as 0, 1, 2, target.
    counts = [[str(first + at) for at in range(len(values))] for first in (0, 1)]
    return has_values(numeric[:1]) and (len(values) == 1 or values not in counts)


def _mostly_values(cells: list[str]) -> bool:
    return 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > _filled(cells)


def is_total(row: list[str]) -> bool:
    """Whether a row has the word Total, and besides only amounts."""
    label, *others = [cell for cell in row if cell] or [""]
    return bool(_TOTAL.fullmatch(label)) and all(map(_AMOUNT.fullmatch, others))


def unique_names(row: list[str]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for position, cell in enumerate(row):
        names[free_name(snake_case(cell) if cell else "", position, names)] = None
    return tuple(names)


def free_name(name: str, position: int, taken: Collection[str]) -> str:
    """A name for the column at this position that no earlier column has."""
    base = name or f"c{position + 1}"
    options = (base if count == 1 else f"{base}_{count}" for count in range(1, len(taken) + 2))
    return next(option for option in options if option not in taken)
