"""SAS, SPSS and Stata keep dates as numbers, which only a variable's display format tells apart.

pyreadstat's own conversion makes an object of each value, and leaves such usual formats as MONYY7.
and %tdDD/NN/CCYY as numbers.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.values import dates

_SAS = {
    "second": r"DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|(B|E|IS)8601(D[NTXZ]|LX)|NLDATM.*|EURDFDT",
    "clock second": r"TIME|TIMEAMPM|HHMM|HOUR|MMSS|TOD|(B|E|IS)8601(T[MXZ]|LZ)|NLTIM.*",
    "day": r"DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|MONYY|MONTH|MONNAME"
    r"|YEAR|QTRR?|(WEEK|WORD)DAT[EX]|WEEKDAY|WEEK[UVW]|DOWNAME|JULIAN|JULDAY|(B|E|IS)8601DA"
    r"|NLDATE.*|EURDF(DD|DE|MY|WDX|WKX)",
}
_UNITS = {
    "sas7bdat": _SAS,
    "xpt": _SAS,
    "sav": {
        "second": "DATETIME|YMDHMS",
        "clock second": "[DM]?TIME",
        "second of a day": "[AEJS]?DATE|QYR|MOYR|WKYR",
    },
    "dta": {
        "clock millisecond": r"%-?t[cC][Hh][Hh]:MM(:SS)?[.s_ apAPmM]*",
        "millisecond": r"%-?t[cC].*",
        "day": r"%-?t?d.*",
        "week": r"%-?tw.*",
        "month": r"%-?tm.*",
        "quarter": r"%-?tq.*",
        "half": r"%-?th.*",
    },
}
_SECONDS = {"second": 1, "second of a day": 1, "millisecond": 1e-3, "day": 86_400}
_MONTHS = {"month": 1, "quarter": 3, "half": 6}
_SPSS_EPOCH, _EPOCH = np.datetime64("1582-10-14"), np.datetime64("1960-01-01")
_BEYOND_ANY_DATE = 4e11


def as_calendar_values(cells: pa.Array, kind: str, shown_as: str) -> pa.Array:
    """The cells as dates or times if the format `shown_as` is one for those, or else unchanged."""
    spelling = shown_as if kind == "dta" else shown_as.upper().rstrip("0123456789.")
    unit = next((u for u, formats in _UNITS[kind].items() if re.fullmatch(formats, spelling)), None)
    if unit is None:
        return cells
    missing = np.asarray(cells.is_null())
    counts = np.asarray(cells.cast(pa.float64()).fill_null(0))
    if unit.startswith("clock"):
        return _clock_texts(pa.array(counts * _SECONDS[unit.removeprefix("clock ")], mask=missing))
    if unit not in _SECONDS:
        return pa.array(_first_days(counts.astype(np.int64), unit), mask=missing)
    epoch = (_SPSS_EPOCH if kind == "sav" else _EPOCH).astype("datetime64[s]").astype(np.int64)
    seconds = np.clip(counts * _SECONDS[unit] + epoch, -_BEYOND_ANY_DATE, _BEYOND_ANY_DATE)
    # A double of this size has no exact microseconds.
    millis = np.round(seconds * 1000).astype(np.int64)
    clock = dates.within_calendar(pa.array(millis * 1000, mask=missing).cast(dates.CLOCK))
    # SPSS can hold a time of day that a date's format hides.
    is_date = unit.endswith("day") and not dates.any_past_midnight(clock)
    return clock.cast(pa.date32()) if is_date else clock


def _first_days(counts: np.ndarray, unit: str) -> np.ndarray:
    """The first day of each period. Stata gives every year 52 weeks, from 1 January."""
    if unit == "week":
        years = _EPOCH.astype("datetime64[Y]") + counts // 52
        return years.astype("datetime64[D]") + 7 * (counts % 52)
    return (_EPOCH.astype("datetime64[M]") + counts * _MONTHS[unit]).astype("datetime64[D]")


def _clock_texts(seconds: pa.Array) -> pa.Array:
    """Such as 22:30:45. A duration may pass 24 hours."""
    distinct = pc.dictionary_encode(pc.round(seconds).cast(pa.int64()))
    texts = [
        f"{'-' * (n < 0)}{abs(n) // 3600:02}:{abs(n) // 60 % 60:02}:{abs(n) % 60:02}"
        for n in distinct.dictionary.to_pylist()
    ]
    return pa.array(texts, pa.string()).take(distinct.indices)
