"""One column's values in brief."""

import numpy as np
import pandas as pd

from basketlift.exploring.results import Shape
from basketlift.words import figure

_BARS, _TOP_LEVELS, _LONGEST_LEVEL = 20, 6, 60
_NUMBERS = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal")


def is_number(kind: str) -> bool:
    return kind.partition("(")[0] in _NUMBERS


def is_dated(kind: str) -> bool:
    return kind.startswith(("date", "timestamp"))


def shape_of(values: pd.Series, kind: str) -> Shape:
    """`values` is the column or a sample of it, with its gaps. `kind` is Spark's type."""
    known = values.dropna()
    if known.empty or is_dated(kind):
        return Shape()
    if is_number(kind) and known.nunique() > _TOP_LEVELS:
        finite = known[np.isfinite(known)].astype(float)
        low, high = finite.quantile([0.01, 0.99])
        places = (finite.clip(low, high) - low) / ((high - low) or 1)
        bars, _ = np.histogram(places, _BARS, (0, 1))
        quantiles = finite.quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        return Shape(quantiles=quantiles.tolist(), bars=bars.tolist())
    commonest = known.value_counts().head(_TOP_LEVELS)
    return Shape(levels=[(_label(v, kind), rows / len(values)) for v, rows in commonest.items()])


def _label(value: object, kind: str) -> str:
    if is_number(kind):
        return figure(float(str(value)), 10, grouped=False)
    return str(value).lower() if kind == "boolean" else str(value)[:_LONGEST_LEVEL]
