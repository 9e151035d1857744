"""The columns that could identify a table's rows."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from basketlift.drafting import names
from basketlift.drafting.columns import MISSING, Column, combined, count_distinct
from basketlift.drafting.sketches import Sketch

Key = tuple[str, ...]

_STRAY_SHARE = 0.01
"""The share of rejected rows that a load allows."""
_MOST_PARTS = 6
_CLASHES_EXPECTED = 5
_LONGEST_ID = 40
_FEWEST_TO_TELL = 20


def is_unique(sketch: Sketch, key: Sequence[str]) -> bool:
    """Whether the mart would take the key: a few rows may lack it, or repeat another exactly."""
    columns = [sketch.columns[name] for name in key]
    enough = max(1.0, (1 - _STRAY_SHARE) * sketch.rows)
    if np.prod([float(column.distinct) for column in columns]) < enough:
        return False
    codes = combined([column.codes for column in columns])
    distinct = count_distinct(codes)
    if distinct < enough:
        return False
    if distinct == (codes != MISSING).sum():
        return True
    return all(count_distinct(codes, c.codes + 1) == distinct for c in sketch.columns.values())


def single_keys(sketch: Sketch) -> list[Column]:
    """The columns that others could look rows up by, those with the most telling names first."""
    unique = [
        column
        for column in sketch.columns.values()
        if (column.is_text or column.is_integer or column.is_date or names.is_id(column.name))
        and is_unique(sketch, [column.name])
    ]
    return sorted(unique, key=lambda c: (not is_own_id(sketch, c.name), not names.is_id(c.name)))


def is_own_id(sketch: Sketch, column: str) -> bool:
    """Whether the name says that it identifies this table's rows."""
    is_bare = names.is_id(column) and not names.subject(column)
    return is_bare or names.is_about(column, sketch.name)


def nearly_key(sketch: Sketch) -> Column | None:
    """A column that is named as the table's key, but that a few rows share."""
    own = (column for column in sketch.columns.values() if is_own_id(sketch, column.name))
    return next((c for c in own if 0.9 * sketch.rows <= c.distinct < c.filled), None)


def version_time(sketch: Sketch, key: str) -> str | None:
    """The date that tells apart the rows of one key, where they are versions of it."""
    dates = (c.name for c in sketch.columns.values() if c.is_date and names.VERSION.search(c.name))
    return next((date for date in dates if is_unique(sketch, [key, date])), None)


def natural_key(sketch: Sketch, references: Sequence[str]) -> Key:
    """The key of a table that none looks up. `references` are its columns that point to others.

    A key that holds by accident would reject the sound rows of a later extract.
    """
    for column in single_keys(sketch):
        is_named = names.is_id(column.name) or column.name in references
        is_sure = sketch.is_whole and (is_named or _looks_like_ids(sketch, column))
        if not column.is_date and (is_sure or (is_named and is_own_id(sketch, column.name))):
            return (column.name,)
    parts = [
        column
        for column in sketch.columns.values()
        if (names.is_id(column.name) or column.name in references or names.LINE.search(column.name))
        and column.distinct > 1
        and column.filled == sketch.rows
        and not column.is_date
    ]
    numbered_first = sorted(parts, key=lambda c: (not names.LINE.search(c.name), -c.distinct))
    for size in (2, 3) if sketch.is_whole else ():
        for key in combinations(numbered_first[:_MOST_PARTS], size):
            in_order = tuple(column.name for column in parts if column in key)
            if _is_no_accident(key, sketch.rows) and is_unique(sketch, in_order):
                return in_order
    return ()


def _looks_like_ids(sketch: Sketch, column: Column) -> bool:
    """A first column of short texts without spaces, or of numbers that were counted out."""
    if column is not next(iter(sketch.columns.values())) or sketch.rows < _FEWEST_TO_TELL:
        return False
    if column.is_integer:
        is_dense = bool(np.ptp(column.level_numbers) < 3 * sketch.rows)
        return not names.is_measure(column.name) and is_dense
    shown = column.ids[:1000].to_pylist()
    return all(len(text) <= _LONGEST_ID and " " not in text for text in shown)


def _is_no_accident(key: Sequence[Column], rows: int) -> bool:
    """Whether columns with these frequencies would clash, if they were filled by chance."""
    same_by_chance = [
        float((column.counts * (column.counts - 1.0)).sum()) / (rows * (rows - 1)) for column in key
    ]
    return bool(rows * (rows - 1) / 2 * np.prod(same_by_chance) >= _CLASHES_EXPECTED)
