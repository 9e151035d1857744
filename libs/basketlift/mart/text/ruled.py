"""Lists drawn for the screen, as psql, MySQL, SQL*Plus, sqlcmd and SAP export them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.errors import DataRefused
from basketlift.mart.text.header import ROWS_SEARCHED, has_values, is_total, unique_names
from basketlift.mart.text.layout import Cells, Layout
from basketlift.mart.text.records import split_lines
from basketlift.mart.text.scanning import footer_start, without_blanks
from basketlift.mart.values.cleaning import blank_out, matches
from basketlift.project.tables import Table

RULER = "[-=+|:,; \t─-╿]*(?:---|===|───|═══)[-=+|:,; \t─-╿]*\\s*"
CLOSING_LINE = (
    r"\s*(?:\(?(?:\d[\d,]*|no) (?:rows?|records?|Zeilen?|lignes?|filas?)\b[^|]*"
    r"|(?:SQL|mysql)> .*|Elapsed: .*|Completion time: .*|only showing top \d+ rows?)\s*"
)
_BARS = "|│┆"
_SAP_TOTAL = r"\s*\|\*+[ |].*\s*"


@dataclass(frozen=True)
class BetweenBars:
    width: int
    has_edges: bool

    def cut(self, lines: pa.Array) -> tuple[list[pa.Array], pa.Array]:
        """Each column's cells, and whether each line has the right shape."""
        bar = f"[{_BARS}]"
        cells = bar.join(f"(?P<c{at}>[^{_BARS}]*)" for at in range(self.width))
        row = rf"^\s*{bar}{cells}{bar}\s*$" if self.has_edges else f"^{cells}$"
        found = pc.extract_regex(lines, row)
        columns = found.flatten()
        return columns, pc.and_not(found.is_valid(), _continued(lines, columns[0]))


def _continued(lines: pa.Array, first_cells: pa.Array) -> pa.Array:
    """The lines over which psql spreads a value with line breaks: all but the last end it in +."""
    breaks = np.asarray(pc.match_substring_regex(lines, r"^ .*\+(\||\s*$)"))
    is_blank = np.asarray(matches(first_cells, r"\s*").fill_null(False))
    follows = np.roll(breaks, 1) & is_blank
    follows[:1] = False
    return pa.array(follows | np.roll(follows, -1))


@dataclass(frozen=True)
class UnderDashes:
    gaps: tuple[int, ...]
    """The position of the space after each column but the last."""

    def cut(self, lines: pa.Array) -> tuple[list[pa.Array], pa.Array]:
        if pc.any(pc.match_substring(lines, "\t")).as_py():  # SQL*Plus pads with tabs.
            lines = pa.array([line.expandtabs() for line in lines.to_pylist()])
        in_gaps = [pc.utf8_slice_codeunits(lines, gap, gap + 1) for gap in self.gaps]
        fits = matches(pc.binary_join_element_wise(*in_gaps, ""), r"\s*")
        lines = pc.if_else(fits, lines, None)
        spans = pairwise([0, *self.gaps, None])
        return [pc.utf8_slice_codeunits(lines, start, stop) for start, stop in spans], fits


@dataclass(frozen=True, kw_only=True)
class Ruled(Layout):
    """Columns between bars, or else under the dashes of a ruler. Quotes mean nothing."""

    headings: tuple[str, ...]
    columns: BetweenBars | UnderDashes
    furniture: str
    """A pattern for what each page repeats: rulers, titles and the header."""
    drop_totals: bool

    def titles(self) -> dict[str, str]:
        return dict(zip(unique_names(list(self.headings)), self.headings, strict=True))

    def cells(self, records: pa.Array, *, first: int, final: bool) -> Cells:
        records = records.filter(pc.invert(matches(records, self.furniture)))
        is_subtotal = pc.and_(matches(records, _SAP_TOTAL), self.drop_totals)
        skipped = records.filter(is_subtotal).to_pylist()
        records = records.filter(pc.invert(is_subtotal))
        cells, fits = self.columns.cut(records)

        def is_footer(at: int) -> bool:
            return self._is_footer(records[at].as_py(), _row(cells, at))

        end = footer_start(records, self.separator, is_footer) if final else len(records)
        skipped += records[end:].to_pylist()
        columns = {name: column[:end] for name, column in zip(self.titles(), cells, strict=True)}
        faults = blank_out(pa.repeat("does not line up with the header", end), fits[:end])
        return Cells(columns, records[:end], faults, skipped)

    def _is_footer(self, line: str, cells: list[str]) -> bool:
        is_a_total = self.drop_totals and len(cells) > 1 and is_total(cells)
        return is_a_total or bool(re.fullmatch(CLOSING_LINE, line))


