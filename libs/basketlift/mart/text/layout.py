"""What every line-based format has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import pyarrow as pa

from basketlift.mart.text.records import Records, split_lines


@dataclass(frozen=True)
class Cells:
    """A batch of data rows."""

    columns: dict[str, pa.Array]
    text: pa.Array
    """Each row as it stands in the file."""
    faults: pa.Array
    """Why a row could not be taken apart, or null."""
    skipped: list[str] = field(default_factory=list)
    """Records that hold no data, such as totals."""
    typed: frozenset[str] = frozenset()
    """The columns that have a type from their source. Typed rows have no `text`."""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each column that has value labels, the label of each code."""
    unnamed: int = 0
    """How many columns have no heading. A spreadsheet may trail thousands of empty ones."""
    source: pa.RecordBatch | None = None
    """Typed rows with the names and types that their source gives them."""


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    """How the text of one file falls into rows and cells."""

    separator: str = ","
    width: int = 1
    """The usual number of fields in a record, where the format has one."""
    preamble: int = 0
    """The number of records, blank ones aside, that come before the data."""
    notes: tuple[str, ...] = ()
    """What was assumed about the file that a user should know."""

    def titles(self) -> dict[str, str]:
        """The columns' names as the file spells them."""
        return {}

    def records(self, text: str) -> Records:
        """The records of text that starts at the start of one."""
        return Records(split_lines(text))

    @abstractmethod
    def cells(self, records: pa.Array, *, first: int, final: bool) -> Cells:
        """The rows of some records, none a blank line. `first` of the file's came before."""
