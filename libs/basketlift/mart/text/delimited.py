"""Delimited text: CSV and its relatives."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.text.header import ROWS_SEARCHED, Header, find_header, is_total
from basketlift.mart.text.layout import Cells, Layout
from basketlift.mart.text.records import Records, fields_of, split_fields, split_records
from basketlift.mart.text.ruled import CLOSING_LINE, RULER
from basketlift.mart.text.scanning import footer_start, without_blanks
from basketlift.mart.text.sniffing import sniff_separator
from basketlift.mart.values.cleaning import matches
from basketlift.project.tables import Table
from basketlift.words import counted

_FOOTNOTE = re.compile(
    r"\(?\d[\d,]* (rows?|records?)\b.*"
    r"|(end of|source:|notes?:|generated|exported|printed|```|# ).*",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Delimited(Layout):
    """A file with one row a record and a separator between its fields."""

    header: Header
    header_text: str | None
    width: int
    """The usual number of fields, which trailing separators may take past the header's."""
    backslash: bool
    drop_totals: bool
    is_ruled: bool
    """Whether a line of dashes lies by the header. Only then is such a line no row."""

    def titles(self) -> dict[str, str]:
        return dict(zip(self.header.names, self.header.headings, strict=False))

    def records(self, text: str) -> Records:
        found = _records(text, self.separator, self.backslash)
        return replace(found, complete=_without_rulers(found.complete)) if self.is_ruled else found

    def cells(self, records: pa.Array, *, first: int, final: bool) -> Cells:
        records, skipped = self._data_records(records, final)
        names, unnamed = self.header.names, len(self.header.unnamed)
        if len(records) == 0:
            return Cells(dict.fromkeys(names, records), records, records, skipped, unnamed=unnamed)
        fields, uneven = split_fields(records, self.separator, self.width)
        for surplus in fields[len(names) :]:
            for row in np.flatnonzero(
                pc.not_equal(pc.utf8_trim_whitespace(surplus), "").fill_null(False)
            ):
                uneven[int(row)] = fields_of(records[row].as_py(), self.separator)
        columns = dict(zip(names, fields, strict=False))
        cells = Cells(
            columns, records, pa.nulls(len(records), pa.string()), skipped, unnamed=unnamed
        )
        return self._with_uneven(cells, dict(sorted(uneven.items()))) if uneven else cells

    def _data_records(self, records: pa.Array, final: bool) -> tuple[pa.Array, list[str]]:
        """The records less repeats of the header and, at the file's end, totals and footnotes."""
        end = len(records)
        if final and self.drop_totals:
            end = footer_start(
                records, self.separator, lambda at: self._is_footer(records[at].as_py())
            )
        records, skipped = records[:end], records[end:].to_pylist()
        if self.header_text and pc.any(pc.match_substring(records, self.header_text)).as_py():
            repeated = pc.equal(pc.utf8_trim(records, "\ufeff\r\n"), self.header_text)
            skipped += records.filter(repeated).to_pylist()
            records = records.filter(pc.invert(repeated))
        return records, skipped

    def _is_footer(self, record: str) -> bool:
        if len(self.header.names) == 1:
            return self.is_ruled and bool(re.fullmatch(CLOSING_LINE, record))
        fields = fields_of(record, self.separator)
        label, *others = [field for field in fields if field] or [""]
        return is_total(fields) or (not others and bool(_FOOTNOTE.fullmatch(label)))

    def _with_uneven(self, cells: Cells, uneven: dict[int, list[str]]) -> Cells:
        """Take in the records that differ only by empty fields at the end, and fault the rest."""
        names = self.header.names
        needed = max(at + 1 for at, name in enumerate(names) if name not in self.header.unnamed)
        is_uneven = pa.array(np.isin(np.arange(len(cells.text)), list(uneven)))
        faults = [
            None
            if len(fields) >= needed and not any(fields[len(names) :])
            else f"has {counted(len(fields), 'field')} where the table has {len(names)}"
            for fields in uneven.values()
        ]

        def filled_in(column: pa.Array, values: list[str | None]) -> pa.Array:
            return pc.replace_with_mask(column, is_uneven, pa.array(values, pa.string()))

        rows = [
            [] if fault else fields for fields, fault in zip(uneven.values(), faults, strict=True)
        ]
        columns = {
            name: filled_in(
                cells.columns[name], [row[at] if at < len(row) else None for row in rows]
            )
            for at, name in enumerate(names)
        }
        return replace(cells, columns=columns, faults=filled_in(cells.faults, faults))


def _records(text: str, separator: str, backslash: bool) -> Records:
    if backslash:
        text = re.sub(r'\\\\|\\"', lambda escape: '""' if '"' in escape[0] else escape[0], text)
    return split_records(text, separator)


def _has_ruled_header(records: list[str], separator: str) -> bool:
    """Whether the first line of dashes stands above the data. Further down, it may be a row."""
    first = next((at for at, record in enumerate(records) if re.fullmatch(RULER, record)), None)
    if first is None:
        return False
    rows = [fields_of(record, separator) for record in records]
    return first <= find_header(rows, True, None).rows


def _without_rulers(records: pa.Array) -> pa.Array:
    return records.filter(pc.invert(matches(records, RULER)))


def sniff_delimited(text: str, table: Table) -> Delimited:
    """The layout of a delimited file that opens with this text."""
    separator, backslash = sniff_separator(text)
    separator = table.separator or separator
    records = without_blanks(_records(text, separator, backslash).complete, separator)
    searched = records[: (table.skip or 0) + ROWS_SEARCHED]
    is_ruled = table.skip is None and _has_ruled_header(searched.to_pylist(), separator)
    opening = (_without_rulers(searched) if is_ruled else searched).to_pylist() or ["c1"]
    rows = [fields_of(record, separator) for record in opening]
    header = find_header(rows, table.header, table.skip)
    widths = sorted(len(row) for row in rows[header.rows :]) or [0]
    notes = [f"skipped the title line '{line.strip()[:60]}'" for line in opening[: header.titles]]
    if header.guessed_absent:
        notes.append(
            "the first row looks like data, so the columns are called c1, c2 and so on. "
            "Name them with `header: [...]`, or set `header: true` if that row is the header"
        )
    has_header = header.rows > header.titles and (is_ruled or len(header.names) > 1)
    return Delimited(
        separator=separator,
        preamble=header.rows,
        notes=tuple(notes if table.skip is None else notes[header.titles :]),
        header=header,
        header_text=opening[header.titles].strip("\r\n") if has_header else None,
        width=max(len(header.names), widths[len(widths) // 2]),
        backslash=backslash,
        drop_totals=not table.keep_totals,
        is_ruled=is_ruled,
    )
