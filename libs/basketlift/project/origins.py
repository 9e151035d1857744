"""What a column is worked out from."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Source(NamedTuple):
    table: str
    column: str


class Aggregate(NamedTuple):
    """A value that is worked out over several rows."""

    function: str
    by: frozenset[str]
    """The names that group or partition the rows."""
    tables: frozenset[str]
    columns: frozenset[Source]
    """What it reads, and what chooses or orders its rows."""
    looks_ahead: bool


@dataclass(frozen=True)
class Origin:
    definition: str = ""
    """Equal for columns that are worked out alike, whatever they and their tables are called."""
    columns: frozenset[Source] = frozenset()
    """Every table's column on the way."""
    terms: frozenset[Source | str] = frozenset()
    """What it takes from its own row: loaded columns, and aggregates by their definitions."""
    aggregates: frozenset[Aggregate] = frozenset()


def combined(parts: Iterable[Origin], formula: str | None = None) -> Origin:
    """A formula over the parts or, without one, a column that may be any of them."""
    parts = list(parts)
    definitions = [part.definition for part in parts]
    spelled = sorted(set(definitions)) if formula is None else [formula, *definitions]
    is_plain = formula is None and len(spelled) == 1
    return Origin(
        spelled[0] if is_plain else hashlib.sha256(repr(spelled).encode()).hexdigest()[:24],
        frozenset().union(*(part.columns for part in parts)),
        frozenset().union(*(part.terms for part in parts)),
        frozenset().union(*(part.aggregates for part in parts)),
    )
