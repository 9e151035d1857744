"""Reasons in words: the input, the row's value and a typical one, in the data's own units."""

import math
import re
from functools import lru_cache

import numpy as np

from basketlift.models.inputs import HALF_LIFE_DAYS, OTHER, Input, MeasureKind
from basketlift.models.preparation.preparer import Typical
from basketlift.models.rows import Array, Values
from basketlift.words import figure, plural_of

_SPAN = re.compile(r" (?:in|per) (?:the last |\d).*$| ever$| so far$|$")
"""The end of a measure's title, which says when."""


def sentences(source: Input, values: Values, cells: Array, typical: Typical) -> list[str]:
    """One for each of an input's `values`. Of a sparse input, each is about one of its `cells`."""
    if source.kind != "sparse":
        usual = typical.values[source.column]
        return [_of_value(source.title, value, usual) for value in values.tolist()]
    own = np.ravel(values[np.arange(len(cells)), cells]).tolist()
    usuals = typical.cells[source.column][cells].tolist()
    subjects = {cell: _subject(source, cell) for cell in set(cells.tolist())}
    return [
        _of_cell(*subjects[cell], value, usual)
        for cell, value, usual in zip(cells.tolist(), own, usuals, strict=True)
    ]


def _of_value(title: str, value: float | str | None, usual: float | str | None) -> str:
    own, typical = _shown(value), _shown(usual)
    if own == typical and isinstance(value, float) and usual is not None:
        own, typical = f"{value:.10}", f"{usual:.10}"
    return f"{title} is {own} (typical: {typical})"


def _shown(value: float | str | None) -> str:
    if isinstance(value, str):
        return value
    return "missing" if value is None or math.isnan(value) else _figure(value)


def _subject(source: Input, cell: int) -> tuple[str, MeasureKind]:
    level, measure = divmod(cell, len(source.measures))
    name, title, kind = source.level_title(level), source.measures[measure], source.kind_of(measure)
    if name == OTHER:
        name = f"other {plural_of(source.levels_of) if source.levels_of else source.title}"
    if kind == "recency":
        return f"days since last {name}", kind
    if kind == "held":
        return f"{name} {title}", kind
    what = _SPAN.split(title)[0]
    joint = "of" if what in ("count", "share") else "for"
    return f"{what} {joint} {name}{title.removeprefix(what)}", kind


def _of_cell(subject: str, kind: MeasureKind, value: float, usual: float) -> str:
    own = _measured(value, kind)
    sentence = f"{subject}: {own}" if kind == "held" else f"{subject} is {own}"
    return sentence if math.isnan(usual) else f"{sentence} (typical: {_measured(usual, kind)})"


def _measured(value: float, kind: MeasureKind) -> str:
    if kind == "held":
        return "yes" if value else "no"
    if kind == "recency":
        return _figure(round(-HALF_LIFE_DAYS * math.log2(value), 1)) if value > 0 else "none"
    return f"{figure(100 * value, 3)}%" if kind == "share" else _figure(value)


@lru_cache(maxsize=4096)
def _figure(value: float) -> str:
    """Whole numbers as they are, which keeps a year a year; amounts to the cent."""
    size = abs(value)
    if size >= 1e15 or 0 < size < 1:
        return figure(value, 3)
    if size >= 10_000:
        return f"{value:,.0f}"
    return f"{value + 0.0:.2f}".removesuffix(".00")
