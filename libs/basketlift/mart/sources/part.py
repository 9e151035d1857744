"""What the parts of every format have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

import pyarrow as pa

from basketlift.engine.outages import store_fault
from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract
from basketlift.mart.text.layout import Cells
from basketlift.mart.text.scanning import Split
from basketlift.mart.width import require_width
from basketlift.project.fields import snake_case

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass
class Part(ABC):
    """As much of a file as one task reads."""

    extract: Extract
    split: Split
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """What was assumed about the file that a user should know."""

    def cells(self) -> Iterator[Cells]:
        """The rows, with a column for each folder such as month=2024-01 above the file."""
        folders = folder_values(self.extract.name)
        for batch in self.own_cells():
            require_width(self.extract.name, len(batch.columns) - batch.unnamed)
            added = {
                name: pa.repeat(value, len(batch.faults))
                for name, value in folders.items()
                if name not in batch.columns
            }
            yield replace(batch, columns=batch.columns | added)

    @abstractmethod
    def own_cells(self) -> Iterator[Cells]:
        """The rows that the file itself holds, in at least one batch."""


def folder_values(path: str) -> dict[str, str]:
    return {
        snake_case(unquote(name)): "" if value == _HIVE_NULL else unquote(value)
        for name, value in re.findall(r"([^/=]+)=([^/]*)/", path)
    }


def unreadable(extract: Extract, error: Exception | str) -> DataRefused:
    """If the fault is the store's and not the file's, this raises it."""
    if isinstance(error, Exception) and (fault := store_fault(error)):
        raise fault from None
    return DataRefused(
        f"{extract.name} cannot be read to its end: {str(error).splitlines()[0]}",
        "It may be truncated or still being written. Fetch it again.",
    )


def undecodable(extract: Extract, encoding: str, error: UnicodeError) -> DataRefused:
    """No code page is guessed: on names and amounts, detectors often choose other letters."""
    place = ""
    if isinstance(error, UnicodeDecodeError):
        if error.reason in ("unexpected end of data", "truncated data"):
            return unreadable(extract, "it stops inside a character.")
        around = error.object[max(0, error.start - 24) : error.start + 24]
        place = f", as at {around.decode(error.encoding, 'replace')!r}"
    return DataRefused(
        f"{extract.name} is not {encoding}{place}.",
        "Set the table's `encoding`: cp1252 for Windows in Western Europe and the Americas, cp1250 "
        "in Central Europe, cp1251 for Cyrillic, cp1254 for Turkish. Or have it saved as UTF-8.",
    )