def _row(cells: list[pa.Array], at: int) -> list[str]:
    return [(column[at].as_py() or "").strip() for column in cells]


def sniff_ruled(text: str, table: Table, name: str) -> Ruled | None:
    """The layout of a file that opens with this text, if it is a ruled list."""
    if table.separator not in (None, "|") or table.skip or table.header not in (None, True):
        return None
    opening = without_blanks(split_lines(text)[: 4 * ROWS_SEARCHED], "|")[:ROWS_SEARCHED]
    lines = [line.rstrip() for line in opening.to_pylist()]
    rulers = [at for at, line in enumerate(lines) if re.fullmatch(RULER, line)]
    found = _between_bars(lines, rulers) or _under_dashes(lines, rulers, name)
    if not found:
        return None
    at, columns = found
    titles = [line for line in lines[:at] if not re.fullmatch(RULER, line)]
    # A page's title differs from the first only in its numbers.
    worded = [title for title in titles if re.search(r"[^\W\d]", title)]
    repeated = [re.sub(r"\d+", r"\\d+", _however_spaced(title)) for title in worded]
    furniture = "|".join([RULER, _however_spaced(lines[at]), *repeated])
    return Ruled(
        separator="|",
        preamble=at + 1,
        notes=tuple(f"skipped the title line '{line.strip()[:60]}'" for line in titles),
        headings=tuple(_row(columns.cut(opening[at : at + 1])[0], 0)),
        columns=columns,
        furniture=rf"\s*(?:{furniture})\s*",
        drop_totals=not table.keep_totals,
    )


def _however_spaced(line: str) -> str:
    return r"\s*".join(map(re.escape, line.split()))


def _between_bars(lines: list[str], rulers: list[int]) -> tuple[int, BetweenBars] | None:
    """The header is the first line with the usual number of bars, if a ruler lies beside it."""
    bars = {
        at: len(re.findall(f"[{_BARS}]", line)) for at, line in enumerate(lines) if at not in rulers
    }
    lines_with = Counter(bars.values())
    usual = max(lines_with, key=lambda number: lines_with[number] * number, default=0)
    if not usual:
        return None
    at = next(at for at, number in bars.items() if number == usual)
    has_edges = bool(re.fullmatch(rf"\s*[{_BARS}].*[{_BARS}]", lines[at]))
    if at + 1 not in rulers and not (has_edges and at - 1 in rulers):
        return None
    return at, BetweenBars(usual - 1 if has_edges else usual + 1, has_edges)


def _under_dashes(lines: list[str], rulers: list[int], name: str) -> tuple[int, UnderDashes] | None:
    """The header stands above the first ruler that has gaps."""
    at = next((at for at in rulers if at and re.fullmatch(r" *[-=]+( +[-=]+)+", lines[at])), None)
    if at is None:
        return None
    if at + 2 in rulers and lines[at + 2] != lines[at] and not has_values(lines[at + 1].split()):
        raise DataRefused(
            f"{name} is a list whose rows are wrapped over several lines.",
            "Export it with wider lines, as with `SET LINESIZE 32767`, or as CSV.",
        )
    return at - 1, UnderDashes(tuple(run.end() for run in re.finditer("[-=]+", lines[at]))[:-1])
