"""SAS, SPSS and Stata files. pyreadstat gives their user and special missing codes as null."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from basketlift.engine.storage import is_local
from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract
from basketlift.mart.sources.part import Part, undecodable, unreadable
from basketlift.mart.sources.statistical_dates import as_calendar_values
from basketlift.mart.text.header import unique_names
from basketlift.mart.text.layout import Cells
from basketlift.mart.text.scanning import Split
from basketlift.mart.values.typed import typed_cells

READERS = {
    "sas7bdat": pyreadstat.read_sas7bdat,
    "xpt": pyreadstat.read_xport,
    "sav": pyreadstat.read_sav,
    "dta": pyreadstat.read_dta,
}
CHUNK_BYTES = 128 << 20
_CELL_BYTES = 40  # pyreadstat makes a Python object of each.
_TRANSPORT_RECORD_BYTES = 80
_ARROW_TYPES = {"string": pa.string(), "double": pa.float64(), "float": pa.float32()}


@dataclass
class StatisticalPart(Part):
    """The rows from `first` to `stop`, or to the end of a file that does not state their number."""

    kind: str
    encoding: str | None
    chunk_rows: int = 1
    first: int = 0
    stop: int | None = None

    def own_cells(self) -> Iterator[Cells]:
        for offset in count(self.first, self.chunk_rows):
            values, metadata = self.read(row_offset=offset, row_limit=self.chunk_rows)
            batch = self._cells(values, metadata)
            yield batch
            end = offset + len(batch.faults)
            if len(batch.faults) < self.chunk_rows or end == self.stop:
                break
        if self.stop is not None and end < self.stop:
            raise unreadable(self.extract, f"it stops after row {end:,}.")

    def read(self, **options: int) -> tuple[dict[str, Any], pyreadstat.metadata_container]:
        location = self.extract.location
        try:
            with self.extract.open() as file:
                return READERS[self.kind](  # type: ignore[operator]
                    location if is_local(location) else file,
                    encoding=self.encoding,
                    output_format="dict",
                    disable_datetime_conversion=True,
                    **options,
                )
        except UnicodeError as error:
            raise undecodable(self.extract, self.encoding or "utf-8", error) from None
        except pyreadstat.ReadstatError as error:
            self.extract.open().close()  # The reader reports a store that is away as a short file.
            if re.search("encoding|character set", str(error)):
                stated = self.encoding or "in the encoding that it states"
                raise undecodable(self.extract, stated, UnicodeError()) from None
            raise unreadable(self.extract, f"{error}.") from None

    def _cells(self, values: dict[str, Any], metadata: pyreadstat.metadata_container) -> Cells:
        columns = {}
        for name in metadata.column_names:
            stored = _ARROW_TYPES.get(metadata.readstat_variable_types[name], pa.int64())
            cells = pa.array(values[name], stored, from_pandas=True)
            if stored == pa.string():
                columns[name] = pc.if_else(pc.equal(cells, ""), None, cells)
            else:
                shown_as = metadata.original_variable_types[name] or ""
                columns[name] = as_calendar_values(cells, self.kind, shown_as)
        labels = {
            name: {_code_text(code): label for code, label in codes.items()}
            for name, given in zip(unique_names(list(columns)), columns, strict=True)
            if (codes := metadata.variable_value_labels.get(given))
        }
        return replace(typed_cells(pa.record_batch(columns)), labels=labels)


def _code_text(code: float | str) -> str:
    return code if isinstance(code, str) else f"{code:.15g}"


def statistical_parts(extract: Extract, file: int, kind: str, encoding: str | None) -> list[Part]:
    if extract.compression:
        raise DataRefused(f"{extract.name} cannot be read while it is packed.", "Unpack it.")
    if kind == "xpt" and extract.size % _TRANSPORT_RECORD_BYTES:
        raise unreadable(extract, "it stops inside a record.")
    whole = StatisticalPart(extract, Split(file), kind, encoding)
    _, metadata = whole.read(metadataonly=True)
    row_bytes = sum(_CELL_BYTES + width for width in metadata.variable_storage_width.values())
    rows, chunk = metadata.number_rows, 1 + CHUNK_BYTES // max(1, row_bytes)
    if not rows:
        return [replace(whole, chunk_rows=chunk)]
    return [
        replace(whole, chunk_rows=chunk, first=first, stop=min(first + chunk, rows))
        for first in range(0, rows, chunk)
    ]
