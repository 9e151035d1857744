"""What in a column deserves a second look."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

_PLACEHOLDER = re.compile(r"-?9{3,}(\.9+)?|-99")
_PLACEHOLDER_WORDS = {"unknown", "?", "-", "none", "n/a", "test", "xxx", "tbd"}
_PLACEHOLDER_YEARS = (1753, 1899, 1900, 9999)
_FAR_OUT = 3
"""Tukey's outer fence, in interquartile ranges."""
_FEW = 0.25
_CODE = re.compile(r"zip|post|phone|code$|(^|_)id$")


def oddities(name: str, values: pd.Series) -> list[str]:
    """`values` is the column, or a sample of it."""
    known = values.dropna()
    found = (
        [f"{len(values) - len(known):,} of {len(values):,} are missing"]
        if len(known) < len(values)
        else []
    )
    if len(values) > 1 and known.nunique() == 1:
        return [*found, f"constant: always {known.iloc[0]}"]
    if known.empty or pd.api.types.is_bool_dtype(known):
        return found
    if hasattr(known.iloc[0], "year"):
        years = sorted({value.year for value in known} & set(_PLACEHOLDER_YEARS))
        return found + [f"the year {year} looks like a placeholder" for year in years]
    is_text = isinstance(known.iloc[0], str)
    if known.is_unique and (
        _CODE.search(name) or (len(known) >= 20 and (is_text or np.ptp(known) == len(known) - 1))
    ):
        found.append("id-like: every value is different")
    numbers = pd.to_numeric(known, errors="coerce").dropna().astype(float)
    if is_text:
        found += _in_text(
            known, is_code=bool(_CODE.search(name)), numeric=len(numbers) / len(known)
        )
    if len(numbers) >= (1 - _FEW) * len(known) and not _CODE.search(name):
        found += _in_numbers(numbers)
    return found


def _in_numbers(numbers: pd.Series) -> Iterator[str]:
    counts = numbers.value_counts()
    ends, often = (numbers.min(), numbers.max()), 10 * counts.median()
    for value in counts.index[np.abs(counts.index) >= 99]:
        if not _PLACEHOLDER.fullmatch(f"{value:.10g}"):
            continue
        if value in ends or counts[value] > often or abs(value) >= 9999:
            yield f"{value:.10g} looks like a placeholder ({counts[value]:,} times)"
    low, middle, high = numbers.quantile([0.25, 0.5, 0.75])
    far = numbers[
        (numbers < low - _FAR_OUT * (high - low)) | (numbers > high + _FAR_OUT * (high - low))
    ]
    if high > low and len(far):
        farthest = far.loc[(far - middle).abs().idxmax()]
        yield f"{len(far):,} outliers, out to {farthest:,.10g}, where the median is {middle:,.10g}"
    if 0 < (numbers < 0).mean() <= _FEW:
        yield f"{(numbers < 0).sum():,} are negative, down to {numbers.min():,.10g}"
    positive = numbers[numbers > 0]
    if (
        0 < (numbers == 0).mean() <= _FEW
        and len(positive)
        and positive.min() > middle / 4
        and positive.nunique() > 2
        and positive.min() > 2
    ):
        yield f"{(numbers == 0).sum():,} are zero, far below the next value, {positive.min():,.10g}"


def _in_text(known: pd.Series, *, is_code: bool, numeric: float) -> Iterator[str]:
    counts = known.value_counts()
    for word in counts.index[counts.index.str.lower().isin(_PLACEHOLDER_WORDS)]:
        yield f"'{word}' looks like a placeholder ({counts[word]:,} times)"
    spellings = counts.index.to_series().groupby(counts.index.str.casefold()).agg(list)
    for same in [same for same in spellings if len(same) > 1][:3]:
        yield f"'{same[0]}' and '{same[1]}' differ only in case"
    patterns = known.str.replace(r"[^\W\d]", "A", regex=True).str.replace(r"\d", "9", regex=True)
    if not is_code and numeric > 0.5:
        patterns = patterns.where(pd.to_numeric(known, errors="coerce").isna(), "a number")
    shares = patterns.value_counts(normalize=True)
    if len(shares) > 1 and shares.iloc[0] > 0.5 and re.search("9|number", shares.index[0]):
        for pattern in shares.index[1:4]:
            yield (
                f"'{known[patterns == pattern].iloc[0]}' does not follow the usual pattern, "
                f"{shares.index[0]}"
            )
