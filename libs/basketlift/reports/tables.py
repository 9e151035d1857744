"""Tables that turn into cards where they lack room, so that nothing scrolls sideways.

A card's cells need their headings, and the style sheet needs to know how wide the table is. Both
come from its rows as a template has written them, in which all of the data is escaped.
"""

import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

PAPER_WIDTH = 54
"""In rem, as are the widths of columns."""
_CHARACTER, _PADDING = 0.58, 1.0
_NARROWEST_TEXT, _LONGEST_WORD = 12, 20
_CELL = re.compile(r"<td([^>]*)>(.*?)</td>", re.DOTALL)


def column_width(heading: str, texts: Iterable[str], figures: Iterable[str] = ()) -> float:
    """The least at which it reads well. Headings and texts wrap, but figures do not."""
    texts = list(texts)
    words = (word[:_LONGEST_WORD] for text in texts for word in text.split())
    lines = (text[:_NARROWEST_TEXT] for text in texts)
    return (
        _CHARACTER
        * max(
            map(len, (*re.split(r"\s|(?<=[a-z])-", heading), *words, *lines, *figures)), default=0
        )
        + _PADDING
    )


def table_width(rows: Markup, headings: Sequence[object]) -> float:
    texts: list[list[str]] = [[] for _ in headings]
    figures: list[list[str]] = [[] for _ in headings]
    for row in str(rows).split("</tr>"):
        for at, (attributes, content) in enumerate(_CELL.findall(row)[: len(headings)]):
            (figures if "number" in attributes else texts)[at].extend(_lines_of(content))
    return round(sum(map(column_width, map(str, headings), texts, figures)), 1)


def with_headings(rows: Markup, headings: Sequence[object]) -> Markup:
    """The rows with each cell's heading in `data-title`, and `data-long` where words may break."""

    def titled(row: str) -> str:
        titles = map(escape, headings)

        def cell(found: re.Match[str]) -> str:
            words = " ".join(_lines_of(found[2])).split()
            is_long = any(len(word) > _LONGEST_WORD for word in words)
            marks = f' data-title="{next(titles, "")}"' + " data-long" * is_long
            return f"<td{found[1]}{marks}>{found[2]}</td>"

        return _CELL.sub(cell, row)

    return Markup("</tr>".join(map(titled, str(rows).split("</tr>"))))


def _lines_of(content: str) -> list[str]:
    return [Markup(line).striptags() for line in re.split(r"(?=<(?:br|div|small)\b)", content)]
