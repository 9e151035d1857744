"""What a model's SQL asks of the features' SQL, and what it gets."""

from dataclasses import dataclass, field

from sqlglot import exp

CELL, VALUE = "_cell", "_value"


@dataclass
class Wanted:
    """The inputs that a model uses. No others need be worked out."""

    aliases: dict[str, str] = field(default_factory=dict)
    """For each number or category, by its input's column: the name that it is to have."""
    cells: dict[str, set[int]] = field(default_factory=dict)
    """For each sparse input: the cells, each level x len(measures) + measure, that are read."""


@dataclass(frozen=True)
class Supplied:
    examples: exp.Select
    """One row per example: its key, and each alias as a double or as text. Missing is null."""
    cells: dict[str, str] = field(default_factory=dict)
    """For each sparse input, the name of a step with one row per example and filled cell.

    It has the example's key, the cell's number in `CELL` and a double in `VALUE`. Cells that are 0
    or not wanted may be there or not. A sparse input never becomes a column a cell, since a
    regression reads thousands of cells, and pools those of rare levels.
    """
